"""Whether two shots show one scene, and roughly where, judged on thumbnails."""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.stack.prepare.align_pair import motion_of

_PIXELS = 72 * 48
_REACH = 0.14
"""Of the longer side. Two hand-held shots may each lie 5% off, in opposite directions."""
_POSES = ((0, 1), (-3, 1), (3, 1), (-6, 1), (6, 1), (0, 0.93), (0, 1.07))
"""Degrees and magnification."""
_CLEARLY_BETTER = 0.03
_PLAIN = 0.012
"""Thumbnails of less contrast than this, relative to their brightness, tell nothing."""
_NOISE_FLOOR = 0.002
_BLURS_PX = (1.5, 3.0)


class Likeness(NamedTuple):
    score: float
    """Correlation at the best placing; 1 if both are too plain to differ."""
    motion: np.ndarray
    """That placing, as in `align_pair`."""


def thumbnail(light: np.ndarray) -> np.ndarray:
    """From float32 (y, x) linear light."""
    factor = min(np.sqrt(_PIXELS / light.size), 1)
    size = [max(round(side * factor), 8) for side in light.shape[::-1]]
    return cv2.resize(light, size, interpolation=cv2.INTER_AREA)


def likeness(one: np.ndarray, other: np.ndarray) -> Likeness:
    """Of two thumbnails, whatever their brightness."""
    one, other = _detail(one), _detail(other)
    if max(one.std(), other.std()) < _PLAIN:
        return Likeness(1, np.zeros(6))
    in_place = _correlation(one, other)
    height, width = one.shape
    y, x = (min(round(_REACH * max(one.shape)), side // 4) for side in one.shape)
    middle = np.s_[y : height - y, x : width - x]
    best = Likeness(in_place, np.zeros(6))
    needed = max(in_place, _correlation(one[middle], other[middle])) + _CLEARLY_BETTER
    if needed >= 1 or one[middle].std() < _PLAIN / 2:
        return best
    for degrees, scale in _POSES:
        pose = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, scale)
        posed = cv2.warpAffine(one, pose, (width, height), borderMode=cv2.BORDER_REPLICATE)
        scores = cv2.matchTemplate(other, posed[middle], cv2.TM_CCOEFF_NORMED)
        _, score, _, (left, top) = cv2.minMaxLoc(scores)
        if score > needed:
            pose[:, 2] += left - x, top - y
            best, needed = Likeness(score, motion_of(pose, width, height)), score
    return best


def likeness_despite_blur(one: np.ndarray, other: np.ndarray) -> float:
    """The best score if either thumbnail may be blurred first."""
    pairs = [
        (cv2.GaussianBlur(a, (0, 0), s), b)
        for a, b in ((one, other), (other, one))
        for s in _BLURS_PX
    ]
    return max(likeness(*pair).score for pair in [(one, other), *pairs])


def unmatched_share(one: np.ndarray, other: np.ndarray) -> float:
    """Of two aligned shots' tiles with detail in both, the share in which it is not the same.

    The shots are small bands of detail, (y, x), coarse enough to survive a step of focus.
    """
    own, others, shared = (
        block_means(a * b, 8) for a, b in ((one, one), (other, other), (one, other))
    )
    weaker = np.minimum(own, others)
    detailed = weaker > max(0.1 * np.percentile(weaker, 90), _PLAIN**2 / 10)
    return float(np.sum(detailed & (shared < 0.4 * np.sqrt(own * others))) / max(detailed.sum(), 8))


def _detail(light: np.ndarray) -> np.ndarray:
    """Without the broad shading that unlike scenes share."""
    lifted = np.maximum(light, 0) + np.float32(_NOISE_FLOOR)
    roots = np.sqrt(lifted / lifted.mean())
    return cv2.GaussianBlur(roots, (0, 0), 0.8) - cv2.GaussianBlur(roots, (0, 0), 5)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))
