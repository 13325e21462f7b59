"""How fast each part of a frame moves, from optical flow on blurred frames."""

import cv2
import numpy as np

from station_reconstruction.lightfield.film import Film

_REACHES = (-10, -4, 4, 10)
"""Frames to compare with: near ones follow fast motion, far ones reveal slow motion."""
_MIXED = 5
_BLUR_PX = 1.5
_PARALLAX_PX = 0.15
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
    """The time and the grey picture of a few frames, mixed so that their viewpoints cancel."""
    used = film.nearest(number, _MIXED)
    codes = film.codes[film.labels[used]]
    light = codes.sum((1, 2))
    cells = np.indices(codes.shape[1:]) - (np.reshape(codes.shape[1:], (2, 1, 1)) - 1) / 2
    viewpoints = np.tensordot(codes, cells, ([1, 2], [1, 2])) / np.maximum(light, 1e-3)[:, None]
    shares = np.linalg.solve(
        viewpoints @ viewpoints.T + 0.01 * np.eye(len(used)), np.ones(len(used))
    )
    shares /= shares.sum()
    greys = [film.read(n).mean(-1) for n in used]
    # Each by its own mean, since lamps flicker.
    grey = sum(float(128 * s / max(g.mean(), 1e-6)) * g for s, g in zip(shares, greys, strict=True))
    return float(shares @ used), cv2.GaussianBlur(grey, (0, 0), _BLUR_PX)
