"""The dark frame, vignetting by aperture, and brightness by focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from station_reconstruction.calibration.surfaces import coarse, draw_surface, fit_surface
from station_reconstruction.errors import ReconstructionError

MOST_HOT_PIXELS = 20_000
_DARK_DEGREE = 4
_VIGNETTING_DEGREE = 8
_DRIFT_SIGMAS = 3
_HOT_SIGMAS = 8
_LEAST_HOT = 0.002
_BRIGHTEST_DARK = 0.02
_MOST_RESIDUAL = 0.02
_BLANK_SIDE_PX = 200
_MOST_PATTERN = 0.04
"""RMS, of a blank card's brightness. Paper's grain and dust stay far below it."""


def fit_dark(short: np.ndarray, long: np.ndarray, exposures_s: tuple[float, float]) -> np.ndarray:
    """Surfaces (offset and current per second, channel, y, x) from two capped (y, x, channel)."""
    if long.mean() > _BRIGHTEST_DARK:
        raise ReconstructionError(
            "The dark frames are not dark. Cap the lens and cover the viewfinder."
        )
    at_short, at_long = (
        np.array([fit_surface(coarse(plane), _DARK_DEGREE) for plane in cv2.split(photo)])
        for photo in (short, long)
    )
    current = (at_long - at_short) / (exposures_s[1] - exposures_s[0])
    return np.array([at_short - exposures_s[0] * current, current])


def find_hot_pixels(darks: Sequence[np.ndarray]) -> np.ndarray:
    """(pixel, x y excess) of what stands out in each of several capped (y, x, channel) photos."""
    steady = np.min([dark.max(axis=2) for dark in darks], axis=0)
    excess = steady - cv2.resize(cv2.medianBlur(coarse(steady), 5), steady.shape[::-1])
    usual, high = np.percentile(excess[::3, ::3], (50, 84))
    y, x = np.nonzero(excess > max(_HOT_SIGMAS * (high - usual), _LEAST_HOT))
    hottest = np.argsort(-excess[y, x])[:MOST_HOT_PIXELS]
    return np.column_stack([x, y, excess[y, x]])[hottest]


def central_level(light: np.ndarray) -> float:
    """A (y, x) picture's brightness about its centre, so softly bounded that blur leaves it be."""
    down, across = (cv2.getGaussianKernel(side, min(light.shape) / 8) for side in light.shape)
    return float(down.ravel() @ (light @ across.ravel().astype(np.float32)))


def fit_drift(dioptres: np.ndarray, levels: Sequence[float]) -> float:
    """Stops of brightness per dioptre, or 0 where the shots' own scatter could account for it."""
    (slope, _), covariance = np.polyfit(dioptres, np.log2(levels), 1, cov=True)
    return float(slope) if slope**2 > _DRIFT_SIGMAS**2 * covariance[0, 0] else 0.0


def require_blank(light: np.ndarray) -> None:
    """Refuse a float32 (y, x) picture in which there is more than smooth shading."""
    scale = min(_BLANK_SIDE_PX / max(light.shape), 1)
    small = cv2.resize(light, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pattern = small - draw_surface(fit_surface(small, _VIGNETTING_DEGREE), small.shape)
    if pattern.std() > _MOST_PATTERN * small.mean():
        raise ReconstructionError(
            "The picture is not blank: it shows a scene or another chart. Fill it with the blank "
            "part of the white card."
        )


def fit_vignetting(card: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, float]:
    """The ratio of two (y, x) pictures of one card, as a surface that is 1 at the centre.

    The card's own lighting cancels. Also gives the RMS of what the surface leaves unexplained.
    """
    if min(card.min(), reference.min()) < 0.05 * reference.max():
        raise ReconstructionError("Part of the picture is dark. Fill it with the lit white card.")
    ratio = card / reference
    surface = fit_surface(ratio, _VIGNETTING_DEGREE)
    residual = float(np.sqrt(np.mean((ratio / draw_surface(surface, ratio.shape) - 1) ** 2)))
    if residual > _MOST_RESIDUAL:
        raise ReconstructionError(
            "The white card shows edges or marks, or its light changed. Fill the picture with "
            "its blank part, under a steady lamp."
        )
    return surface / draw_surface(surface, (1, 1)).item(), residual
