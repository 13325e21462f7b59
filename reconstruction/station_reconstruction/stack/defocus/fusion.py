"""All in focus without a model: each pixel is a weighted mean of the shots that are sharpest there.

The weights are positive and add up to 1, so nothing appears that no shot shows.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from station_reconstruction.blocks import block_means

BAND = 0.7, 1.8
"""Detail is the difference of Gaussian blurs of these widths in px."""

SURROUNDS = (4, 0.35), (12, 0.5)
"""Spread in blocks of 2 px, and share: a plain area takes the shot of the detail around it.

That keeps out the blur of that detail, whose rim would otherwise pass for the sharpest thing there.
"""

CLEAR_DETAIL = 0.007
"""Detail of this amplitude, on the root of the working curve, needs no help from around it."""

PLAIN_POWER, DETAILED_POWER = 1.4, 7
"""Contrast is raised to these. Plain areas average more shots, and detail keeps its grain."""

MOST_RESTORED = 0.4
"""In px squared of variance. More would raise noise, and depend on the shape of the blur."""

TINY = np.float32(1e-14)


def contrast(grey: np.ndarray) -> np.ndarray:
    """The local power of the detail in one shot (y, x), for blocks of 2 px."""
    root = cv2.sqrt(cv2.max(grey, 0))  # so that detail in shadows counts as the eye counts it
    fine, coarse = (cv2.GaussianBlur(root, (0, 0), sigma) for sigma in BAND)
    return cv2.GaussianBlur(block_means(cv2.pow(fine - coarse, 2), 2), (0, 0), 0.95)


def shares(contrasts: np.ndarray) -> np.ndarray:
    """Each shot's weight (shot, row, column), from its `contrast`."""
    votes = contrasts - contrasts.min(0)
    own = votes.max(0) + TINY
    votes *= votes / own
    plain = 1 / (1 + np.square(own / CLEAR_DETAIL**2))
    for vote in votes:
        vote += plain * sum(share * spread(vote, sigma) for sigma, share in SURROUNDS) + TINY
    most = votes.max(0)
    detailed = (own / most / 0.5).clip(0, 1) * (1 - contrasts.min(0) / (contrasts.max(0) + TINY))
    votes /= most
    np.log(np.maximum(votes, 1e-4, out=votes), out=votes)
    votes *= PLAIN_POWER + (DETAILED_POWER - PLAIN_POWER) * detailed
    np.exp(votes, out=votes)
    return votes / votes.sum(0)


def spread(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of (y, x), made on a smaller copy."""
    side = max(int(sigma // 1.5), 1)
    small = cv2.GaussianBlur(block_means(values, side), (0, 0), sigma / side)
    return cv2.resize(small, None, fx=side, fy=side)[: len(values), : values.shape[1]]


def fuse(pictures: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The mean of float32 pictures (y, x, channel), weighted by `shares`."""
    fused = None
    for picture, weight in zip(pictures, weights, strict=True):
        fused = np.zeros_like(picture) if fused is None else fused
        large = cv2.resize(weight, None, fx=2, fy=2)[: len(picture), : picture.shape[1]]
        cv2.accumulateProduct(picture, cv2.merge([large] * picture.shape[2]), fused)
    assert fused is not None
    return fused


def restored(picture: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A picture (y, x, 3) without the slight blur that is left between shots, `radii` (y, x) in px.

    A disc's variance is a quarter of its radius squared, and an unsharp mask of 1 px takes away
    a little less than its own strength.
    No pixel leaves the range of its neighbours, so edges cannot overshoot.
    """
    strength = np.minimum(0.3 * radii * radii, MOST_RESTORED).astype(np.float32)[..., None]
    sharper = picture + strength * (picture - cv2.GaussianBlur(picture, (0, 0), 1))
    around = np.ones((5, 5), np.uint8)
    return sharper.clip(cv2.erode(picture, around), cv2.dilate(picture, around))
