"""What every light-field method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CLIPPED = 0.998
"""A value from here up may have been brighter than it says."""
USUAL_EXPOSURE_SHARE = 0.4
"""Assumed where it is not known. The panel allows half a frame period, and light is scarce."""


def normalised(codes: np.ndarray) -> np.ndarray:
    """`Film.codes` for codes (code, row, column) on any scale. Closed ones do not count."""
    light = codes.sum((1, 2))
    return (codes / light[light > 0].mean()).astype(np.float32)


@dataclass(frozen=True)
class Film:
    """One unbroken stretch of coded video, with frames numbered from 0 at a steady rate.

    `read(n)` gives frame n as float32 (y, x, channel): linear, black at 0, clipping at 1, with 1
    channel or 3 in RGB order. It equals the sum of the views weighted by `codes[labels[n]]`.
    """

    read: Callable[[int], np.ndarray]
    labels: np.ndarray
    """int (frame,): the row of `codes`, or -1 where the frame is lost and must not be read."""
    codes: np.ndarray
    """float32 (code, row, column): each cell's transmission over the mean code's total."""
    shape: tuple[int, int, int]
    exposure_share: float = USUAL_EXPOSURE_SHARE
    """The exposure over the frame period."""
    bayer: str | None = None
    """Such as `RGGB` if `read` gives a mosaic (y, x, 1). `shape` stays that of the views."""
    leaky: bool = False
    """Whether closed cells may pass light that `codes` does not allow for."""

    def nearest(self, number: int, count: int) -> np.ndarray:
        """The numbers of up to `count` frames that are not lost, the closest to `number` first."""
        kept = np.flatnonzero(self.labels >= 0)
        at = int(np.searchsorted(kept, number))
        near = kept[max(at - count, 0) : at + count]
        return near[np.argsort(abs(near - number), kind="stable")[:count]]


@dataclass(frozen=True)
class LightField:
    """One frame's views. As the column (row) grows, near things move left (up)."""

    number: int
    views: np.ndarray
    """float32 (row, column, y, x, channel), linear, on the frames' scale."""
    maps: dict[str, np.ndarray]
    """float32 (y, x) by name, as far as the method knows them.

    `disparity` is in px per view, negative for near things; `confidence` is 0..1; `window` counts
    the frames used.
    """
