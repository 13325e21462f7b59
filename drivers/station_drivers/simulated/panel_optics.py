"""What a picture on the panel does to the light."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from station_drivers.drawing import SXGA_PX, CellLayout
from station_drivers.simulated.options import Simulation


@dataclass(frozen=True)
class Mounting:
    """How the pupil divides into views, and how long the panel shows each image."""

    grid: tuple[int, int] = (5, 5)
    cell_px: int = 147
    positive_s: float = 0.0195
    """From the strobe to the inverse image; endless where light is gated."""
    size_px: tuple[int, int] = SXGA_PX
    present: bool = True
    """Without a panel, the aperture is wide open."""


class PanelOptics:
    def __init__(self, simulation: Simulation, mounting: Mounting) -> None:
        self._options = options = simulation.panel
        self._mounting, self._sensor_px = mounting, simulation.video.size
        rng = np.random.default_rng([simulation.seed, 3])
        spread, (rows, columns), side = options.cell_spread, mounting.grid, mounting.cell_px
        self.transmission = rng.uniform(1 - spread, 1 + spread, mounting.grid)
        self.view_grid = (columns, rows) if options.quarter_turns % 2 else (rows, columns)
        width, height = mounting.size_px
        x, y = self._centre = options.pupil_centre_px or (width / 2, height / 2)
        left, top = int(x - columns * side / 2), int(y - rows * side / 2)
        self.layout = CellLayout(left, top, side, side, size_px=mounting.size_px)
        """Of cells that fill the pupil exactly."""
        self._down, self._across = self._cells(height, top, rows), self._cells(width, left, columns)

    def passed(self, levels: np.ndarray) -> np.ndarray:
        """The share of light that a uint8 picture (y, x) lets through.

        In the aperture plane that is for each view (row, column), and in the image plane for each
        of the sensor's pixels (y, x).
        """
        options = self._options
        clear = np.linspace(0, 1, 256, dtype=np.float32) ** options.gamma
        clear = 1 - clear if options.inverted else clear
        light = cv2.LUT(levels, clear + np.float32(options.leakage) * (1 - clear))
        if options.plane == "image":
            shares = cv2.resize(light, self._sensor_px, interpolation=cv2.INTER_AREA)
            return np.fliplr(shares) if options.mirrored else shares
        if options.pupil_diameter_px:
            light *= self._disc
        sums = (self._down @ light).astype(float) @ self._across.T
        cells = sums / self._mounting.cell_px**2 * self.transmission
        return np.rot90(np.fliplr(cells) if options.mirrored else cells, options.quarter_turns)

    @cached_property
    def closed(self) -> np.ndarray:
        return self._uniform(255 * self._options.inverted)

    @cached_property
    def open(self) -> np.ndarray:
        return self._uniform(255 * (not self._options.inverted))

    @cached_property
    def absent(self) -> np.ndarray:
        return np.ones_like(self.open)

    def _uniform(self, level: int) -> np.ndarray:
        return self.passed(np.full(self._mounting.size_px[::-1], level, np.uint8))

    @cached_property
    def _disc(self) -> np.ndarray:
        (width, height), (x, y) = self._mounting.size_px, self._centre
        radius = np.hypot(np.arange(width) + 0.5 - x, np.arange(height)[:, None] + 0.5 - y)
        return (2 * radius < self._options.pupil_diameter_px).astype(np.float32)

    def _cells(self, pixels: int, start: int, count: int) -> np.ndarray:
        """(cell, pixel) along one axis: 1 where the pixel lies in the cell."""
        cell = (np.arange(pixels) - start) // self._mounting.cell_px
        if self._options.pupil_diameter_px:
            cell = cell.clip(0, count - 1)  # Light from beyond the grid joins the outermost views.
        return (cell == np.arange(count)[:, None]).astype(np.float32)
