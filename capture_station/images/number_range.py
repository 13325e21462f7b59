"""Bringing white near 1 in files that use only part of their numbers' range, or go beyond it."""

from typing import NamedTuple

import cv2
import numpy as np

_SENSOR_BITS = (8, 10, 12, 14, 16)
_NEAR_ONE = (0.125, 1.1)
_LEAST_COUNTS = 24
"""Floats whose bright parts lie above this are taken for a camera's counts."""


class NumberRange(NamedTuple):
    gain: float = 1
    """On the files' values, as floats with an integer type's largest value at 1."""
    scale: float = 1
    """The part of `gain` that exports undo, to keep the files' own scale."""
    note: str | None = None


def brightest(pixels: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """The largest value of (y, x, channel) and its 99th percentile, for `number_range`."""
    if valid is not None:
        pixels = pixels * valid[..., None]
    step = 1 + max(pixels.shape) // 200
    peak, bright = float(pixels.max()), float(np.percentile(pixels[::step, ::step], 99))
    if peak > 16 * bright:  # It may be a hot pixel.
        around = float(cv2.medianBlur(np.ascontiguousarray(pixels), 3).max())
        peak = around if peak > 16 * around > 0 else peak
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    return peak / white, bright / white


def number_range(peak: float, bright: float, bits: int) -> NumberRange:
    """From what `brightest` finds in the files, and their header's bits."""
    if peak <= 0 or bits == 8:
        return NumberRange()
    if bits == 16:
        used = next(count for count in _SENSOR_BITS if round(peak * 65535) < 2**count)
        gain = 65535 / (2**used - 1)
        note = f"The files use {used} of their 16 bits. Exports keep that scale."
        return NumberRange() if used == 16 else NumberRange(gain, gain, note)
    if bright > _LEAST_COUNTS:
        white = next((2**n - 1 for n in _SENSOR_BITS if peak < 1.02 * 2**n), peak)
        note = f"The files hold counts up to {peak:.0f}. Exports have {white:.0f} at white."
        return NumberRange(1 / white, 1, note)
    # Lamps in a high-range picture must not push all else into the dark.
    white = min(peak, 4 * bright) or peak
    return (
        NumberRange() if _NEAR_ONE[0] < white < _NEAR_ONE[1] else NumberRange(1 / white, 1 / white)
    )
