"""What a light-field rig's cells really do.

Each fit takes pictures with one cell or strip switched, less the picture with none switched. That
leaves the light of that part alone, negative where the polarity is inverted.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from station_reconstruction.calibration.blobs import centre_of_symmetry
from station_reconstruction.calibration.defocus import find_disc, measure_disc
from station_reconstruction.calibration.surfaces import coarse, draw_surface, fit_surface
from station_reconstruction.errors import ReconstructionError

_VIGNETTING_DEGREE = 4
_MOST_LEAKAGE = 0.8
_LEAST_TRANSMISSION = 0.1
_LEAST_AGREEMENT = 0.8
_LEAST_PARALLAX_PX = 0.05


@dataclass(frozen=True)
class Cells:
    inverted: bool
    leakage: float
    transmission: np.ndarray
    """(row, column), with mean 1."""
    vignetting: np.ndarray
    """(row, column) of surfaces with mean 1: each cell's picture over the mean cell's."""


def fit_cells(none: np.ndarray, every: np.ndarray, alone: np.ndarray) -> Cells:
    """From a white card: (y, x) with no cell and every cell switched, and (row, column, y, x)."""
    inverted = bool(none.mean() > every.mean())
    closed, opened = sorted((float(none.mean()), float(every.mean())))
    if closed >= _MOST_LEAKAGE * opened:
        raise ReconstructionError(
            "Opening the cells hardly changes the picture. Check the polarisers with "
            "`station check`, and that the aperture's centre in station.toml is in the light."
        )
    grid = alone.shape[:2]
    views = np.array([coarse(alone[cell] - none) for cell in np.ndindex(grid)])
    ratios = views / views.mean(axis=0)
    transmission = ratios.mean(axis=(1, 2))
    if transmission.min() < _LEAST_TRANSMISSION:
        row, column = np.unravel_index(transmission.argmin(), grid)
        raise ReconstructionError(
            f"The cell in row {row}, column {column} passes almost no light. Open the lens, or "
            "in station.toml centre the aperture or make cell_px smaller."
        )
    surfaces = np.array([fit_surface(r / r.mean(), _VIGNETTING_DEGREE) for r in ratios])
    return Cells(
        inverted,
        max(closed / opened, 0),
        transmission.reshape(grid),
        surfaces.reshape(*grid, *surfaces.shape[1:]),
    )


def fit_pupil(strips: np.ndarray, side_px: int) -> tuple[float, float, np.ndarray]:
    """The pupil's centre and diameter in px along one side of the panel, and each strip's share.

    `strips` is the brightness that each of equal strips across that side adds.
    """
    shares = strips / strips.sum()
    width = side_px / len(strips)
    middles = (np.arange(len(strips)) + 0.5) * width
    # Far from the pupil, noise would weigh heavily on its spread.
    weights = np.where(shares > shares.max() / 50, shares, 0)
    centre = np.average(middles, weights=weights)
    variance = np.average((middles - centre) ** 2, weights=weights) - width**2 / 12
    return float(centre), float(4 * np.sqrt(max(variance, 0))), shares


def measure_parallax(none: np.ndarray, alone: np.ndarray, cells: Cells) -> tuple[np.ndarray, float]:
    """How far each cell's picture of the focus target lies from their mean, and the disc's radius.

    The first is (row, column, xy). Both are in px.
    """
    grid, views = alone.shape[:2], []
    for cell in np.ndindex(grid):
        view = (alone[cell] - none) / draw_surface(cells.vignetting[cell], none.shape)
        views.append(view / view.mean())
    radius_px = measure_disc(views[len(views) // 2]).radius_px
    smooth = (cv2.GaussianBlur(view, (0, 0), 1) for view in views)
    centres = np.array([centre_of_symmetry(v, find_disc(v)[0], 1.6 * radius_px) for v in smooth])
    return (centres - centres.mean(axis=0)).reshape(*grid, 2), radius_px


def disparity_of(parallax: np.ndarray) -> float:
    """In px per view, of parallax that is arranged as views, (row, column, xy)."""
    viewpoints = _viewpoints(parallax)
    return float(np.sum(parallax * viewpoints) / np.sum(viewpoints**2))


def _viewpoints(views: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(views.shape[:2])
    return np.stack([columns - columns.mean(), rows - rows.mean()], axis=-1)


def fit_orientation(parallax: np.ndarray) -> tuple[bool, int]:
    """Whether to mirror a code, and how often to turn it anticlockwise, to give views.

    `parallax` is a near target's less a far one's, (row, column, xy). In views that moves left as
    the column grows, and up as the row grows.
    """

    def agreement(orientation: tuple[bool, int]) -> float:
        mirrored, quarter_turns = orientation
        views = np.rot90(np.fliplr(parallax) if mirrored else parallax, quarter_turns)
        wanted = -_viewpoints(views)
        return float(np.sum(views * wanted) / np.linalg.norm(wanted))

    best = max(product((False, True), range(4)), key=agreement)
    size = float(np.linalg.norm(parallax))
    least_size = _LEAST_PARALLAX_PX * np.sqrt(parallax.size)
    if size < least_size or agreement(best) < _LEAST_AGREEMENT * size:
        raise ReconstructionError(
            "The target shows no clear parallax. Hold it still and lit, and move it farther "
            "between its two places."
        )
    return best
