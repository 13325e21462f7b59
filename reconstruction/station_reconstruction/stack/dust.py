"""Finding dust on the sensor, which stays put while the scene moves and would pin an alignment."""

from collections.abc import Sequence

import cv2
import numpy as np

_SPOT_SIGMAS_PX = (1.5, 3.0)
_LEAST_DEPTH = 0.008
_STEADINESS = 0.7


def free_of_dust(shots: Sequence[np.ndarray]) -> np.ndarray:
    """float32 (y, x): 0 around small dark spots that neither move nor blur, and else 1.

    The shots are float32 (y, x) in linear light, from all along the focus range.
    """
    logs = [np.log(np.maximum(light, 0) + 0.01) for light in shots]
    dust = np.zeros(logs[0].shape, np.uint8)
    for sigma in _SPOT_SIGMAS_PX:
        depths = np.array([_spot_depth(log, sigma) for log in logs])
        least = depths.min(axis=0)
        peaks = least == cv2.dilate(least, np.ones((5, 5), np.uint8))
        spots = peaks & (least > np.maximum(_LEAST_DEPTH, _STEADINESS * depths.max(axis=0)))
        side = 2 * round(2 * sigma + 4) + 1
        around = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        dust |= cv2.dilate(spots.astype(np.uint8), around)
    return np.float32(1) - dust


def _spot_depth(log: np.ndarray, sigma: float) -> np.ndarray:
    """The least upward curvature in any direction: high in a dark spot, but not along a line."""
    smooth = cv2.GaussianBlur(log, (0, 0), sigma)
    xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - dy, dy, scale=sigma**2 / 4) for dy in range(3))
    return (xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy)
