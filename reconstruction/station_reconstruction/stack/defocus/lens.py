"""A thin lens: how much of each spatial frequency a photo keeps from each depth.

Settings travel as arrays (setting, [focus, f-number]). An infinite f-number is all in focus.
"""

from typing import NamedTuple

import numpy as np

FREQUENCIES = 0.7 * ((np.arange(64) + 0.5) / 64) ** 2
"""Cycles per px, out to the spectrum's corner; dense near 0, where wide blurs ripple."""

MARGIN = 0.15
"""Scenes reach beyond the focus range: this share of it is modelled on either side."""

_PHASE_STEP = 0.02
_PHASES = np.arange(0, 60.47, _PHASE_STEP)
_ANGLES = np.pi * (np.arange(48) + 0.5) / 48
_DISC = 2 * (np.cos(np.outer(_PHASES, np.cos(_ANGLES))) * np.sin(_ANGLES) ** 2).mean(1)
"""2 J1(x) / x by its integral, since importing scipy would cost more than the whole table."""

_SLOPE = np.diff(_DISC, append=0)


def _disc(phase: np.ndarray) -> np.ndarray:
    """Interpolated in the table, which ends at a zero. Evenly spaced entries need no search."""
    place = np.minimum(phase / _PHASE_STEP, len(_DISC) - 1)
    entry = place.astype(np.intp)
    return _DISC.take(entry) + (place - entry) * _SLOPE.take(entry)


class ThinLens(NamedTuple):
    """`blur_per_step` is the blur radius in px per focus step at f/1.

    `softness` turns the blur from a disc (0) into a Gaussian of the same spread (1). `cusp`
    (0..1) is how abruptly the finest detail fades on leaving focus.
    """

    blur_per_step: float
    softness: float = 0.3
    cusp: float = 0.5

    def shrunk(self, shrink: float) -> "ThinLens":
        """The same lens on pixels that are `shrink` times as wide."""
        return self._replace(blur_per_step=self.blur_per_step / shrink)

    def radii(self, settings: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Signed blur radius in px as (depth, setting), for depths in focus steps."""
        return self.blur_per_step * (settings[:, 0] - depths[:, None]) / settings[:, 1]

    def transfer(
        self, settings: np.ndarray, depths: np.ndarray, rings: slice = slice(None)
    ) -> np.ndarray:
        """The share of amplitude kept at these `FREQUENCIES`, as (depth, setting, frequency)."""
        radius = abs(self.radii(settings, depths))[..., None]
        phase = 2 * np.pi * radius * FREQUENCIES[rings]
        disc = _disc(phase * np.sqrt(1 - self.softness**2))
        variance = (self.softness * radius) ** 2 / 4 + self.cusp * -np.expm1(-3 * radius) / 6
        return disc * np.exp(-2 * (np.pi * FREQUENCIES[rings]) ** 2 * variance)


def to_steps(position: np.ndarray, focus_steps: int) -> np.ndarray:
    """Depth in focus steps, from its position (0..1) in the modelled range."""
    return (position * (1 + 2 * MARGIN) - MARGIN) * (focus_steps - 1)


def to_position(depth: np.ndarray, focus_steps: int) -> np.ndarray:
    """The inverse of `to_steps`."""
    return (depth / (focus_steps - 1) + MARGIN) / (1 + 2 * MARGIN)


def depth_grid(focus_steps: int, count: int) -> np.ndarray:
    """`count` depths in focus steps, evenly over the modelled range."""
    return to_steps(np.linspace(0, 1, count), focus_steps)
