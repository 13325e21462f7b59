"""A burst's shots as the rest of the method sees them: equally bright, and read by level.

A box is a `Region` in the pixels of its own level, the picture shrunk by some power of two. The
overview is the level on which all fitting happens.
"""

from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np

from station_reconstruction.common import Region, to_linear, to_srgb
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.burst import Burst
from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.network import MULTIPLE
from station_reconstruction.stack.exposure import equally_exposed, from_light, to_light

MOST_PIXELS = 400_000
"""Of the overview."""

KEPT_IN_COLOUR, KEPT_IN_GREY = 16, 64
GREY = np.full((1, 3), 1 / 3, np.float32)


def overview_shrink(whole: Region) -> int:
    shrink = 1
    while whole.width * whole.height > MOST_PIXELS * shrink**2:
        shrink *= 2
    return shrink


def grown(box: Region, margin: int, bounds: Region) -> Region:
    """The box with a margin, as far as `bounds`, which start at 0, allow."""
    x, y = max(box.x - margin, 0), max(box.y - margin, 0)
    right = min(box.x + box.width + margin, bounds.width)
    return Region(x, y, right - x, min(box.y + box.height + margin, bounds.height) - y)


def within(box: Region, outer: Region) -> tuple[slice, slice]:
    """Where the box lies in an array that covers `outer`."""
    return box._replace(x=box.x - outer.x, y=box.y - outer.y).slices


def padded(picture: np.ndarray) -> np.ndarray:
    """(y, x[, channel]), mirrored out to sides that suit the networks."""
    below, right = (-side % MULTIPLE for side in picture.shape[:2])
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REFLECT_101)


class EqualisedShots:
    """Pictures are float32 (y, x, channel) on the burst's curve, at the result's brightness."""

    def __init__(self, burst: Burst) -> None:
        self.burst = burst
        self.count, height, width, self.channels = burst.photos.shape
        self.whole = Region(0, 0, width, height)
        self.shrink = overview_shrink(self.whole)
        self.top = self.whole.shrunk(self.shrink)
        """The overview's box."""
        self.settings = np.array(burst.settings, float)
        self.gains = np.array(burst.gains, float)
        self.white = float(1 / self.gains.min())
        """The brightest light that any shot can tell."""
        self.overview = lru_cache(KEPT_IN_COLOUR)(self._overview)
        self.grey = lru_cache(KEPT_IN_GREY)(lambda shot: cv2.transform(self.overview(shot), GREY))

    def noisiness(self) -> np.ndarray:
        """Each shot's relative noise variance: brightening a dark shot brightens its noise."""
        return np.median(self.gains) / self.gains

    def read(self, shot: int, box: Region, shrink: int) -> np.ndarray:
        region = grown(Region(*(shrink * side for side in box)), 0, self.whole)
        return equally_exposed(self.burst, shot, region, shrink)

    def greys(self, chosen: Iterable[int]) -> np.ndarray:
        """(shot, y, x): the brightness of these shots' overviews."""
        return np.array(list(in_threads(self.grey, chosen)))

    def to_working(self, picture: np.ndarray) -> np.ndarray:
        """In colour, on the curve of `bands.to_working`, with nothing above its white."""
        if self.burst.transfer == "linear" or self.white != 1:
            picture = to_srgb(to_light(self.burst, picture) / self.white)
        return bands.to_working(np.broadcast_to(picture, (*picture.shape[:2], 3)))

    def from_working(self, working: np.ndarray) -> np.ndarray:
        """The inverse of `to_working`."""
        picture = bands.from_working(
            working.mean(2, keepdims=True) if self.channels == 1 else working
        )
        if self.burst.transfer == "linear" or self.white != 1:
            picture = from_light(self.burst, to_linear(picture) * self.white)
        return np.ascontiguousarray(picture, np.float32)

    def _overview(self, shot: int) -> np.ndarray:
        """(y, x, 3) on the working curve, `padded`."""
        return padded(self.to_working(self.read(shot, self.top, self.shrink)))
