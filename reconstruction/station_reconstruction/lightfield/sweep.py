"""Disparity from finished views, for the methods that do not find it on their way."""

from collections.abc import Callable

import cv2
import numpy as np

from station_reconstruction.lightfield.refocus import shifted

WIDEST_DISPARITY = 8
_STEPS_EACH_WAY = 24
_NEIGHBOURHOOD_PX = 7


def sweep_disparity(
    view: Callable[[int, int], np.ndarray], grid: tuple[int, int], reach: float = WIDEST_DISPARITY
) -> tuple[np.ndarray, np.ndarray]:
    """Disparity (px per view, within ±reach) and confidence (0..1), each float32 (y, x).

    `view(row, column)` gives (y, x, channel). The disparity is the one at which the views of the
    middle row and column agree best.
    """
    rows, columns = grid
    cross = {(rows // 2, c) for c in range(columns)} | {(r, columns // 2) for r in range(rows)}
    greys = {
        (r - (rows - 1) / 2, c - (columns - 1) / 2): _grey(view(r, c)) for r, c in sorted(cross)
    }
    # Closer steps near zero, where most of a focused scene lies.
    steps = np.linspace(-1, 1, 2 * _STEPS_EACH_WAY + 1)
    candidates = reach * steps * (0.3 + 0.7 * abs(steps))
    costs = np.stack([_disagreement(greys, disparity) for disparity in candidates])
    best = costs.argmin(0).clip(1, len(candidates) - 2)
    before, at, after = (np.take_along_axis(costs, best[None] + k, 0)[0] for k in (-1, 0, 1))
    vertex = 0.5 * (before - after) / np.maximum(before + after - 2 * at, 1e-12)
    disparity = np.interp(best + vertex.clip(-1, 1), np.arange(len(candidates)), candidates)
    typical = costs.mean(0)
    confidence = ((typical - at) / (typical + at + 1e-8)).clip(0, 1)
    return np.where(confidence > 0.01, disparity, 0).astype(np.float32), confidence


def _grey(picture: np.ndarray) -> np.ndarray:
    return picture @ np.full(picture.shape[-1], 1 / picture.shape[-1], np.float32)


def _disagreement(greys: dict[tuple[float, float], np.ndarray], disparity: float) -> np.ndarray:
    aligned = [shifted(grey, disparity * r, disparity * c) for (r, c), grey in greys.items()]
    return cv2.blur(np.var(aligned, 0), (_NEIGHBOURHOOD_PX, _NEIGHBOURHOOD_PX))
