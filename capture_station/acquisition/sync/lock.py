"""Phase lock: a matched filter that finds a code set's signature in one window of frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capture_station.acquisition.sync.proof import Observation
from station_reconstruction.lightfield.signature import (
    LAMP_FLICKERS_HZ,
    beyond_lighting,
    has_dark_codes,
    unit,
)

_CHANCE = 1e-5
"""A bound on how often unrelated brightness fits one shift well enough."""
_MOST_UNEXPLAINED = 0.2, 0.35
"""Of a strong signature, and of a weak one."""
_MOST_LEVEL_ERROR = 0.08
"""RMS, which is twice what uneven cells cause. Strong signatures alternate alike, and so resemble
each other more than chance would have it."""
_RIVAL_MARGIN = 2.0
_LEAST_CONTRAST = 0.15


class Lock(NamedTuple):
    phase: int
    contrast: float
    """The swing in log brightness over the expected one. Leakage brings it below 1."""


def lifted(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Brightness whose ratios mean something: on a pedestal, if some of the levels are dark."""
    peak = max(values.max(), 1e-12)
    return np.maximum(values, 1e-4 * peak) + peak * has_dark_codes(levels)


def find_lock(window: Sequence[Observation], levels: np.ndarray, rate_hz: float) -> Lock | None:
    """The one shift of `levels` (code,) that explains the window, whatever the lamps did."""
    numbers = np.array([frame.number for frame in window])
    ticks = tuple(frame.tick - window[0].tick for frame in window)
    seen = np.log(lifted(np.array([frame.brightness for frame in window]), levels))
    codes = np.add.outer(np.arange(len(levels)), numbers) % len(levels)
    expected = np.log(lifted(levels, levels))[codes]
    most = np.clip(_MOST_LEVEL_ERROR**2 / (expected.var() + 1e-12), *_MOST_UNEXPLAINED)
    for lamp_hz in LAMP_FLICKERS_HZ:
        keep = beyond_lighting(ticks, rate_hz, lamp_hz)
        shifts, rest = expected @ keep.T, keep @ seen
        fits = unit(shifts) @ unit(rest)
        *_, rival, best = np.argsort(fits)
        unexplained = 1 - fits[best] ** 2
        contrast = shifts[best] @ rest / (shifts[best] @ shifts[best] + 1e-12)
        if (
            unexplained < min(_CHANCE ** (2 / (len(keep) - 1)), most)
            and contrast > _LEAST_CONTRAST
            and 1 - max(fits[rival], 0) ** 2 > _RIVAL_MARGIN * unexplained + 1e-6
        ):
            return Lock(int(best), float(contrast))
    return None
