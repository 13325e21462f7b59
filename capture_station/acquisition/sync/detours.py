"""Runs of frames that are one code early or late, with the same phase on both sides.

A stray strobe and a missed one leave such a run. If it is short, it changes the brightness no more
than a rig's unequal cells do. But those repeat in every cycle, so they can be learned.
"""

from functools import cache

import numpy as np

from station_reconstruction.lightfield.signature import (
    LAMP_FLICKERS_HZ,
    SHORTEST_WINDOW,
    Signature,
    Window,
    beyond_lighting,
    unit,
)

STRIDE = 11
"""A window is searched for detours in this many frames, up to its middle one."""
_MARGIN = 3.0
_LEARNING_RATE = 0.5
_FORGIVENESS, _LEAST_MISFIT = 1.3, 1e-4
"""Each window may fit this much worse than the last, so that a scene can become busier."""


class DetourFinder:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._levels = signature.expected.copy()
        self._usual_misfit = np.inf

    def finds(self, window: Window, phase: int) -> bool:
        """Whether a run of frames near the middle fits far better one code early or late."""
        if self._signature.probe:
            return False
        early, own, late = (self._levels[self._codes(window, phase + n)] for n in (-1, 0, 1))
        detours = np.concatenate([np.where(_runs(len(own)), other, own) for other in (early, late)])
        for keep, rest in self._without_lighting(window):
            fit, detour = unit(keep @ own) @ unit(rest), np.max(unit(detours @ keep.T) @ unit(rest))
            if 1 - fit**2 > _MARGIN * (1 - detour**2) + 1e-4:
                return True
        return False

    def learn(self, window: Window, phase: int) -> None:
        """Unless the window fits worse than those before it, as when a detour is coming into it."""
        codes, misfits = self._codes(window, phase), []
        for keep, rest in self._without_lighting(window):
            own = keep @ self._levels[codes]
            misfits.append((rest * (own @ own) / max(own @ rest, 1e-12) - own) @ keep)
        misfit = min(misfits, key=lambda each: each @ each)
        self._usual_misfit *= _FORGIVENESS
        if misfit @ misfit <= self._usual_misfit:
            self._usual_misfit = misfit @ misfit + _LEAST_MISFIT
            self._levels[codes] += _LEARNING_RATE * misfit

    def _codes(self, window: Window, phase: int) -> np.ndarray:
        return (window.numbers + phase) % len(self._levels)

    def _without_lighting(self, window: Window) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each kind of lamp: the rows that ignore it, and the brightness along them."""
        seen, rate_hz = self._signature.scaled(window.brightness), self._signature.rate_hz
        keeps = [beyond_lighting(window.pattern[1], rate_hz, hz, 2) for hz in LAMP_FLICKERS_HZ]
        return [(keep, keep @ seen) for keep in keeps]


@cache
def _runs(frames: int) -> np.ndarray:
    """bool (run, frame)"""
    side = np.arange(frames) - frames // 2
    starts, ends = np.array(np.triu_indices(SHORTEST_WINDOW)) - SHORTEST_WINDOW // 2
    near = (starts <= 0) & (ends > -STRIDE)
    return (side >= starts[near, None]) & (side <= ends[near, None])
