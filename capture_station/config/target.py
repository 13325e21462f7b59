"""A plan's `target`: the chart that stands before the lens during a calibration take."""

from typing import Annotated, Literal

from pydantic import Field

from capture_station.config.validation import AnyCase, Table


class Target(Table):
    """The operator places it; a simulated bench places it by itself."""

    kind: Annotated[Literal["dots", "white", "dark", "focus"], AnyCase]
    distance_m: float | None = Field(None, gt=0)
    pitch_mm: float | None = Field(None, gt=0)
