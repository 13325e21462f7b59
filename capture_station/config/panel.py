"""The `[panel]` table: where the aperture lies on the modulator, and how the panel keeps time."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from capture_station.config.tables import MAX_GRID_SIDE
from capture_station.config.validation import AnyCase, Seconds, Table
from capture_station.errors import InputError

SIZE_PX = (1280, 1024)
Side = Annotated[int, Field(ge=16, le=8192)]
Cells = Annotated[int, Field(ge=1, le=MAX_GRID_SIDE)]


class Panel(Table):
    size_px: tuple[Side, Side] = SIZE_PX
    """Width and height."""
    grid: tuple[Cells, Cells] = (5, 5)
    """Rows and columns."""
    centre_px: tuple[int, int] = (640, 512)
    """By default the middle of the panel."""
    cell_px: int = Field(147, ge=1)
    mirror_x: bool = False
    mirror_y: bool = False
    white_is_open: bool = True
    delay_s: Annotated[float, Field(ge=0)] | None = None
    """From the strobe's edge to the positive image, for which a real board has no default. On a
    display: from sending a picture until it has settled, which is otherwise measured."""
    positive_s: Seconds | None = None
    """How long the sequence shows the image before its inverse. A real panel has no default."""
    light: Annotated[Literal["continuous", "gated"], AnyCase] = "continuous"
    stepping: Annotated[Literal["trigger", "trigger_finish"], AnyCase] = "trigger"
    sequence: Path | None = None
    """The vendor's .seq3 or .seq11 file: a balanced sequence, or the positive half of a pair."""
    inverse_sequence: Path | None = None
    codes: dict[str, Path] = Field(default_factory=dict)
    """Code tables by name. One named `default` replaces the shipped set."""
    patterns: dict[str, Path] = Field(default_factory=dict)
    """Folders of binary pictures by name, for a board to be loaded with."""
    lookup: Path | None = None
    """A table of the grey level that a display is sent for each level of a picture."""

    @property
    def corner_px(self) -> tuple[int, int]:
        """x and y of the aperture's top left pixel."""
        (x, y), (rows, columns) = self.centre_px, self.grid
        return math.floor(x - columns * self.cell_px / 2), math.floor(y - rows * self.cell_px / 2)

    @model_validator(mode="before")
    @classmethod
    def _centred(cls, keys: Any) -> Any:
        match keys:
            case {"size_px": [int(width), int(height)]}:
                return {"centre_px": (width // 2, height // 2), **keys}
        return keys

    @model_validator(mode="after")
    def _fits(self) -> "Panel":
        for start, cells, size in zip(self.corner_px, self.grid[::-1], self.size_px, strict=True):
            if not 0 <= start <= size - cells * self.cell_px:
                raise ValueError(
                    f"{self.grid[0]}x{self.grid[1]} cells of {self.cell_px} px around "
                    f"{list(self.centre_px)} reach beyond the {self.size_px[0]}x{self.size_px[1]} "
                    "panel; lower cell_px or move centre_px"
                )
        return self

    def timing(self) -> tuple[float, float]:
        """`delay_s` and `positive_s`, which must have been given."""
        if self.delay_s is None or self.positive_s is None:
            raise InputError(
                "A real panel needs delay_s and positive_s under [panel] in the bench file. "
                "Copy them from the data sheet of its sequence file."
            )
        return self.delay_s, self.positive_s

    def longest_exposure_s(self, rate_hz: float) -> float:
        """The longest exposure that sees one code only, and lets the panel meet the next strobe."""
        delay_s, positive_s = self.timing()
        period_s, pass_s = 1 / rate_hz, delay_s + 2 * positive_s
        if pass_s > period_s * (1 + 1e-9):
            raise InputError(
                f"The panel needs {1000 * pass_s:g} ms for a code and its inverse, and so misses "
                f"strobes at {rate_hz:g} Hz. Film at {math.floor(10 / pass_s) / 10:g} Hz or less."
            )
        if self.light == "continuous":
            return delay_s + positive_s
        # Gated light is off during the inverse. After FINISH a loop may need one more pass.
        return period_s - 2 * positive_s if self.stepping == "trigger_finish" else period_s

    def require_safe(self, rate_hz: float, exposure_s: float) -> None:
        longest_s = self.longest_exposure_s(rate_hz)
        if exposure_s > longest_s * (1 + 1e-9):
            harm = (
                "would reach the panel's inverse image, which cancels the code"
                if self.light == "continuous"
                else f"would leave the panel no time to step at {rate_hz:g} Hz"
            )
            raise InputError(
                f"An exposure of {1000 * exposure_s:g} ms {harm}. "
                f"Set exposure_s to {longest_s:.4g} or less."
            )
        if exposure_s <= self.timing()[0]:
            raise InputError(
                f"An exposure of {1000 * exposure_s:g} ms ends before the code appears. "
                "Make exposure_s longer than the panel's delay_s."
            )
