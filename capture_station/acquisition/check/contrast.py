"""Code contrast: (open - closed) / (open + closed), of all cells open against all closed.

It is 1 for a perfect panel, less with leakage, and falls to 0 as the exposure takes in the inverse
image. Negative contrast means that the polarity is wrong.
"""

import numpy as np

SAFE_SHARE = 0.97
"""Of the contrast before. An exposure that is 1.5% too long falls to this."""
_LEAST_FIT = 0.8
_LEAST_UNCLIPPED = 0.02


def contrast(frames: np.ndarray, numbers: np.ndarray, open_shares: np.ndarray) -> float | None:
    """The contrast in about one cycle of a running order; None if too much is clipped to tell.

    `frames` is (frame, pixel), from black at 0 to clipping at 1, and `numbers` counts their
    exposures from any origin. `open_shares` is (code,), from 0 to 1.
    """
    unclipped = (frames < 1).all(axis=0)
    if unclipped.mean() < _LEAST_UNCLIPPED:
        return None
    brightness = frames[:, unclipped].mean(axis=1)
    length = len(open_shares)
    shifts = open_shares[np.add.outer(np.arange(length), numbers) % length]
    centred, seen = shifts - shifts.mean(axis=1, keepdims=True), brightness - brightness.mean()
    fits = centred @ seen / (np.linalg.norm(centred, axis=1) * np.linalg.norm(seen) + 1e-12)
    best = np.argmax(abs(fits))
    if abs(fits[best]) < _LEAST_FIT:
        return 0.0
    swing, closed = np.polyfit(shifts[best], brightness, 1)
    return float(np.clip(swing / (2 * closed + swing), -1, 1))


def longest_safe_exposure_s(contrasts: dict[float, float]) -> float | None:
    """The last of the measured exposures before contrast falls.

    Each is compared only with its neighbour, since an inexact black level tilts the whole curve.
    """
    safe_s, before = None, 0.0
    for exposure_s, value in sorted(contrasts.items()):
        if value <= SAFE_SHARE * before:
            break
        safe_s, before = exposure_s, value
    return safe_s
