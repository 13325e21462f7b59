"""The colour of a scene's light, from the scene."""

import cv2
import numpy as np

from station_reconstruction.lightfield.film import CLIPPED

_POWER = 4
_LEAST_EDGE = 0.01
"""Over the mean light. With weaker edges a scene is plain, and says nothing of its light."""
_STRONGEST_CAST = 3.0


def scene_white(frames: list[np.ndarray]) -> np.ndarray | None:
    """The RGB of a white thing in these linear frames (y, x, RGB), or None if they are plain.

    By the grey-edge assumption (van de Weijer, Gevers and Gijsenij 2007): the differences across
    a scene's edges are grey on average, even where one colour fills most of it.
    """
    edges = []
    for frame in frames:
        smooth = cv2.GaussianBlur(frame, (0, 0), 2)
        slopes = np.hypot(*(cv2.Sobel(smooth, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))
        burnt = cv2.dilate(np.uint8(frame.max(2) >= CLIPPED), np.ones((13, 13), np.uint8))
        edges.append(slopes[burnt == 0] / max(frame.mean(), 1e-6))
    every = np.concatenate(edges).astype(float)
    white = ((every**_POWER).sum(0) / max(len(every), 1)) ** (1 / _POWER)
    if white.max() < _LEAST_EDGE:
        return None
    return (white / white.max()).clip(1 / _STRONGEST_CAST)
