"""The warp at each focus step, from the dots of one chart that stayed still."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from station_reconstruction.calibration.dots import LEAST_DOTS, spacings
from station_reconstruction.calibration.geometry import Warp, fit_warp
from station_reconstruction.errors import ReconstructionError

_OUTLIER = 4
"""Times the median miss. Dust, a shadow's edge and the picture's border each bias a few dots."""
_LEAST_REACH = 0.6
"""Of half the diagonal. Distortion cannot be told from dots that keep to the middle."""


@dataclass(frozen=True)
class WarpFit:
    warp: Warp
    dots: np.ndarray
    """(dot, xy) at the farthest focus, of the dots that count."""
    misses: np.ndarray
    """(dot, xy) in px: where each was seen, less where the warp puts it."""

    @property
    def residual_px(self) -> float:
        return float(np.sqrt(np.mean(np.sum(self.misses**2, axis=1))))


def fit_breathing(dots: Sequence[np.ndarray], size: tuple[int, int]) -> list[WarpFit]:
    """A fit against the last for each photo's (dot, xy), from near focus to far.

    Dots are alike, so each is followed from one photo to the next.
    """
    farthest = dots[-1]
    reach = np.linalg.norm(farthest - np.divide(size, 2), axis=1).max() / (np.hypot(*size) / 2)
    if reach < _LEAST_REACH:
        raise ReconstructionError(
            "The dots cover only the middle of the picture. Move the chart nearer, or lay "
            "several sheets side by side, until they fill it."
        )
    tolerance_px = np.median(spacings(farthest)) / 3
    fits: list[WarpFit] = []
    for seen in reversed(dots):
        warp = fits[-1].warp if fits else Warp(size)
        for _ in range(3):
            fit = _fit_matching(farthest, seen, warp, tolerance_px)
            warp = fit.warp
        if len(fit.dots) < len(seen) / 2 or fit.residual_px > tolerance_px / 5:
            raise _lost_track()
        fits.append(fit)
    return fits[::-1]


def _fit_matching(
    reference: np.ndarray, seen: np.ndarray, guess: Warp, tolerance_px: float
) -> WarpFit:
    distances, nearest = KDTree(seen).query(guess.move(reference))
    matched = distances <= min(tolerance_px, _OUTLIER * np.median(distances) + 1e-6)
    if matched.sum() < LEAST_DOTS:
        raise _lost_track()
    reference, seen = reference[matched], seen[nearest[matched]]
    warp = fit_warp(reference, seen, guess.size)
    return WarpFit(warp, reference, seen - warp.move(reference))


def _lost_track() -> ReconstructionError:
    return ReconstructionError(
        "The dots cannot be followed from one focus step to the next. Fix the camera and the "
        "chart so that neither moves, and shoot them again."
    )
