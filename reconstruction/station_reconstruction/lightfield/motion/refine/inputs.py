"""What the network is shown of an estimate.

It works on one colour at each pixel, that in which the picture around it has most contrast, since
that is where the errors are. So it serves mono and colour alike.
"""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.flow.compensation import sample
from station_reconstruction.lightfield.motion.flow.trajectories import velocity
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.wiener.spectra import slope_products

INPUTS_VERSION = 2
"""Raise it whenever `NetworkInputs` changes its meaning, and train the network again."""
GRID = 5, 5
NEAR = np.arange(-4, 5)
"""The times of the frames that the estimate is held against."""
RUNS = [NEAR == 0, abs(NEAR) <= 1, NEAR <= 0, NEAR >= 0, np.isfinite(NEAR)]
"""Sets of those frames that may all show the same surface."""
_BASIS, _SPREAD = waves(GRID)
_ESTIMATE_ERRORS = _BASIS * (_SPREAD / _SPREAD[1]).clip(0, 1) ** 1.5 @ _BASIS.T
"""Their covariance between views."""
_DOUBT = 0.01
_COARSEST_PX = 8
"""The step of the network's coarsest level."""


class NetworkInputs(NamedTuple):
    """float32 (picture, y, x), but for `codes`."""

    parallax: np.ndarray
    """Each view less the mean of all."""
    residuals: np.ndarray
    """Each `NEAR` frame, motion removed, less what the estimate makes of it. 0 if there is none."""
    detail: np.ndarray
    """The mean view, less its surroundings."""
    velocity: np.ndarray
    """To the right and down, in px per frame."""
    features: np.ndarray
    """The change (0..1), frames counted, expected error, noise, brightness, sliding, exposure."""
    codes: np.ndarray
    """(frame, view) of the `NEAR` frames. 0 if there is none."""


def network_inputs(
    estimate: LinearEstimate, corner: tuple[int, int], size: tuple[int, int]
) -> tuple[NetworkInputs, np.ndarray]:
    """Of a rectangle of the estimate, made up to a fit size, with the colour (channel, y, x)."""
    window, motion, channels = estimate.window, estimate.motion, estimate.views.shape[1]
    size = -(-size[0] // _COARSEST_PX) * _COARSEST_PX, -(-size[1] // LANES) * LANES
    mean = np.zeros((channels, *size), np.float32)
    _average(estimate.views, *corner, mean)
    colour, strong = _contrasting_colour(mean), np.zeros((len(estimate.views), *size), np.float32)
    _project(estimate.views, *corner, mean, colour, strong)
    near = np.union1d(0, np.flatnonzero(np.isin(window.times, NEAR)))
    samples = aligned(size[0], channels, len(near), size[1])
    sample(window, motion, near, corner, samples)
    taken = window.times[near] == NEAR[:, None]
    codes = (taken @ window.codes[near].reshape(len(near), -1)).astype(np.float32)
    seen = np.zeros((len(near), *size), np.float32)
    _project(samples.transpose(2, 1, 0, 3), 0, 0, mean, colour, seen)
    residuals = np.tensordot(np.float32(taken), seen, 1) - np.tensordot(codes, strong, 1)
    detail = np.einsum("cyx,cyx->yx", colour, [m - cv2.GaussianBlur(m, (0, 0), 3) for m in mean])

    blocks = np.ix_(*motion.blocks(corner, size))
    speeds = np.array(
        [cv2.resize(each, size[::-1]) for each in velocity(motion.trajectories[blocks])]
    )
    changing, counted, error, sliding = (_cut(each, corner, size) for each in estimate.maps[:4])
    brightness = mean.mean(0)
    noise = np.sqrt(estimate.noise.variance(brightness))
    exposure = np.full(size, window.exposure_share)
    features = np.array([changing, counted, error, noise, brightness, sliding, exposure], "f")
    return NetworkInputs(strong, residuals, detail[None], speeds, features, codes), colour


def corrections(codes: np.ndarray) -> np.ndarray:
    """From the residuals in each of `RUNS` to the likeliest errors, as (..., view, residual).

    `codes` is (..., frame, view), and the runs' residuals follow one another.
    """
    found = []
    for run in RUNS:
        with_views = codes[..., run, :] @ _ESTIMATE_ERRORS
        among = with_views @ codes[..., run, :].swapaxes(-1, -2) + _DOUBT * np.eye(run.sum())
        found.append(np.linalg.solve(among, with_views).swapaxes(-1, -2))
    return np.concatenate(found, -1, dtype=np.float32)


def _cut(picture: np.ndarray, corner: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    part = picture[corner[0] :, corner[1] :][: size[0], : size[1]]
    return np.pad(part, [(0, size[0] - part.shape[0]), (0, size[1] - part.shape[1])], "edge")


def _contrasting_colour(picture: np.ndarray) -> np.ndarray:
    """Unit vectors (channel, y, x): two steps from grey toward the principal axis of the slopes."""
    if len(picture) == 1:
        return np.ones_like(picture)
    products = slope_products(picture)
    for a, b in zip(*np.triu_indices(3), strict=True):
        products[a, b] = products[b, a] = cv2.GaussianBlur(products[a, b], (0, 0), 2) + 1e-3
    colour = np.einsum("abyx,byx->ayx", products, products.sum(1))
    return colour / np.sqrt((colour**2).sum(0) + 1e-30)


@kernel
def _average(views: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    channels, height, width = out.shape
    for c in range(channels):
        for y in range(height):
            for view in views:
                line = view[c, min(top + y, view.shape[1] - 1), left:]
                for x in range(min(width, len(line))):
                    out[c, y, x] += line[x] * np.float32(1 / len(views))
            out[c, y, len(line) :] = out[c, y, min(width, len(line)) - 1]


@kernel
def _project(
    pictures: np.ndarray, top: int, left: int, mean: np.ndarray, colour: np.ndarray, out: np.ndarray
) -> None:
    """How far each of (picture, channel, y, x) lies from the mean along the colour. 0 beyond it."""
    height = min(out.shape[1], pictures.shape[2] - top)
    width = min(out.shape[2], pictures.shape[3] - left)
    for y in range(height):
        for n in range(len(out)):
            for c in range(len(colour)):
                line = pictures[n, c, top + y, left:]
                for x in range(width):
                    out[n, y, x] += colour[c, y, x] * (line[x] - mean[c, y, x])
