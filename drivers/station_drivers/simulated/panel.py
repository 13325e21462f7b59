"""A modulator in the aperture plane, and a sequencer beside it, both stepped by the strobe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from station_drivers.errors import Unsupported, WrongState
from station_drivers.forthdd.repertoire import HEIGHT_PX, WIDTH_PX, Layout
from station_drivers.interfaces import Identity, Modulator, Sequencer
from station_drivers.simulated.link import SimulatedDevice
from station_drivers.simulated.options import Simulation


@dataclass(frozen=True)
class Mounting:
    """How the pupil divides into views, and how long the panel shows each image."""

    grid: tuple[int, int] = (5, 5)
    cell_px: int = 147
    positive_s: float = 0.0195
    """From the strobe to the inverse image; endless where light is gated."""


class LoadedOrder(NamedTuple):
    codes: np.ndarray
    """(code, row, column), 1 where open."""
    layout: Layout | None = None
    """By default the cells fill the pupil exactly."""


class SimulatedPanel(SimulatedDevice, Modulator):
    identity = Identity("Simulated SLM", "SIM-3", True)

    def __init__(
        self, simulation: Simulation, orders: Sequence[LoadedOrder], mounting: Mounting
    ) -> None:
        super().__init__(simulation)
        self._options, self._orders, self._mounting = simulation.panel, orders, mounting
        self._rng = np.random.default_rng([simulation.seed, 3])
        spread = self._options.cell_spread
        self.transmission = self._rng.uniform(1 - spread, 1 + spread, mounting.grid)
        """(row, column) on the panel."""
        self._areas = self._overlap(Layout(0, 0, WIDTH_PX, HEIGHT_PX), (1, 1))[..., 0, 0]
        self._playing: list[np.ndarray] = []
        self._closed, self._open_wide = self._views_of(0 * self._areas), self._views_of(self._areas)
        self._strobes = 0
        self._unplug_at = self._options.unplug_at

    @property
    def view_grid(self) -> tuple[int, int]:
        rows, columns = self._closed.shape
        return rows, columns

    def order_count(self) -> int:
        self._require_link()
        return len(self._orders)

    def play(self, order: int) -> None:
        self._require_link()
        if not 0 <= order < len(self._orders):
            raise WrongState(
                f"The board holds {len(self._orders)} running orders, so it has no number {order}. "
                "Load the repertoire that `station repertoire` writes."
            )
        self._playing = [self._views_of(lit) for lit in self._lit_areas(self._orders[order])]
        self._strobes = 0

    def stop(self) -> None:
        self._require_link()
        self._playing = []

    def close(self) -> None:
        self._playing = []
        super().close()

    def strobe(self) -> None:
        if self._strobes == self._unplug_at:
            self._unplug_at = None
            self.unplug()
        self._strobes += not self._unplugged

    def passed(self, exposure_s: float) -> np.ndarray:
        """The share of each view (row, column) that reaches the exposure since the last strobe."""
        if not self._playing:
            return self._closed
        shown = self._playing[(self._strobes - 1 + self._options.codes_off) % len(self._playing)]
        if exposure_s <= self._mounting.positive_s:
            return shown
        positive = self._mounting.positive_s / exposure_s
        return positive * shown + (1 - positive) * (self._open_wide + self._closed - shown)

    def _views_of(self, lit: np.ndarray) -> np.ndarray:
        cells = (lit + self._options.leakage * (self._areas - lit)) * self.transmission
        unmirrored = np.fliplr(cells) if self._options.mirrored else cells
        return np.rot90(unmirrored, self._options.quarter_turns)

    def _lit_areas(self, order: LoadedOrder) -> np.ndarray:
        """(code, row, column): how much of each of the pupil's cells passes light."""
        codes, layout = order.codes, order.layout or self._pupil_layout()
        if self._options.other_codes:
            codes = self._rng.random(codes.shape) < 0.5
        codes = codes[:, :: -1 if layout.mirror_y else 1, :: -1 if layout.mirror_x else 1]
        opened = np.einsum("rcij,nij->nrc", self._overlap(layout, codes.shape[1:]), codes)
        return self._areas - opened if layout.white_is_open == self._options.inverted else opened

    def _pupil_layout(self) -> Layout:
        (x, y), (rows, columns) = self._options.pupil_centre_px, self._mounting.grid
        side = self._mounting.cell_px
        return Layout(int(x - columns * side / 2), int(y - rows * side / 2), side, side)

    def _overlap(self, drawn: Layout, grid: tuple[int, ...]) -> np.ndarray:
        """The area, in cells, that each cell of the pupil shares with each drawn one.

        The axes are the pupil's row and column, then the drawing's.
        """
        pupil, (rows, columns) = self._pupil_layout(), self._mounting.grid
        y, x, side = np.arange(HEIGHT_PX), np.arange(WIDTH_PX), self._mounting.cell_px
        row, column = (y - pupil.top_px) // side, (x - pupil.left_px) // side
        lit = np.ones((HEIGHT_PX, WIDTH_PX), bool)
        if diameter := self._options.pupil_diameter_px:
            centre_x, centre_y = self._options.pupil_centre_px
            lit = np.hypot(x + 0.5 - centre_x, y[:, None] + 0.5 - centre_y) < diameter / 2
            # Light from beyond the grid counts towards the outermost views.
            row, column = row.clip(0, rows - 1), column.clip(0, columns - 1)
        down = _pairs(row, rows, (y - drawn.top_px) // drawn.cell_height_px, grid[0])
        across = _pairs(column, columns, (x - drawn.left_px) // drawn.cell_width_px, grid[1])
        shared = (down @ lit @ across.T).reshape(rows, grid[0], columns, grid[1])
        return shared.transpose(0, 2, 1, 3) / side**2


def _pairs(first: np.ndarray, firsts: int, second: np.ndarray, seconds: int) -> np.ndarray:
    """(pair of values, pixel): 1 where two numberings of the pixels take that pair."""
    pairs = np.ndindex(firsts, seconds)
    return np.array([(first == a) & (second == b) for a, b in pairs], np.float32)


class SimulatedSequencer(SimulatedDevice, Sequencer):
    identity = Identity("Simulated sequencer", "SIM-4", True)
    _strobes = 0
    _armed = False

    def arm(self, patterns: Sequence[int]) -> None:
        self._require_link()
        if not 1 <= len(patterns) <= 255 or not all(0 <= pattern < 64 for pattern in patterns):
            raise Unsupported("The sequencer holds 1 to 255 patterns from 0 to 63. Use such.")
        self._armed, self._strobes = True, 0

    def stop(self) -> int:
        self._require_link()
        self._armed = False
        return self._strobes % 256

    def strobe(self) -> None:
        self._strobes += self._armed
