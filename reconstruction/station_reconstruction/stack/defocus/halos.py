"""Keeps the blur of bright things out of the depth map and the all-in-focus picture.

Pictures are on the working curve, at the overview's size.
"""

import cv2
import numpy as np

from station_reconstruction.stack.defocus import bands, estimates
from station_reconstruction.stack.defocus.lens import depth_grid, to_position

BRIGHT, CLIPPED = bands.to_working(np.array([0.85, 0.98])).tolist()
ADDED, TAKEN = 0.012, 0.006
"""The light that counts as spilt, and the darkening that counts as real detail."""

LAMP_AREAS = range(40, 5000)
MOST_KEPT = 0.6
"""A light is far above white if some shot keeps less than this share of what another shows."""

_NEARBY = np.ones((7, 7), np.uint8)


def lamps_in_focus(
    position: np.ndarray, grey: np.ndarray, shots: estimates.LinearEstimator
) -> np.ndarray:
    """`position` (y, x), mended where a small light clips even when blurred.

    Its blur then has a hard edge in every shot, which misleads the evidence. It is in focus where
    it loses most light to clipping. `grey` is (y, shot, x), denoised.
    """
    clipped = (grey.max(1) > CLIPPED).view(np.uint8)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(clipped)
    position = position.copy()
    for label, (x, y, width, height, area) in enumerate(boxes):
        if label and area in LAMP_AREAS:
            rows, columns = (
                slice(max(at - 3, 0), at + size + 3) for at, size in ((y, height), (x, width))
            )
            light = grey[rows, :, columns].mean((0, 2))
            if light.min() < MOST_KEPT * light.max():
                focus = to_position(shots.settings[light.argmin(), 0], shots.focus_steps)
                lamp = cv2.dilate((labels[rows, columns] == label).view(np.uint8), _NEARBY)
                position[rows, columns][lamp > 0] = focus
    return position


class Halos:
    """For the shots of an estimator, in a scene whose depth is `position` (y, x) in 0..1."""

    def __init__(self, shots: estimates.LinearEstimator, position: np.ndarray) -> None:
        depths = depth_grid(shots.focus_steps, estimates.DEPTHS)
        self._radii = abs(shots.lens.radii(shots.settings, depths))
        self._position = position
        self._depth = (position * (estimates.DEPTHS - 1)).round().astype(np.intp)
        self.sharpest = self._radii.argmin(1)[self._depth]
        """(y, x): each pixel's least blurred shot."""

    def without_rims(self, grey: np.ndarray) -> np.ndarray:
        """The position, with halos at their lamp's depth. `grey` is (y, shot, x), denoised.

        The rim of a lamp's blur on a blank wall looks like detail in focus. But it only adds
        light, whereas real detail is both brighter and darker than the same place out of focus.
        """
        seen = np.take_along_axis(grey, self.sharpest[:, None], 1)[:, 0]
        bright, position = seen > BRIGHT, self._position.copy()
        for shot in np.unique(self.sharpest[bright]):
            lamps = bright & (self.sharpest == shot)
            own = int(np.median(self._depth[lamps]))
            in_reach = _distance(lamps) < self._radii[own][self.sharpest] + len(_NEARBY)
            excess = seen - grey[:, shot]
            spilt = cv2.dilate(excess, _NEARBY) > ADDED
            detailed = cv2.erode(excess, _NEARBY) < -TAKEN
            position[in_reach & spilt & ~detailed & ~bright] = own / (estimates.DEPTHS - 1)
        return position

    def without_glow(self, sharp: np.ndarray, selected: np.ndarray) -> np.ndarray:
        """`sharp`, but near clipped lights with the coarse detail of the `sharpest` shots' pixels.

        Such a light spills more than it seems to hold, so no weighted sum of shots cancels its
        glow. Both pictures are (y, x, 3).
        """
        lamps = cv2.erode(selected.min(2), np.ones((2, 2), np.uint8)) > CLIPPED
        reach = float(self._radii.max()) / 2 + len(_NEARBY)
        share = (2 - 2 * _distance(lamps).clip(0, reach) / reach).clip(0, 1)
        return sharp - share[..., None] * cv2.GaussianBlur(sharp - selected, (0, 0), 1.0)


def _distance(chosen: np.ndarray) -> np.ndarray:
    """In px, from each pixel to the nearest chosen one."""
    return cv2.distanceTransform((~chosen).view(np.uint8), cv2.DIST_L2, 3)
