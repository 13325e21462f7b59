"""What stays put while the scene moves and blurs: sensor dust, stripes, frames and stamps.

All of them would pin an alignment.
"""

from collections.abc import Sequence

import cv2
import numpy as np

_SPOT_SIGMAS_PX = (1.5, 3.0)
_LEAST_DEPTH = 0.008
_STEADINESS = 0.7
_LEAST_EDGE = 0.04
"""A step of about 20 grey levels, as the slope of the root of light."""
_SAME_EDGE, _SAME_VALUE = 0.9, 0.012
_MOST_COVERED, _MOST_DUSTY = 0.3, 0.6
"""If more than such a share stays put, it is the scene that does."""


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
    return np.float32(1) - dust * (dust.mean() < _MOST_DUSTY)


def overlays(shots: Sequence[np.ndarray]) -> np.ndarray | None:
    """uint8 (y, x), 255 on what was drawn over every shot; None if nothing was.

    That is a bar along a side, an area of constant value most of whose outline is crisp in every
    shot, or a crisp stroke that is the same in all. The shots are as for `free_of_dust`.
    """
    roots = np.sqrt(np.maximum(shots, 0) + np.float32(0.005))
    slopes = np.array(
        [[cv2.Sobel(r, -1, x, 1 - x, ksize=1, scale=0.5) for x in (0, 1)] for r in roots]
    )
    mean = slopes.mean(axis=0)
    along = (slopes * mean).sum(axis=1) / (cv2.magnitude(*mean) + 1e-9)
    least, most = along.min(axis=0), along.max(axis=0)
    # A crisp step is over within two pixels, so the slope falls off beside it.
    crisp = least > 1.5 * cv2.blur(np.maximum(least, 0), (5, 5))
    edges = (least > np.maximum(_LEAST_EDGE / 2, most / 3)) & crisp
    near_edges = cv2.dilate(edges.astype(np.uint8), np.ones((5, 5), np.uint8))

    constant = (np.ptp(roots, axis=0) < _SAME_VALUE).astype(np.uint8)
    count, labels = cv2.connectedComponents(constant, connectivity=4)
    outline = constant > cv2.erode(constant, np.ones((3, 3), np.uint8))
    lengths = np.bincount(labels[outline], minlength=count)
    sharp_lengths = np.bincount(labels[outline], near_edges[outline], count)
    areas = ((sharp_lengths > 0.6 * lengths) & (lengths >= 40))[labels]

    strokes = ((least > np.maximum(2 * _LEAST_EDGE, _SAME_EDGE * most)) & edges).astype(np.float32)
    strokes *= cv2.blur(strokes, (9, 9)) > 0.2
    for turns in range(4):
        np.rot90(areas, turns)[: _bar_rows(np.rot90(roots, turns, (1, 2)))] = True
    marks = cv2.dilate((areas | (strokes > 0)).astype(np.uint8), np.ones((3, 3), np.uint8))
    marks = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return marks * np.uint8(255) if 0 < marks.mean() < _MOST_COVERED else None


def under_moving_scene(marks: np.ndarray, warps: Sequence[np.ndarray]) -> np.ndarray:
    """Those of the `overlays` behind which the scene moves. Any other may be the scene's own."""
    count, labels = cv2.connectedComponents(marks)
    y, x = np.nonzero(labels)
    moved, places = np.zeros(len(x)), np.array([x, y, np.ones_like(x)])
    for warp in warps:
        moved = np.maximum(moved, np.hypot(*(warp @ places - places[:2])))
    return np.uint8(255) * (np.bincount(labels[y, x], moved - 1, count) > 0)[labels]


def _bar_rows(roots: np.ndarray) -> int:
    """How many rows at the top of (shot, y, x) are a bar: even, but for text, up to a step."""
    top = roots[:, : roots.shape[1] // 4, ::2]
    away = abs(top - np.sort(top[:, 0], axis=None)[top[:, 0].size // 2])
    even = (away < 2 * _SAME_VALUE).mean(axis=(0, 2)) > 0.5
    rows = int(even.argmin())
    if not 0 < rows < len(even) - 1:
        return 0
    # The step is as high one row on as it is further in. A blurred edge would go on rising.
    near, far = away[:, rows + 1], away[:, min(rows + 4, len(even) - 1)]
    steps = ((near > _LEAST_EDGE) & (near > 0.7 * far)).mean(axis=1)
    return rows + 1 if steps.min() > 0.4 else 0


def _spot_depth(log: np.ndarray, sigma: float) -> np.ndarray:
    """The least upward curvature in any direction: high in a dark spot, but not along a line."""
    smooth = cv2.GaussianBlur(log, (0, 0), sigma)
    xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - dy, dy, scale=sigma**2 / 4) for dy in range(3))
    return (xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy)
