"""What a light-field rig's cells really do.

Each fit takes pictures with one cell or strip switched, less the picture with none switched. That
leaves the light of that part alone, negative where the polarity is inverted.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from station_reconstruction.calibration.surfaces import block_means, draw_surface, fit_surface
from station_reconstruction.errors import ReconstructionError

_VIGNETTING_DEGREE = 4
_MOST_LEAKAGE = 0.8
_LEAST_TRANSMISSION = 0.1
_LEAST_AGREEMENT = 0.8
_LEAST_PARALLAX_PX = 0.05
_PARALLAX_SIGMA_PX = 2.0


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
    views = np.array([block_means(alone[cell] - none) for cell in np.ndindex(grid)])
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


def measure_parallax(none: np.ndarray, alone: np.ndarray, cells: Cells) -> np.ndarray:
    """(row, column, xy): how far each cell's picture of a target lies from the mean one, in px.

    It is a single gradient step, so a large shift is measured only roughly.
    """
    grid = alone.shape[:2]
    views = []
    for cell in np.ndindex(grid):
        view = (alone[cell] - none) / draw_surface(cells.vignetting[cell], none.shape)
        views.append(cv2.GaussianBlur(view / view.mean(), (0, 0), _PARALLAX_SIGMA_PX))
    mean = np.mean(views, axis=0)
    slope_y, slope_x = np.gradient(mean)
    solve = np.linalg.pinv(np.stack([-slope_x, -slope_y, mean], axis=-1).reshape(-1, 3))
    return np.reshape([(solve @ (view - mean).ravel())[:2] for view in views], (*grid, 2))


def fit_orientation(parallax: np.ndarray) -> tuple[bool, int]:
    """Whether to mirror a code, and how often to turn it anticlockwise, to give views.

    `parallax` is a near target's, (row, column, xy). In views it moves left as the column grows,
    and up as the row grows.
    """

    def agreement(orientation: tuple[bool, int]) -> float:
        mirrored, quarter_turns = orientation
        views = np.rot90(np.fliplr(parallax) if mirrored else parallax, quarter_turns)
        rows, columns = np.indices(views.shape[:2])
        wanted = -np.stack([columns - columns.mean(), rows - rows.mean()], axis=-1)
        return float(np.sum(views * wanted) / np.linalg.norm(wanted))

    best = max(product((False, True), range(4)), key=agreement)
    size = float(np.linalg.norm(parallax))
    least_size = _LEAST_PARALLAX_PX * np.sqrt(parallax.size)
    if size < least_size or agreement(best) < _LEAST_AGREEMENT * size:
        raise ReconstructionError(
            "The target shows no clear parallax. Hold it still, lit, and well in front of the "
            "plane that the lens is focused on."
        )
    return best
