"""From a user's picture or an aperture code to the grey levels that a panel is sent."""

import numpy as np

from capture_station.config.bench import Bench
from capture_station.config.lookup import read_lookup_table
from capture_station.config.panel import Panel
from capture_station.errors import InputError
from capture_station.images.levels import grey_levels
from station_drivers.drawing import CellLayout, draw


def cell_layout(panel: Panel, grid: tuple[int, ...], whole_panel: bool = False) -> CellLayout:
    """Of a code with these rows and columns, on the aperture or else spread over the panel."""
    size, white_is_open = panel.size_px, panel.white_is_open
    if whole_panel:
        width, height = size[0] // grid[1], size[1] // grid[0]
        return CellLayout(0, 0, width, height, white_is_open=white_is_open, size_px=size)
    cell, mirrors = panel.cell_px, (panel.mirror_x, panel.mirror_y)
    return CellLayout(*panel.corner_px, cell, cell, *mirrors, white_is_open, size)


class PanelDrawing:
    """Each method gives uint8 (y, x) for `Modulator.show`, through the bench's look-up table."""

    def __init__(self, bench: Bench) -> None:
        self._panel = panel = bench.panel
        self._lookup = read_lookup_table(bench.locate(panel.lookup)) if panel.lookup else None

    def code(self, code: np.ndarray, whole_panel: bool = False) -> np.ndarray:
        """`code` is (row, column), from 0 (closed) to 1 (open)."""
        return self.levels(draw(code, cell_layout(self._panel, code.shape, whole_panel)))

    def levels(self, picture: np.ndarray) -> np.ndarray:
        """`picture` is (y, x): bool, uint8, uint16, or any other numbers from 0 to 1."""
        width, height = self._panel.size_px
        if picture.shape != (height, width):
            found = "x".join(map(str, (*picture.shape[1::-1], *picture.shape[2:])))
            raise InputError(
                f"The picture is {found}, and the panel shows {width}x{height} grey pixels. "
                "Make it that size, or correct size_px under [panel]."
            )
        levels = grey_levels(picture)
        return levels if self._lookup is None else self._lookup[levels]
