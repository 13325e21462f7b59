"""The `[panel]` table: where the aperture lies on the modulator, and how the panel keeps time."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from capture_station.config.validation import AnyCase, Seconds, Table

Cells = Annotated[int, Field(ge=1, le=15)]


class Panel(Table):
    grid: tuple[Cells, Cells] = (5, 5)
    """Rows and columns."""
    centre_px: tuple[int, int] = (640, 512)
    cell_px: int = Field(147, ge=1)
    mirror_x: bool = False
    mirror_y: bool = False
    white_is_open: bool = True
    delay_s: Annotated[float, Field(ge=0)] | None = None
    """From the strobe's edge to the positive image. A real panel has no default."""
    positive_s: Seconds | None = None
    """How long the sequence shows the image before its inverse. A real panel has no default."""
    light: Annotated[Literal["continuous", "gated"], AnyCase] = "continuous"
    stepping: Annotated[Literal["trigger", "trigger_finish"], AnyCase] = "trigger"
    sequence: Path | None = None
    """The vendor's .seq3 file."""
    codes: dict[str, Path] = Field(default_factory=dict)
    """Code tables by name. One named `default` replaces the shipped set."""
