"""Which frames build on which. That goes by their numbers alone, so runs can start anywhere.

A key frame's trajectories are found from nothing, and the frames up to the next are made from both.
All keys but the first of a chain take what has not changed from the key before them.
"""

from collections.abc import Iterable

import numpy as np

from station_reconstruction.lightfield.film import Film
from station_reconstruction.lightfield.motion.flow.trajectories import Motion
from station_reconstruction.lightfield.motion.window import Window

KEY_EVERY = 4
CHAIN = 12
"""Key frames share their work within so many frames."""
_LEAST_BRIGHTENING = 0.001
"""Below it, what stands still stays the same to the bit, and so takes no room in a result."""


def is_key(number: int) -> bool:
    return number % KEY_EVERY == 0


def last_key(film: Film, number: int) -> int:
    """The last that this frame needs: the next, unless that, this or the one before is lost."""
    earlier = number - number % KEY_EVERY
    later = earlier + KEY_EVERY
    if is_key(number) or later >= len(film.labels):
        return earlier
    return later if film.labels[[earlier, number, later]].min() >= 0 else earlier


def keys_for(film: Film, wanted: Iterable[int]) -> list[int]:
    """All that these frames need, in order."""
    spans = (range(n - n % CHAIN, last_key(film, n) + 1, KEY_EVERY) for n in wanted)
    return sorted(set().union(*spans))


def leans_on_key(window: Window) -> bool:
    """Only as far along the chain as its first window has seen things stand still."""
    along, reach = window.number % CHAIN, len(window.times) // 2
    return window.whole and (not is_key(window.number) or 0 < along <= reach - KEY_EVERY)


def brightening(window: Window, motion: Motion, later: Window, its_motion: Motion) -> np.float32:
    """From one frame's views to a later one's. Each has its own window's mean light."""
    numbers = (each.number + each.times for each in (window, later))
    _, here, there = np.intersect1d(*numbers, return_indices=True)
    ratio = (its_motion.gains[there] / motion.gains[here]).mean() if len(here) else 1
    return np.float32(ratio if abs(ratio - 1) > _LEAST_BRIGHTENING else 1)
