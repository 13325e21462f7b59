"""Filters that sample a picture between its pixels."""

import numpy as np

from station_reconstruction.lightfield.motion.compiled import inlined
from station_reconstruction.lightfield.motion.simd import LANES

TAPS, _PHASES = 10, 128
BEFORE = TAPS // 2 - 1
"""So many taps lie before the pixel that a place rounds down to."""


def _interpolators() -> np.ndarray:
    """Weights (phase, tap) that shift the frequencies of ordinary pictures with least error."""
    frequencies = np.linspace(0, 0.44, 64)[:, None]

    def response(offsets: np.ndarray) -> np.ndarray:
        wave = np.exp(2j * np.pi * frequencies * offsets) / (frequencies + 0.03)
        return np.vstack([wave.real, wave.imag])

    taps, phases = np.arange(TAPS) - BEFORE, np.arange(_PHASES + 1) / _PHASES
    weights = np.linalg.lstsq(response(taps), response(phases), rcond=None)[0].T
    weights = np.pad(weights / weights.sum(1, keepdims=True), [(0, 0), (1, LANES - TAPS)])
    return np.ascontiguousarray(weights, np.float32)


INTERPOLATORS = _interpolators()
"""With a zero before the taps, and enough after them to fill the lanes."""


@inlined
def phase(fraction: float) -> int:
    """The row of `INTERPOLATORS` for that part of a px."""
    return int(fraction * np.float32(_PHASES) + np.float32(0.5))
