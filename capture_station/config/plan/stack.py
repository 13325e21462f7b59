"""A stack plan."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag, model_validator

from capture_station.config.bench import MAX_FOCUS_STEPS
from capture_station.config.plan.base import BasePlan
from capture_station.config.validation import (
    AnyCase,
    FNumber,
    Seconds,
    Table,
)

MAX_SHOTS = 10_000
MAX_CHOSEN_SHOTS = 128
AUTO_SHOTS = 16

_Share = Annotated[float, Field(ge=0, le=1)]
Iso = Annotated[int, Field(ge=1, le=1_000_000)]


class ListedShot(Table):
    """A shot with its own `exposure_s` or `iso` is a bracket: it differs in brightness."""

    focus: int = Field(ge=0)
    f_number: FNumber | None = None
    exposure_s: Seconds | None = None
    iso: Iso | None = None


def _form_of_shots(shots: object) -> str:
    if isinstance(shots, list | tuple):
        return "<list>"
    return "<word>" if isinstance(shots, str) and not shots.isdigit() else "<count>"


Shots = Annotated[
    Annotated[int, Field(ge=1, le=MAX_SHOTS), Tag("<count>")]
    | Annotated[Literal["all", "auto"], AnyCase, Tag("<word>")]
    | Annotated[tuple[ListedShot, ...], Field(min_length=1, max_length=MAX_SHOTS), Tag("<list>")],
    Discriminator(_form_of_shots),
]


class StackPlan(BasePlan):
    kind: Literal["stack"] = "stack"
    shots: Shots
    f_number: FNumber | None = None
    """Makes the burst focus-only."""
    iso: Iso = 100
    exposure_s: Seconds | None = None
    """At `f_number`, or else at the bench's widest aperture. Metered if left out."""
    format: Annotated[Literal["raw", "jpeg", "both"], AnyCase] = "raw"
    focus_steps: int | None = Field(None, ge=2, le=MAX_FOCUS_STEPS)
    near_count: int | None = Field(None, ge=0)
    far_count: int | None = Field(None, ge=1)
    most_shots: int | None = Field(None, ge=2, le=MAX_CHOSEN_SHOTS)
    quality_db: float | None = Field(None, ge=-20, le=20)
    """Over that of 16 shots on a scene that fills the reference bench."""
    region: tuple[_Share, _Share, _Share, _Share] | None = None
    """x, y, width and height of what must be sharp, as shares of the picture."""

    @model_validator(mode="after")
    def _suits_its_shots(self) -> "StackPlan":
        for key in ("most_shots", "quality_db", "region"):
            if getattr(self, key) is not None and not self.auto:
                raise ValueError(f'{key} needs shots = "auto"')
        if self.auto and self.target:
            raise ValueError('a chart is shot at known settings, so shots cannot be "auto"')
        x, y, width, height = self.region or (0, 0, 1, 1)
        if min(width, height) < 0.05 or max(x + width, y + height) > 1.001:
            raise ValueError("region must lie in the picture, and be 0.05 or more wide and high")
        return self

    @property
    def auto(self) -> bool:
        return self.shots == "auto"

    @property
    def shot_limit(self) -> int:
        return self.most_shots or AUTO_SHOTS
