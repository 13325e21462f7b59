"""Disparity and confidence from finished views: a coarse sweep, then two refinements."""

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import LANES, between, filled, larger, store

_REACH = 8.5
_SWEPT = np.sinh(np.linspace(-1, 1, 33) * np.arcsinh(_REACH)).astype(np.float32)
_REFINEMENTS = 2
_LARGEST_STEP = 0.3
_RIVAL_DISTANCE = 1.0
"""Confidence compares the best fit with the best that is at least this far off, in px per view."""


def measure_disparity(views: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Disparity (px per view) and confidence (0..1), from views (row, column, channel, y, x).

    `noise` is the variance in a frame. Confidence is low where the scene is plain or repeats, and
    where no one disparity fits, as at outlines.
    """
    rows, columns, _, height, width = views.shape
    cross = {(rows // 2, c) for c in range(columns)} | {(r, columns // 2) for r in range(rows)}
    places = [(c - (columns - 1) / 2, r - (rows - 1) / 2) for r, c in sorted(cross)]
    offsets = np.array(places, np.float32)
    halves = [sum(map(cv2.pyrDown, views[cell])) / views.shape[2] for cell in sorted(cross)]
    disparity, confidence = _sweep([cv2.pyrDown(half) for half in halves], offsets / 4, noise / 8)
    disparity = _doubled(disparity, halves[0].shape)
    for _ in range(_REFINEMENTS):
        disparity = _refine(disparity, halves, offsets / 2, noise / 8)
    confidence = _doubled(_doubled(confidence, halves[0].shape), (height, width))
    return _doubled(disparity, (height, width)), confidence.clip(0, 1)


def _doubled(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.pyrUp(picture, dstsize=shape[::-1])


def _aligned(pictures: list[np.ndarray], offsets: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    y, x = np.indices(pictures[0].shape, np.float32)
    border = cv2.BORDER_REPLICATE
    return np.stack(
        [
            cv2.remap(
                picture, x + disparity * right, y + disparity * down, cv2.INTER_LINEAR, None, border
            )
            for picture, (right, down) in zip(pictures, offsets, strict=True)
        ]
    )


def _sweep(
    pictures: list[np.ndarray], offsets: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    margin = int(_REACH * abs(offsets).max()) + 2
    padded = np.pad(pictures, [(0, 0), (margin, margin), (margin, margin + LANES)], "edge")
    height, width = pictures[0].shape
    costs = np.empty((len(_SWEPT), height, width + LANES), np.float32)
    _variances(padded, margin + np.multiply.outer(_SWEPT, offsets), costs)
    costs = np.stack([cv2.blur(cost[:, :width], (3, 3)) for cost in costs])
    costs += floor * (1 + 0.02 * abs(_SWEPT))[:, None, None]  # plain areas fall back on 0
    disparity, least = _SWEPT[costs.argmin(0)], costs.min(0)
    far = abs(_SWEPT[:, None, None] - disparity) > _RIVAL_DISTANCE
    confidence = 1 - least / costs.min(0, where=far, initial=np.inf)
    return cv2.medianBlur(disparity, 3), confidence.astype(np.float32)


@kernel
def _variances(pictures: np.ndarray, shifts: np.ndarray, out: np.ndarray) -> None:
    """Among the pictures, as (set, y, x), under `shifts` (set, picture, [right, down])."""
    for swept in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2] - LANES, LANES):
                sums = squares = filled(0)
                for n, picture in enumerate(pictures):
                    right, down = shifts[swept, n, 0], shifts[swept, n, 1]
                    row, left = y + int(down), x + int(right)
                    upper = between(picture[row], left, right - int(right))
                    lower = between(picture[row + 1], left, right - int(right))
                    value = upper + (down - int(down)) * (lower - upper)
                    sums, squares = sums + value, squares + value * value
                variance = (squares - sums * sums / len(pictures)) / len(pictures)
                store(out[swept, y], x, larger(variance, 0))


def _refine(
    disparity: np.ndarray, pictures: list[np.ndarray], offsets: np.ndarray, floor: float
) -> np.ndarray:
    """A Gauss-Newton step, from how the aligned views still change across the aperture."""
    aligned = _aligned(pictures, offsets, disparity)
    centred = offsets - offsets.mean(0)
    mean, moments = aligned.mean(0), np.tensordot(centred.T / len(offsets), aligned, 1)
    slopes = np.stack([cv2.Scharr(mean, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))])
    weight = np.tensordot((centred**2).mean(0), slopes**2, 1) + np.float32(floor / 4)
    aim = weight * disparity - (slopes * moments).sum(0)
    fitted = cv2.GaussianBlur(aim, (0, 0), 1.2) / cv2.GaussianBlur(weight, (0, 0), 1.2)
    return fitted.clip(disparity - _LARGEST_STEP, disparity + _LARGEST_STEP)
