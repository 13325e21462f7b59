"""Proof, from brightness alone, of which code a frame was filmed through.

Codes open unequal numbers of cells, so the frames' mean brightness spells a signature. A frame is
proven by the window of frames around it. Whatever the scene and the lamps could have done to that
window is projected out, and the rest must match one shift of the signature, on both sides of the
frame. A *phase* is what to add to a frame's number to get its code, modulo the number of codes.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

LAMP_FLICKERS_HZ = (100.0, 120.0)
SHORTEST_WINDOW, LONGEST_WINDOW = 25, 49
GOOD_STRENGTH = 0.06
"""What code design must keep: enough for cells whose transmissions differ by 20%."""
LEAST_STRENGTH = 0.005
"""Below this, even a perfect rig proves nothing."""

_CHANCE = 1e-5
"""A bound on how often unrelated brightness fits one shift well enough."""
_MOST_UNEXPLAINED = 0.35
_RIVAL_MARGIN = 2.0
_LEAST_CONTRAST = 0.15


@dataclass(frozen=True)
class Window:
    """Frames in the order of their arrival. Each array is (frame,)."""

    numbers: np.ndarray
    """These skip lost frames."""
    ticks: np.ndarray
    """Times in whole frame periods, which skip missed triggers too."""
    brightness: np.ndarray
    """The mean above black."""

    @property
    def middle(self) -> int:
        return int(self.numbers[len(self.numbers) // 2])

    @cached_property
    def pattern(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Numbers and ticks from the first frame's, which most windows have in common."""
        steps, beats = self.numbers - self.numbers[0], self.ticks - self.ticks[0]
        return tuple(steps.tolist()), tuple(beats.tolist())


class Signature:
    """`levels` is each code's expected brightness on any scale, such as its count of open cells.

    A `probe` is a calibration's running order, in which only a few marker frames are bright and
    the panel's polarity is not yet known.
    """

    def __init__(self, levels: np.ndarray, rate_hz: float, probe: bool = False) -> None:
        self.length, self.rate_hz, self.probe = len(levels), rate_hz, probe
        cycle = min(max(self.length, SHORTEST_WINDOW), LONGEST_WINDOW) | 1
        # A probe's window has to hold a marker on each side of its middle.
        self.span = 2 * self.length + 1 if probe else cycle
        """The frames in a window."""
        self._sparse = probe or np.min(levels) < np.max(levels) / 8
        self.expected = self.scaled(np.asarray(levels, float))
        self._shifts = lru_cache(64)(self._project_shifts)
        self._rivals = lru_cache(4 * SHORTEST_WINDOW)(self._project_rivals)

    def scaled(self, brightness: np.ndarray) -> np.ndarray:
        """Logarithms, which turn lighting into a sum, unless some codes are nearly dark."""
        relative = brightness / max(brightness.max(), 1e-12)
        return relative if self._sparse else np.log(np.maximum(relative, 1e-3))

    def phase(self, window: Window) -> int | None:
        """The phase of a window's middle frame, or None if the window proves none.

        A short detour from it, which `detours` finds, can still lie within the window.
        """
        (steps, beats), seen = window.pattern, self.scaled(window.brightness)
        for lamp_hz in LAMP_FLICKERS_HZ:
            keep, shifts, sizes = self._shifts(steps, beats, lamp_hz)
            rest = keep @ seen
            size = np.sqrt(rest @ rest) + 1e-12
            fits = shifts @ rest / size
            best = int(np.argmax(np.abs(fits) if self.probe else fits))
            fit, sign = abs(fits[best]), np.sign(fits[best])
            unexplained = 1 - fit**2
            if (
                (sign > 0 or self.probe)
                and unexplained < min(_CHANCE ** (2 / (len(keep) - 1)), _MOST_UNEXPLAINED)
                and fit * size > _LEAST_CONTRAST * sizes[best]
            ):
                rival = np.max(sign * self._rivals(steps, beats, lamp_hz, best) @ rest, initial=0)
                if 1 - (rival / size) ** 2 > _RIVAL_MARGIN * unexplained + 1e-6:
                    return int(best - window.numbers[0]) % self.length
        return None

    def strength(self) -> float:
        """The least RMS change in brightness that any slip of phase makes to a frame's window."""
        steps, least = tuple(range(self.span)), np.inf
        for lamp_hz in LAMP_FLICKERS_HZ:
            keep, shifts, sizes = self._shifts(steps, steps, lamp_hz)
            for shift in range(self.length):
                rivals = self._project_rivals(steps, steps, lamp_hz, shift)
                likeness = np.max(rivals @ shifts[shift], initial=0)
                least = min(least, sizes[shift] * np.sqrt(max(1 - likeness**2, 0) / len(keep)))
        return float(least)

    def _shifted(self, steps: tuple[int, ...]) -> np.ndarray:
        """(code of the first frame, frame)."""
        return self.expected[np.add.outer(np.arange(self.length), steps) % self.length]

    def _project_shifts(
        self, steps: tuple[int, ...], beats: tuple[int, ...], lamp_hz: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keep = beyond_lighting(beats, self.rate_hz, lamp_hz)
        shifts = self._shifted(steps) @ keep.T
        return keep, unit(shifts), np.linalg.norm(shifts, axis=1)

    def _project_rivals(
        self, steps: tuple[int, ...], beats: tuple[int, ...], lamp_hz: float, shift: int
    ) -> np.ndarray:
        """Windows whose middle frame has another phase: throughout, or on one side of a slip."""
        shifts = self._shifted(steps)
        own, others = shifts[shift], np.delete(shifts, shift, axis=0)
        side = np.arange(len(steps)) - len(steps) // 2
        rivals = [others, np.where(side <= 0, others, own), np.where(side >= 0, others, own)]
        return unit(np.concatenate(rivals) @ self._shifts(steps, beats, lamp_hz)[0].T)


def signature_strength(open_counts: np.ndarray, rate_hz: float = 25.0) -> float:
    """How surely codes with these counts, in this order, can be proven: see `GOOD_STRENGTH`."""
    return Signature(open_counts, rate_hz).strength()


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.sum(rows * rows, axis=-1, keepdims=True)) + 1e-12)


@lru_cache(64)
def beyond_lighting(
    beats: tuple[int, ...], rate_hz: float, lamp_hz: float, wandering: int = 1
) -> np.ndarray:
    """Orthonormal rows that span all but a smooth drift and the flicker of one kind of lamp.

    The mains' frequency wanders, so the first `wandering` harmonics may change along the window.
    """
    along = 2 * np.array(beats) / beats[-1] - 1
    flicker = np.exp(2j * np.pi * np.array(beats) * lamp_hz / rate_hz)
    waves = np.array([flicker, flicker**2, *(along * flicker ** (n + 1) for n in range(wandering))])
    lighting = np.concatenate([[along**0, along, along**2], waves.real, waves.imag])
    _, sizes, directions = np.linalg.svd(lighting)
    return directions[np.count_nonzero(sizes > 0.01) :]
