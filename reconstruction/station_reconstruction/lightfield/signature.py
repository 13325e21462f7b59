"""The signature of a code set: how bright each code is, in playing order.

Capture finds its place in the cycle by matching the signature against the frames' brightness. This
module says how well that can work, which code design needs to know.
"""

from functools import lru_cache

import numpy as np

LAMP_FLICKERS_HZ = (100.0, 120.0)
GOOD_STRENGTH = 0.06
"""What code design must keep: enough for cells whose transmissions differ by 20%."""
LEAST_STRENGTH = 0.005
"""Below this, even a perfect rig proves nothing."""
_SHORTEST_WINDOW, _LONGEST_WINDOW = 25, 49


def signature_strength(open_counts: np.ndarray, rate_hz: float = 25.0) -> float:
    """The least RMS change in relative brightness that a slip makes to the window around a frame.

    `open_counts` is (code,), in playing order. What lighting could imitate does not count.
    """
    levels = np.asarray(open_counts, float)
    relative = levels / max(levels.max(), 1e-12)
    expected = relative if has_dark_codes(levels) else np.log(np.maximum(relative, 1e-3))
    steps = np.arange(window_length(len(levels)))
    shifts = expected[np.add.outer(np.arange(len(levels)), steps) % len(levels)]
    side, least = steps - len(steps) // 2, np.inf
    for lamp_hz in LAMP_FLICKERS_HZ:
        keep = beyond_lighting(tuple(steps.tolist()), rate_hz, lamp_hz)
        for shift, own in enumerate(shifts):
            # The middle frame has another code: throughout the window, or on one side of a slip.
            others = np.delete(shifts, shift, axis=0)
            rivals = [others, np.where(side <= 0, others, own), np.where(side >= 0, others, own)]
            seen = keep @ own
            likeness = np.max(unit(np.concatenate(rivals) @ keep.T) @ unit(seen), initial=0)
            least = min(least, np.sqrt(seen @ seen * max(1 - likeness**2, 0) / len(keep)))
    return float(least)


def resemblance(open_counts: np.ndarray, others: np.ndarray, rate_hz: float = 25.0) -> float:
    """The highest correlation of two signatures in any window, beyond what lighting could do."""
    steps = np.arange(window_length(len(others)))
    windows = [
        np.log(each)[np.add.outer(np.arange(len(each)), steps) % len(each)]
        for each in (open_counts, others)
    ]
    keeps = (beyond_lighting(tuple(steps.tolist()), rate_hz, hz) for hz in LAMP_FLICKERS_HZ)
    return max(float((unit(windows[0] @ k.T) @ unit(windows[1] @ k.T).T).max()) for k in keeps)


def window_length(codes: int) -> int:
    """The frames that are matched at once: an odd number, and a whole cycle within limits."""
    return min(max(codes, _SHORTEST_WINDOW), _LONGEST_WINDOW) | 1


def has_dark_codes(levels: np.ndarray) -> bool:
    """Then ratios of brightness are mostly noise."""
    return bool(np.min(levels) < np.max(levels) / 8)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.sum(rows * rows, axis=-1, keepdims=True)) + 1e-12)


@lru_cache(64)
def beyond_lighting(ticks: tuple[int, ...], rate_hz: float, lamp_hz: float) -> np.ndarray:
    """Orthonormal rows that span all but a smooth drift and the flicker of one kind of lamp.

    `ticks` are the frames' times in periods from the first. The mains' frequency wanders, so the
    fundamental may change along the window.
    """
    along = 2 * np.array(ticks) / ticks[-1] - 1
    flicker = np.exp(2j * np.pi * np.array(ticks) * lamp_hz / rate_hz)
    waves = np.array([flicker, flicker**2, along * flicker])
    lighting = np.concatenate([[along**0, along, along**2], waves.real, waves.imag])
    _, sizes, directions = np.linalg.svd(lighting)
    return directions[np.count_nonzero(sizes > 0.01) :]
