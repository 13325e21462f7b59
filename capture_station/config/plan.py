"""Plan files: what to capture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, model_validator

from capture_station.config.bench import MAX_FOCUS_STEPS
from capture_station.config.target import Target
from capture_station.config.validation import (
    AnyCase,
    FNumber,
    Seconds,
    Table,
    nearest,
    read_toml,
    validate,
)
from capture_station.errors import InputError

MAX_SHOTS = 10_000
MAX_CHOSEN_SHOTS = 128
MAX_FRAMES = 5_000_000
WEEK_S = 7 * 86_400

Iso = Annotated[int, Field(ge=1, le=1_000_000)]
Pixels = Annotated[int, Field(ge=0, le=100_000)]


class _AnyPlan(Table):
    name: str = Field("", max_length=100)
    notes: str = Field("", max_length=20_000)
    wait_s: float = Field(0, ge=0, le=WEEK_S)
    """Before the first take."""
    repeat: int = Field(1, ge=1, le=10_000)
    interval_s: float = Field(0, ge=0, le=WEEK_S)
    """From the start of one take to the start of the next."""
    reconstruct: bool = False
    target: Target | None = None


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


class StackPlan(_AnyPlan):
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


class LightFieldPlan(_AnyPlan):
    kind: Literal["lightfield"] = "lightfield"
    frames: int | None = Field(None, ge=1, le=MAX_FRAMES)
    seconds: Seconds | None = None
    rate_hz: float = Field(25, gt=0, le=100_000)
    exposure_s: Seconds = 0.015
    gain_db: float = Field(0, ge=0, le=60)
    codes: Annotated[str, AnyCase] = "default"
    """The name of a running order."""
    region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    """x, y, width and height on the sensor."""

    @model_validator(mode="after")
    def _has_one_length(self) -> "LightFieldPlan":
        if (self.frames is None) == (self.seconds is None):
            raise ValueError("give either frames or seconds")
        if self.frame_count > MAX_FRAMES:
            raise ValueError(f"a take holds at most {MAX_FRAMES:,} frames; use repeat for more")
        return self

    @property
    def frame_count(self) -> int:
        return self.frames or max(1, round((self.seconds or 0) * self.rate_hz))


Plan = StackPlan | LightFieldPlan
_KINDS: dict[str, type[StackPlan] | type[LightFieldPlan]] = {
    "stack": StackPlan,
    "lightfield": LightFieldPlan,
}


def parse_plan(data: Mapping[str, Any], source: str | Path = "plan") -> Plan:
    if "kind" not in data:
        raise InputError(f'{source}: kind is missing. Add kind = "stack" or kind = "lightfield".')
    kind = str(data["kind"]).strip().lower()
    if kind not in _KINDS:
        raise InputError(f"{source}: unknown kind {kind!r:.80}. {nearest(kind, list(_KINDS))}")
    plan: Plan = validate(_KINDS[kind], {**data, "kind": kind}, source)  # type: ignore[assignment]
    return plan


def load_plan(path: Path) -> Plan:
    return parse_plan(read_toml(path), path)
