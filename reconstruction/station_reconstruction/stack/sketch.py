"""Rough photos in milliseconds, from any method's sharp picture and depth.

Each pixel is blurred as a thin lens would blur a flat scene at its depth. Nothing spreads over
what lies behind it, so this is for following a slider and not for keeping.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from station_reconstruction.stack.burst import Setting

_BOX_SIDES = np.array([1, 3, 5, 7, 11, 15, 23, 35, 53, 79])
_RADII_PX = np.sqrt(2 * (_BOX_SIDES**2 - 1) / 3)
"""Of the discs that spread light as far as two passes of each box."""
WIDEST_PX = 2**15 // len(_BOX_SIDES) - 1
"""OpenCV looks pixels up by 16-bit coordinates."""
_DEPTH_LEVELS = 256


class Sketch:
    """`sharp` is uint8 (y, x, channel) and `depth` is (y, x) in focus steps.

    A `blur_per_step` is the blur radius per focus step at f/1, in these pictures' pixels.
    """

    def __init__(self, sharp: np.ndarray, depth: np.ndarray) -> None:
        self._shape = height, width, _ = sharp.shape
        sharp = np.ascontiguousarray(sharp)
        boxes = [(side, side) for side in _BOX_SIDES.tolist()]
        blurred = [cv2.blur(cv2.blur(sharp, box), box).reshape(self._shape) for box in boxes]
        # A pixel's blurs lie side by side, so that one linear look-up blends the two nearest.
        self._blurs = np.stack(blurred, axis=2).reshape(height, width * len(boxes), -1)
        self._rows, columns = np.indices((height, width), np.float32)
        self._columns = columns * len(boxes)
        self._depths = np.linspace(depth.min(), depth.max(), _DEPTH_LEVELS)
        depth = np.ascontiguousarray(depth)
        self._levels = cv2.normalize(depth, None, 0, _DEPTH_LEVELS - 1, cv2.NORM_MINMAX, cv2.CV_8U)

    def photo(self, setting: Setting, blur_per_step: float) -> np.ndarray:
        """uint8 (y, x, channel)."""
        radii = blur_per_step * abs(self._depths - setting.focus) / setting.f_number
        boxes = np.interp(radii**2, _RADII_PX**2, np.arange(len(_RADII_PX))).astype(np.float32)
        box = cv2.blur(cv2.LUT(self._levels, boxes), (5, 5))
        photo = cv2.remap(self._blurs, self._columns + box, self._rows, cv2.INTER_LINEAR)
        return photo.reshape(self._shape)

    def fit_blur(self, settings: Sequence[Setting], shots: Sequence[np.ndarray]) -> float:
        """The `blur_per_step` that best explains real shots, which are like `sharp`."""
        reach = max(abs(self._depths - s.focus).max() / s.f_number for s in settings)

        def miss(blur_per_step: float) -> float:
            photos = (self.photo(setting, blur_per_step) for setting in settings)
            return sum(map(cv2.norm, photos, shots))

        return float(min(np.geomspace(0.3, _RADII_PX[-1], 32) / max(reach, 1e-3), key=miss))


def disc_means(picture: np.ndarray, x: int, y: int, radii_px: np.ndarray) -> np.ndarray:
    """The mean of (y, x, channel) within each radius of one pixel, as (*radii, channel)."""
    rows, columns = np.indices(picture.shape[:2])
    distances = np.hypot(rows - y, columns - x).ravel()
    order = distances.argsort()
    sums = picture.reshape(len(order), -1)[order].cumsum(axis=0, dtype=float)
    counts = np.searchsorted(distances[order], radii_px, side="right")
    return sums[counts - 1] / counts[..., None]
