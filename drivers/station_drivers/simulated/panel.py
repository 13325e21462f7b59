"""A modulator that plays running orders, shows pictures, or both; and a sequencer beside it."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from station_drivers.drawing import CellLayout, draw
from station_drivers.errors import Unsupported, WrongState
from station_drivers.interfaces import Identity, Modulator, Sequencer, require_levels
from station_drivers.simulated.link import SimulatedDevice
from station_drivers.simulated.options import Simulation
from station_drivers.simulated.panel_optics import Mounting, PanelOptics

_REMEMBERED_PICTURES = 256
"""A frame is rendered when it is fetched, which may be long after its exposure."""
_MOMENTS = (np.arange(64) + 0.5) / 64


class LoadedOrder(NamedTuple):
    codes: np.ndarray
    """(code, row, column), 1 where open."""
    layout: CellLayout | None = None
    """By default the cells fill the pupil exactly."""


class SimulatedPanel(SimulatedDevice, Modulator):
    identity = Identity("Simulated SLM", "SIM-3", True)

    def __init__(
        self, simulation: Simulation, orders: Sequence[LoadedOrder], mounting: Mounting
    ) -> None:
        super().__init__(simulation)
        self._options, self._mounting = simulation.panel, mounting
        self._orders = () if self._options.kind == "display" else orders
        self.optics = PanelOptics(simulation, mounting)
        self.transmission = self.optics.transmission
        """(row, column) on the panel."""
        self.clock: Callable[[], float] = time.monotonic
        self._playing: int | None = None
        self._passed_by_code: dict[tuple[int, int], np.ndarray] = {}
        self._arrivals: deque[tuple[float, np.ndarray]] = deque(maxlen=_REMEMBERED_PICTURES)
        """When each picture begins to appear, and what it passes."""
        self._strobes = 0
        self._unplug_at = self._options.unplug_at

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
        self._blank()
        self._playing, self._strobes = order, 0

    def show(self, levels: np.ndarray) -> None:
        self._require_link()
        if self._options.kind == "board":
            return super().show(levels)
        require_levels(levels, self._mounting.size_px)
        passed, self._playing = self.optics.passed(levels), None
        self._arrivals.append((self.clock() + self._options.delay_s, passed))
        return None

    def stop(self) -> None:
        self._require_link()
        self._blank()

    def close(self) -> None:
        self._blank()
        super().close()

    def strobe(self) -> None:
        if self._strobes == self._unplug_at:
            self._unplug_at = None
            self.unplug()
        self._strobes += not self._unplugged

    def settle(self) -> None:
        """Let the newest picture arrive at once."""
        if self._arrivals:
            self._arrivals = deque([(-np.inf, self._arrivals[-1][1])], _REMEMBERED_PICTURES)

    def passed(self, exposure_s: float, end_s: float | None = None) -> np.ndarray:
        """What reaches an exposure, as `PanelOptics.passed` gives it.

        Under a running order the exposure began at the last strobe. Otherwise it ends at `end_s`
        on `clock`, by default now.
        """
        if not self._mounting.present:
            return self.optics.absent
        if (order := self._playing) is None:
            end_s = self.clock() if end_s is None else end_s
            return self._shown_during(end_s - exposure_s * _MOMENTS)
        shown = self._code(order, self._strobes - 1 + self._options.codes_off)
        if exposure_s <= self._mounting.positive_s:
            return shown
        positive = self._mounting.positive_s / exposure_s
        return positive * shown + (1 - positive) * (self.optics.open + self.optics.closed - shown)

    def _blank(self) -> None:
        self._playing = None
        self._arrivals.clear()

    def _code(self, order: int, step: int) -> np.ndarray:
        codes, layout = self._orders[order]
        key = order, step % len(codes)
        if key not in self._passed_by_code:
            code = codes[key[1]]
            if self._options.other_codes:
                code = np.random.default_rng([self.simulation.seed, *key]).random(code.shape) < 0.5
            self._passed_by_code[key] = self.optics.passed(draw(code, layout or self.optics.layout))
        return self._passed_by_code[key]

    def _shown_during(self, moments: np.ndarray) -> np.ndarray:
        """Each picture fades in evenly over whatever was there."""
        left, total = np.ones(len(moments)), np.zeros_like(self.optics.closed)
        for arrival_s, passed in reversed(list(self._arrivals)):
            faded_in = ((moments - arrival_s) / (self._options.settle_s + 1e-9)).clip(0, 1)
            if share := float((left * faded_in).mean()):
                total += share * passed
            if not (left := left * (1 - faded_in)).any():
                break
        return total + float(left.mean()) * self.optics.closed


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
