"""Smoothing that stops at a picture's edges: the fast global smoother of Min et al. (2014).

It nearly minimises the sum of (out - values)² and of link * (step in out)² over neighbours, by
solving that exactly along all columns and along all rows in turn.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import kernel


def links(guide: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1, to the pixel below as (y, x) and to the right as (x, y).

    They fall by e for each `step` that float32 (channel, y, x) takes in the mean channel.
    """
    changes = np.zeros((2, *guide.shape[1:]), np.float32)
    for plane in guide:
        changes[0, :-1] += cv2.absdiff(plane[1:], plane[:-1]) if len(plane) > 1 else 0
        changes[1, :, :-1] += abs(plane[:, 1:] - plane[:, :-1])
    down, across = np.exp(changes * np.float32(-1 / (step * len(guide))))
    return down, cv2.transpose(across)


def smoothed(
    values: np.ndarray, linked: tuple[np.ndarray, np.ndarray], reach_px: float, rounds: int = 1
) -> np.ndarray:
    """In place, averages float32 (picture, y, x) over about `reach_px` where the links are whole.

    A second, weaker round takes away the streaks of the first.
    """
    out, turned = values, buffer("turned", len(values), *values.shape[:0:-1])
    spare = buffer("pivots", 2, *values.shape[1:])
    for strength in (0.8, 0.2) if rounds == 2 else (1,):
        for source, target, link in ((out, turned, linked[0]), (turned, out, linked[1])):
            weight = np.float32(strength * reach_px**2)
            _solve_columns(source, link, weight, spare.reshape(2, *link.shape))
            for picture, flipped in zip(source, target, strict=True):
                cv2.transpose(picture, flipped)
    return out


@kernel
def _solve_columns(values: np.ndarray, link: np.ndarray, weight: float, spare: np.ndarray) -> None:
    """In place, by Thomas's algorithm."""
    (height, width), one = link.shape, np.float32(1)
    shares, pivots = spare[0], spare[1]
    for y in range(height):
        above, below = weight * np.float32(y > 0), weight * np.float32(y < height - 1)
        before, earlier = link[max(y - 1, 0)], shares[y - 1] if y else link[0]
        for x in range(width):
            pivots[y, x] = one / (one + above * before[x] * (one - earlier[x]) + below * link[y, x])
        for x in range(width):
            shares[y, x] = below * link[y, x] * pivots[y, x]
    for picture in values:
        for x in range(width):
            picture[0, x] *= pivots[0, x]
        for y in range(1, height):
            line, last = picture[y], picture[y - 1]
            for x in range(width):
                line[x] = (line[x] + weight * link[y - 1, x] * last[x]) * pivots[y, x]
        for y in range(height - 2, -1, -1):
            line, last = picture[y], picture[y + 1]
            for x in range(width):
                line[x] += shares[y, x] * last[x]
