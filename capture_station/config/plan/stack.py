"""A stack plan."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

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
    return "<all>" if isinstance(shots, str) and not shots.isdigit() else "<count>"


Shots = Annotated[
    Annotated[int, Field(ge=1, le=MAX_SHOTS), Tag("<count>")]
    | Annotated[Literal["all"], AnyCase, Tag("<all>")]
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
