"""A light-field plan."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from capture_station.config.plan.base import BasePlan
from capture_station.config.validation import (
    AnyCase,
    Seconds,
)

MAX_FRAMES = 5_000_000

Pixels = Annotated[int, Field(ge=0, le=100_000)]


class LightFieldPlan(BasePlan):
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
