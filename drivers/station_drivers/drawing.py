"""From an aperture code to the picture that a panel shows for it."""

from dataclasses import dataclass

import numpy as np

SXGA_PX = (1280, 1024)


@dataclass(frozen=True)
class CellLayout:
    """Where the cells of a code lie on the panel. Everything around them is closed."""

    left_px: int
    top_px: int
    cell_width_px: int
    cell_height_px: int
    mirror_x: bool = False
    mirror_y: bool = False
    white_is_open: bool = True
    size_px: tuple[int, int] = SXGA_PX
    """The panel's width and height."""


def draw(code: np.ndarray, layout: CellLayout) -> np.ndarray:
    """The uint8 picture (y, x) of a code (row, column), which runs from 0 (closed) to 1 (open)."""
    cells = code[:: -1 if layout.mirror_y else 1, :: -1 if layout.mirror_x else 1]
    levels = np.rint(cells * np.float32(255)).astype(np.uint8)
    aperture = levels.repeat(layout.cell_width_px, axis=1).repeat(layout.cell_height_px, axis=0)
    (height, width), left, top = aperture.shape, layout.left_px, layout.top_px
    picture = np.zeros(layout.size_px[::-1], np.uint8)
    picture[top : top + height, left : left + width] = aperture
    return picture if layout.white_is_open else ~picture
