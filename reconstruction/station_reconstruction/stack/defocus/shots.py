"""A burst's shots as the rest of the method sees them: equally bright, and read by level.

A box is a `Region` in the pixels of its own level, the picture shrunk by some power of two.
"""

import cv2
import numpy as np

from station_reconstruction.common import Region, to_linear, to_srgb
from station_reconstruction.stack.burst import Burst
from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.lens import distances

CLIPPING = 0.9, 0.98
"""Between these values, on a shot's own curve, a pixel goes from trusted to unknown."""

STAND_INS = 3
STRIP_ROWS = 256


def shrink_by(picture: np.ndarray, factor: int) -> np.ndarray:
    """Block means of (y, x[, channel]); the last row and column fill out partial blocks."""
    if factor == 1:
        return picture
    below, right = (-side % factor for side in picture.shape[:2])
    whole = picture
    if below or right:
        whole = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)
    small = cv2.resize(whole, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return small.reshape(*small.shape[:2], *picture.shape[2:])


def grown(box: Region, margin: int, bounds: Region) -> Region:
    """The box with a margin, as far as `bounds`, which start at 0, allow."""
    x, y = max(box.x - margin, 0), max(box.y - margin, 0)
    right = min(box.x + box.width + margin, bounds.width)
    return Region(x, y, right - x, min(box.y + box.height + margin, bounds.height) - y)


def within(box: Region, outer: Region) -> tuple[slice, slice]:
    """Where the box lies in an array that covers `outer`."""
    return box._replace(x=box.x - outer.x, y=box.y - outer.y).slices


class EqualisedShots:
    """Pictures are float32 (y, x, channel) on the burst's curve, at the result's brightness."""

    def __init__(self, burst: Burst) -> None:
        self.burst = burst
        self.count, height, width, self.channels = burst.photos.shape
        self.whole = Region(0, 0, width, height)
        self.settings = np.array(burst.settings, float)
        self.gains = np.array(burst.gains, float)
        self.white = float(1 / self.gains.min())
        """The brightest light that any shot can tell."""

    def noisiness(self) -> np.ndarray:
        """Each shot's relative noise variance: brightening a dark shot brightens its noise."""
        return np.median(self.gains) / self.gains

    def read(self, shot: int, box: Region, shrink: int) -> np.ndarray:
        if self.gains[shot] == self.white == 1:
            return self._stored(shot, self._region(box, shrink), shrink)
        # Shrinking would hide which pixels clipped, so that is judged on finer ones.
        finer = max(shrink // 4, 1)
        region, rows = self._region(box, shrink), STRIP_ROWS * shrink
        strips = [
            region._replace(y=region.y + top, height=min(rows, region.height - top))
            for top in range(0, region.height, rows)
        ]
        merged = (self._encoded(self._unclipped(shot, strip, finer)) for strip in strips)
        return np.vstack([shrink_by(strip, shrink // finer) for strip in merged])

    def to_working(self, picture: np.ndarray) -> np.ndarray:
        """In colour, on the curve of `bands.to_working`, with nothing above its white."""
        if self.burst.transfer == "linear" or self.white != 1:
            picture = to_srgb(self._linear(picture) / self.white)
        return bands.to_working(np.broadcast_to(picture, (*picture.shape[:2], 3)))

    def from_working(self, working: np.ndarray) -> np.ndarray:
        """The inverse of `to_working`."""
        picture = bands.from_working(
            working.mean(2, keepdims=True) if self.channels == 1 else working
        )
        if self.burst.transfer == "linear" or self.white != 1:
            picture = self._encoded(to_linear(picture) * self.white)
        return np.ascontiguousarray(picture, np.float32)

    def _region(self, box: Region, shrink: int) -> Region:
        return grown(Region(*(shrink * side for side in box)), 0, self.whole)

    def _stored(self, shot: int, region: Region, shrink: int) -> np.ndarray:
        return self.burst.photos.read(region, shrink, [shot])[0]

    def _stand_ins(self, shot: int) -> list[int]:
        """Darker shots, the most alike first. The last is among the darkest of all."""
        darker = np.flatnonzero(self.gains < 0.8 * self.gains[shot])
        if not len(darker):
            return []
        unlike = distances(self.settings[[shot]], self.settings[darker], self.burst.focus_steps)[0]
        ranked = darker[np.lexsort((-self.gains[darker], unlike))]
        darkest = ranked[self.gains[ranked].argmin()]
        return list(dict.fromkeys([*ranked[: STAND_INS - 1].tolist(), int(darkest)]))

    def _unclipped(self, shot: int, region: Region, shrink: int) -> np.ndarray:
        """Linear light. Where the shot clipped, darker shots tell how bright it was."""
        (trusted, unknown), light, doubt = CLIPPING, np.float32(0), np.float32(1)
        for source in [shot, *self._stand_ins(shot)]:
            stored = self._stored(source, region, shrink)
            brighter = self._linear(stored) / float(self.gains[source]) - light
            light = light + doubt * (brighter if source == shot else np.maximum(brighter, 0))
            doubt = doubt * ((stored - trusted) / (unknown - trusted)).clip(0, 1)
            if not doubt.any():
                break
        return np.asarray(light)

    def _linear(self, picture: np.ndarray) -> np.ndarray:
        return to_linear(picture) if self.burst.transfer == "srgb" else picture

    def _encoded(self, light: np.ndarray) -> np.ndarray:
        return to_srgb(light) if self.burst.transfer == "srgb" else light
