"""Distance and blur along the focus drive, from photos of one black disc at several distances."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import least_squares

from station_reconstruction.calibration.blobs import (
    centre_of_symmetry,
    round_blobs,
    shrunk,
    to_full_size,
    to_shrunk,
)
from station_reconstruction.errors import ReconstructionError

LEAST_DISTANCES = 3
_SEARCH_SIDE_PX = 400
_WORKING_RADIUS_PX = 150
_CLEAR_RADII = 2.2
"""The paper is blank out to this many times the disc's radius."""
_MOST_MISFIT = 0.03
"""Of the largest blur."""
_PUPIL_OFFSETS_M = -0.03, 0.25
"""In front of the sensor mark. It is never behind, but for the errors of a tape measure."""
_MOST_DISTANCE_ERROR = 0.007
"""Of the distance: what a tape measure and the disc's size may disagree by."""
_MOST_ALIKE_BLOBS = 4
_MOST_CLUTTER = 0.15
"""Of the paper's brightness: how much it may vary around the disc."""


class Disc(NamedTuple):
    radius_px: float
    blur_px: float
    """The radius of the disc that each point is spread over."""


@dataclass(frozen=True)
class FocusFit:
    dioptres: Polynomial
    """Of the plane in focus, by drive count, counted from the entrance pupil."""
    blur_px_per_dioptre: float
    """Blur radius at f/1."""
    focal_px: float
    pupil_offset_m: float
    blurs_px: np.ndarray
    """(distance, count) as measured. All pixels here are those of the farthest focus."""

    @property
    def pixel_pitch_m(self) -> float:
        """Blur gives the focal length in any unit of distance, so a wrong unit shows here."""
        return 2 * self.blur_px_per_dioptre / self.focal_px**2


def measure_disc(light: np.ndarray) -> Disc:
    """The black disc near the middle of a float32 (y, x) picture in linear light."""
    guess, rough_px = find_disc(light)
    factor = max(int(rough_px / _WORKING_RADIUS_PX), 1)
    picture, rough_px = shrunk(light, factor), rough_px / factor
    smooth = cv2.GaussianBlur(picture, (0, 0), 1 + rough_px / 30)
    centre = centre_of_symmetry(smooth, to_shrunk(guess, factor), _CLEAR_RADII * rough_px)
    distances, profile = _radial_profile(picture, centre, _CLEAR_RADII * rough_px)

    def misfit(unknowns: np.ndarray) -> np.ndarray:
        radius, blur = unknowns
        ink, falloff = _covered(distances, radius, blur), (distances / rough_px) ** 2
        terms = np.stack([np.ones_like(ink), ink, (1 - ink) * falloff], axis=1)
        return terms @ np.linalg.lstsq(terms, profile, rcond=None)[0] - profile

    bounds = (rough_px / 2, 0.05), (2 * rough_px, 1.5 * rough_px)
    radius, blur = least_squares(misfit, (rough_px, rough_px / 4), bounds=bounds).x * factor
    return Disc(float(radius), float(blur))


