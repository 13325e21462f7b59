"""How fast each part of a frame moves, from optical flow on blurred frames."""

import cv2
import numpy as np

from station_reconstruction.lightfield.film import Film

_REACHES = (-11, -4, 4, 11)
"""Frames to compare with: near ones follow fast motion, far ones reveal slow motion."""
_BLUR_PX = 1.5
_PARALLAX_PX = 0.25
"""What is left, after blurring, of the shift in viewpoint from code to code."""


def measure_speed(film: Film, number: int) -> np.ndarray:
    """Pixels per frame, as float32 (y, x)."""
    now, here = _blurred(film, number)
    speed = np.zeros(film.shape[:2], np.float32)
    for reach in _REACHES:
        then, there = _blurred(film, number + reach)
        if abs(then - now) < 2:
            continue
        flow = cv2.calcOpticalFlowFarneback(here, there, None, 0.5, 3, 15, 3, 5, 1.1, 0)
        travel = np.hypot(flow[..., 0], flow[..., 1])
        speed = np.maximum(speed, (travel - _PARALLAX_PX) / abs(then - now))
    return speed


def _blurred(film: Film, number: int) -> tuple[float, np.ndarray]:
    """The time and the grey picture of three frames together, whose viewpoints even out."""
    used = film.nearest(number, 3)
    grey = np.sum([film.read(n).mean(-1) for n in used], 0)
    grey *= 128 / max(float(grey.mean()), 1e-6)
    return float(used.mean()), cv2.GaussianBlur(grey, (0, 0), _BLUR_PX)
