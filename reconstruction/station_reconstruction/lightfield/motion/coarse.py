"""Wide parallax, from coarse to fine.

Past about 2 px per view, the outer views of a patch show different things. At half the size they
overlap again, so the lower frequencies are taken from a second reconstruction at that size.
"""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.flow.trajectories import follow
from station_reconstruction.lightfield.motion.refine.network import refine, refinements
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.wiener.spectra import HOP
from station_reconstruction.lightfield.motion.window import HALF_BAND, halved, halved_window

HALVED_NOISE = float(HALF_BAND @ HALF_BAND) ** 2
"""The share of the noise's variance that is left at half the size."""
_WIDE = 2.8
"""In px per view."""
_AGREEING_PATCHES, _REACH_PATCHES = 3, 11
"""Sides of squares. Most patches of the first have to be wide, and then the second is redone."""
_CONTEXT_PX, _SLIDING = 16, 0.1
_SMALLEST_PX = 48


class CoarseViews(NamedTuple):
    box: tuple[slice, slice]
    """Rows and columns at full size, from an even corner."""
    views: np.ndarray
    """(view, channel, y, x) of that box, at half size."""
    share: np.ndarray
    """(y, x) at half size: how far they stand in for the lower frequencies."""


def coarse_views(estimate: LinearEstimate, halvings: int = 0) -> CoarseViews | None:
    """For a whole estimate, if it has met wide parallax. It is at that many `halvings` itself.

    Outlines that move gain from a quarter of the size as well, where less of each patch is outline.
    """
    window, motion, (_, height, width) = estimate.window, estimate.motion, estimate.window.shape
    again = halvings == 1 and motion.sliding.max() > _SLIDING
    wide = np.uint8(estimate.patch_parallax >= (_WIDE / 2 if again else _WIDE))
    if (
        not (wide := cv2.medianBlur(wide, _AGREEING_PATCHES)).any()
        or min(height, width) < _SMALLEST_PX
    ):
        return None
    near = cv2.dilate(wide, np.ones((_REACH_PATCHES, _REACH_PATCHES), np.uint8))
    share = estimate.by_pixel(cv2.blur(np.float32(near), (3, 3)))
    left, top, across, down = cv2.boundingRect(near)
    box = tuple(
        slice(max(HOP * first - _CONTEXT_PX, 0), HOP * (first + count) + _CONTEXT_PX)
        for first, count in ((top, down), (left, across))
    )
    small = halved_window(window, box)
    noise = estimate.noise.scaled(HALVED_NOISE)
    blocks = (slice(span.start // 2, (span.stop + 1) // 2, 2) for span in box)
    guess = motion.trajectories[tuple(blocks)] / 2 if halvings else None  # too small to search
    coarse = LinearEstimate(small, follow(small, noise, guess, wide=True), noise)
    list(coarse.fill())
    coarser = coarse_views(coarse, halvings + 1)
    refine(coarse.views, refinements(coarse))
    if coarser:
        merge(coarse.views, coarser)
    return CoarseViews((box[0], box[1]), coarse.views, share[box][::2, ::2])


def merge(views: np.ndarray, coarse: CoarseViews) -> None:
    """In place, into views (view, channel, y, x)."""
    for fine, small in zip(views[..., coarse.box[0], coarse.box[1]], coarse.views, strict=True):
        spread = np.zeros(fine.shape[1:], np.float32)
        for plane, change in zip(fine, (small - halved(fine)) * coarse.share, strict=True):
            spread[::2, ::2] = change
            plane += cv2.sepFilter2D(spread, -1, 2 * HALF_BAND, 2 * HALF_BAND)
