"""A plan for plain video, and the keys of every plan that films."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, model_validator

from capture_station.config.plan.base import BasePlan
from capture_station.config.validation import AnyCase, Seconds

MAX_FRAMES = 5_000_000
AS_IS = "as_is"
OPEN_EXPOSURE_S = 0.007
"""The default where the whole aperture may be open: about half that for codes."""

Pixels = Annotated[int, Field(ge=0, le=100_000)]


def _form_of_exposure(exposure: Any) -> str:
    return "<auto>" if isinstance(exposure, str) and exposure.strip().isalpha() else "<seconds>"


ExposureOrAuto = Annotated[
    Annotated[Seconds, Tag("<seconds>")] | Annotated[Literal["auto"], AnyCase, Tag("<auto>")],
    Discriminator(_form_of_exposure),
]


class CameraPlan(BasePlan):
    """The video camera's settings."""

    rate_hz: float = Field(25, ge=0.001, le=100_000)
    exposure_s: ExposureOrAuto = OPEN_EXPOSURE_S
    """With "auto", exposure and gain are metered."""
    gain_db: float = Field(0, ge=0, le=60)
    region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    """x, y, width and height on the sensor."""

    @model_validator(mode="after")
    def _is_metered_or_set(self) -> "CameraPlan":
        if self.exposure_s == "auto" and self.gain_db:
            raise ValueError('exposure_s = "auto" chooses the gain too, so leave gain_db out')
        return self


class FilmPlan(CameraPlan):
    frames: int | None = Field(None, ge=1, le=MAX_FRAMES)
    seconds: Seconds | None = None

    @model_validator(mode="after")
    def _has_one_length(self) -> "FilmPlan":
        if (self.frames is None) == (self.seconds is None):
            raise ValueError("give either frames or seconds")
        if self.frame_count > MAX_FRAMES:
            raise ValueError(f"a take holds at most {MAX_FRAMES:,} frames; use repeat for more")
        return self

    @property
    def frame_count(self) -> int:
        return self.frames or max(1, round((self.seconds or 0) * self.rate_hz))


class VideoPlan(FilmPlan):
    kind: Literal["video"] = "video"
    hold: Annotated[str, AnyCase] = "open"
    """What a modulator shows meanwhile: the name of a set of one code, or `AS_IS`."""
    pattern: Path | None = None
    """A picture for a display to hold instead."""

    @model_validator(mode="after")
    def _holds_one_thing(self) -> "VideoPlan":
        if self.pattern and self.hold != "open":
            raise ValueError("give either hold or pattern")
        return self