def find_disc(light: np.ndarray) -> tuple[np.ndarray, float]:
    """The disc's centre (x, y) and its radius, to a few tenths of a pixel where it is sharp."""
    factor = -(-max(light.shape) // _SEARCH_SIDE_PX)
    picture = cv2.GaussianBlur(shrunk(light, factor), (0, 0), 1.0)
    height, width = picture.shape
    middle = picture[height // 6 : -height // 6, width // 4 : -width // 4]
    ink, paper = np.percentile(middle, (0.2, 90))
    blobs = round_blobs(picture < (ink + paper) / 2)
    off_centre = np.hypot(blobs[:, 0] - width / 2, blobs[:, 1] - height / 2)
    central = blobs[(off_centre < height / 3) & (blobs[:, 2] > height / 50)]
    if len(central) and ink < paper / 2:
        # From afar the stars beside the disc are round blobs too, but grey ones.
        x, y, radius = min(central, key=lambda blob: picture[round(blob[1]), round(blob[0])])
        alike = np.sum(abs(blobs[:, 2] / radius - 1) < 0.25)
        apart = np.hypot(np.arange(width) - x, np.arange(height)[:, None] - y) / radius
        around = picture[(apart > _CLEAR_RADII - 0.4) & (apart < _CLEAR_RADII)]
        if alike <= _MOST_ALIKE_BLOBS and around.size and around.std() < _MOST_CLUTTER * paper:
            return to_full_size(np.array([x, y]), factor), float(radius * factor)
    raise ReconstructionError(
        "The focus target's black disc is not in the middle of the picture. Put up the focus "
        "target, and centre it."
    )


def _radial_profile(
    picture: np.ndarray, centre: np.ndarray, reach_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mean distance and brightness of whole rings, in which a slope of the lighting cancels."""
    height, width = picture.shape
    reach_px = min(reach_px, *centre, width - 1 - centre[0], height - 1 - centre[1])
    distances = np.hypot(np.arange(width) - centre[0], np.arange(height)[:, None] - centre[1])
    inside = distances < reach_px
    rings = (2 * distances[inside]).astype(int)
    pixels = np.bincount(rings)
    filled = pixels > 0
    distance, brightness = (
        np.bincount(rings, values[inside])[filled] / pixels[filled]
        for values in (distances, picture)
    )
    return distance, brightness / brightness.max()


def _covered(distances: np.ndarray, radius: float, blur: float) -> np.ndarray:
    """The share of a blur circle that the disc covers, by the distance between their centres."""
    apart = np.clip(distances, abs(radius - blur) + 1e-9, radius + blur)
    area = np.zeros_like(apart)
    for own, other in ((radius, blur), (blur, radius)):
        angle = np.arccos(np.clip((apart**2 + own**2 - other**2) / (2 * apart * own), -1, 1))
        area += own**2 * (angle - np.sin(2 * angle) / 2)
    return area / (np.pi * blur**2)


def fit_focus(
    counts: np.ndarray,
    distances_m: np.ndarray,
    discs: np.ndarray,
    f_number: float,
    disc_radius_m: float,
) -> FocusFit:
    """The thin lens behind `discs`, (distance, count, Disc), with counts from near to far.

    Distances may be measured from any one mark on the camera: how the disc shrinks with distance
    tells where the pupil is. Where the disc is sharp then pins the focus at each distance, and its
    blur carries that on to the counts between.
    """
    if len(np.unique(distances_m)) < LEAST_DISTANCES:
        raise ReconstructionError(
            f"The focus target is needed at {LEAST_DISTANCES} different distances or more."
        )
    radii, blurs = discs[..., 0], discs[..., 1]
    magnifications = (radii / radii[:, -1:]).mean(axis=0)
    smallness = 1 / (radii / magnifications).mean(axis=1)
    if (line := _fit_distances(smallness, distances_m)) is None:
        raise _wrong_distances(_suspects(smallness, distances_m))
    metres_px, offset_m = line
    blurs = blurs / magnifications
    dioptres, blur_per_dioptre = _fit_blurs(counts, 1 / (distances_m - offset_m), blurs)
    focal_px = metres_px / disc_radius_m
    return FocusFit(dioptres, blur_per_dioptre * f_number, focal_px, offset_m, blurs)


def _fit_distances(smallness: np.ndarray, distances_m: np.ndarray) -> tuple[float, float] | None:
    """The line from 1 / radius in px to distance, as slope and offset; None if there is none."""
    if np.ptp(smallness) < 0.02 * smallness.mean():
        return None
    slope, offset_m = np.polyfit(smallness, distances_m, 1)
    error = abs((slope * smallness + offset_m) / distances_m - 1).max()
    least, most = _PUPIL_OFFSETS_M
    plausible = slope > 0 and least <= offset_m <= most and error <= _MOST_DISTANCE_ERROR
    return (float(slope), float(offset_m)) if plausible else None


def _suspects(smallness: np.ndarray, distances_m: np.ndarray) -> str:
    """Each distance without which the others make sense, and what it would be by them."""
    found = []
    for index, given_m in enumerate(distances_m):
        if line := _fit_distances(np.delete(smallness, index), np.delete(distances_m, index)):
            found.append(f"{given_m:g} m looks like {np.polyval(line, smallness[index]):.2f} m")
    return f": {', or '.join(found)}" if found else ""


def _fit_blurs(
    counts: np.ndarray, target_dioptres: np.ndarray, blurs: np.ndarray
) -> tuple[Polynomial, float]:
    domain = counts[0], counts[-1]

    def misfit(unknowns: np.ndarray) -> np.ndarray:
        per_dioptre, least_blur, *curve = unknowns
        defocus = Polynomial(curve, domain)(counts) - target_dioptres[:, None]
        return (np.hypot(per_dioptre * defocus, least_blur) - blurs).ravel()

    spread = np.ptp(target_dioptres)
    start = blurs.max() / spread, blurs.min(), target_dioptres.mean(), -spread / 2, 0, 0
    fit = least_squares(misfit, start, x_scale="jac")
    dioptres = Polynomial(fit.x[2:], domain)
    falls_all_the_way = np.all(dioptres.deriv()(np.linspace(*domain, 100)) < 0)
    if np.sqrt(np.mean(fit.fun**2)) > _MOST_MISFIT * blurs.max() or not falls_all_the_way:
        raise _wrong_distances()
    return dioptres, abs(float(fit.x[0]))


def _wrong_distances(suspects: str = "") -> ReconstructionError:
    return ReconstructionError(
        f"The focus target's size and blur do not agree with the distances given{suspects}. "
        "Measure them again, in metres and all from the sensor mark, and shoot the wrong one again."
    )
