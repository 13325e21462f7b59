"""A plan's `target`: the chart that stands before the lens during a calibration take."""

from typing import Annotated, Literal

from pydantic import Field

from capture_station.config.validation import AnyCase, Table

Metres = Annotated[float, Field(ge=0.01, le=10)]
"""No chart is of use farther away, so a larger number was meant in another unit."""


class Target(Table):
    """The operator places it; a simulated bench places it by itself."""

    kind: Annotated[Literal["dots", "white", "dark", "focus"], AnyCase]
    distance_m: Metres | None = None
    pitch_mm: float | None = Field(None, ge=0.1, le=1000)
