"""From evidence to a depth map: each block's votes are pooled with those of blocks like it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from station_reconstruction.stack.defocus import estimates, evidence
from station_reconstruction.stack.defocus.shots import shrink_by

BAND_SHARES = np.array([1, 0.6, 0.2, 0.06], np.float32)
"""Coarse bands count for less, since they smear depth across edges."""

MOST_EVIDENCE = 3
NEARBY, FARTHER = 5, 17
FARTHER_SHARE = 0.1
SAME_COLOUR = 0.02
TEXTURE = 0.3, 1.2
"""Evidence between these takes confidence from none to full."""


@dataclass(frozen=True)
class DepthMap:
    """Depth as a position in 0..1 and its confidence, both (y, x), at the overview's padded size.

    `hints` (4, y / 2, x / 2) tell the network how well the lens model fits.
    """

    position: np.ndarray
    confidence: np.ndarray
    hints: np.ndarray

    @cached_property
    def extremes(self) -> np.ndarray:
        """([own, nearest around, farthest around], y, x)."""
        own, window = self.position, np.ones((estimates.SURROUND,) * 2, np.uint8)
        return np.array([own, cv2.erode(own, window), cv2.dilate(own, window)])

    @cached_property
    def rows(self) -> np.ndarray:
        """(y, x, estimate): each pixel's rows in a table of weights."""
        return np.stack(estimates.local_rows(*self.extremes), -1).astype(np.intp)


def lay_out(votes: np.ndarray, power: np.ndarray, guide: np.ndarray) -> DepthMap:
    """From `evidence.weigh` in blocks of 2 px, and a roughly sharp picture (y, x, 3)."""
    best = votes.max(-1)
    against = np.maximum(votes - best[..., None], -MOST_EVIDENCE)
    summed = np.tensordot(BAND_SHARES, against, 1)
    colours = np.sqrt(shrink_by(guide, 2).clip(0))
    nearby = _guided(summed, colours, NEARBY)
    pooled = nearby + FARTHER_SHARE * _guided(summed, colours, FARTHER)
    position = cv2.medianBlur(_peak(cv2.resize(pooled, None, fx=2, fy=2)), 5)
    contrast = nearby.max(-1) - nearby.mean(-1)
    confidence = cv2.resize(np.interp(contrast, TEXTURE, (0, 1)), None, fx=2, fy=2)
    hints = [best[:2].mean(0) / 2, best[2:].mean(0) / 2, contrast / 2, np.log(power[0]) / 3 + 4]
    return DepthMap(position, confidence.astype(np.float16), np.array(hints, np.float16))


def _guided(votes: np.ndarray, colours: np.ndarray, side: int) -> np.ndarray:
    """He, Sun and Tang's guided filter of (y, x, depth): in each window, a linear fit to colour."""

    def mean(values: np.ndarray) -> np.ndarray:
        return np.stack([cv2.blur(values[:, :, term], (side, side)) for term in range(4)], 2)

    terms = np.dstack([colours - 0.5, np.ones_like(colours[..., 0])])[..., None]
    damping = np.diag(np.array([SAME_COLOUR**2] * 3 + [0], np.float32))
    among = mean(terms * terms.swapaxes(2, 3)) + damping
    fits = np.linalg.inv(among) @ mean(terms * votes[:, :, None])
    return (terms.swapaxes(2, 3) @ mean(fits))[:, :, 0]


def _peak(votes: np.ndarray) -> np.ndarray:
    """The position of the top of a parabola through each pixel's best three depths."""
    best = votes.argmax(-1).clip(1, evidence.DEPTHS - 2)[..., None]
    before, at, after = (np.take_along_axis(votes, best + k, -1) for k in (-1, 0, 1))
    offset = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-6)
    return ((best + offset.clip(-1, 1))[..., 0] / (evidence.DEPTHS - 1)).astype(np.float32)
