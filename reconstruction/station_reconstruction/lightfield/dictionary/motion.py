"""How fast each part of a frame moves, from optical flow on blurred frames."""

import cv2
import numpy as np

from station_reconstruction.lightfield.film import Film

_REACHES = (-10, -4, 4, 10)
"""Frames to compare with: near ones follow fast motion, far ones reveal slow motion."""
_MIXED = 5
_EVENNESS = 0.01
"""Keeps the mixed frames' shares from growing wild where their viewpoints cannot cancel."""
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
    """The time and the grey picture, of mean 128, of a few frames together."""
    used = film.nearest(number, _MIXED)
    shares = _cancelling_shares(film.codes[film.labels[used]])
    greys = np.stack([film.read(n).mean(-1) for n in used])
    greys *= 128 / greys.mean((1, 2), keepdims=True).clip(1e-6)  # each alone, since lamps flicker
    grey = np.tensordot(shares.astype(np.float32), greys, 1)
    return float(shares @ used), cv2.GaussianBlur(grey, (0, 0), _BLUR_PX)


def _cancelling_shares(codes: np.ndarray) -> np.ndarray:
    """Shares of these frames that sum to 1, and whose viewpoints average to the grid's middle."""
    cells = np.indices(codes.shape[1:]) - (np.reshape(codes.shape[1:], (2, 1, 1)) - 1) / 2
    viewpoints = np.einsum("frc,arc->fa", codes, cells) / codes.sum((1, 2)).clip(1e-3)[:, None]
    cost = viewpoints @ viewpoints.T + _EVENNESS * np.eye(len(codes))
    shares = np.linalg.solve(cost, np.ones(len(codes)))
    return shares / shares.sum()
