"""Frequency bands of a picture, and the power that scenes and noise put into them."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from station_reconstruction.stack.defocus.lens import FREQUENCIES

SIGMAS = (0.55, 1.0, 2.0, 4.0)
"""The bands are the differences between Gaussian blurs of these widths in px, and what is left."""

BANDS = len(SIGMAS) + 1

SCENE_POWER = (FREQUENCIES**2 + 0.01**2) ** -1.1
"""The usual spectrum of a photograph. Noise levels are stated on this scale."""


def to_working(encoded: np.ndarray) -> np.ndarray:
    """sRGB values on the curve that estimates are made on, about half way to linear light.

    Blur acts on linear light, but there the errors of a highlight swamp the shadows beside it, and
    few cameras follow sRGB exactly.
    """
    lifted = np.maximum(encoded + 0.055, 0)
    return lifted * np.sqrt(lifted)


def from_working(working: np.ndarray) -> np.ndarray:
    """The inverse of `to_working`."""
    return working.clip(1e-3) ** (2 / 3) - 0.055


def taps(sigma: float) -> np.ndarray:
    """A normalised Gaussian kernel along one axis."""
    return cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma).ravel()


def split(picture: np.ndarray) -> list[np.ndarray]:
    """Bands that add up to the float32 picture (y, x[, channel]), finest first."""
    blurs = [picture, *(_blurred(picture, sigma) for sigma in SIGMAS)]
    return [*(finer - coarser for finer, coarser in pairwise(blurs)), blurs[-1]]


def single(picture: np.ndarray, band: int) -> np.ndarray:
    """One of the inner bands of `split`."""
    return _blurred(picture, SIGMAS[band - 1]) - _blurred(picture, SIGMAS[band])


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.sepFilter2D(picture, -1, taps(sigma), taps(sigma))


@cache
def overlaps() -> np.ndarray:
    """(band, band, frequency): what white noise on each ring of the spectrum adds to covariance."""
    angles = np.pi / 4 * (np.arange(16) + 0.5) / 16
    along = FREQUENCIES[:, None] * np.array([np.cos(angles), np.sin(angles)])[:, None]
    kept = [np.ones(along.shape[1:])]
    for kernel in map(taps, SIGMAS):
        offsets = np.arange(len(kernel)) - len(kernel) // 2
        kept.append((np.cos(2 * np.pi * along[..., None] * offsets) @ kernel).prod(0))
    response = -np.diff([*kept, 0 * kept[0]], axis=0)
    area = 2 * np.pi * FREQUENCIES * np.gradient(FREQUENCIES)
    sampled = along[0] <= 0.5
    return np.einsum("afn,bfn,fn,f->abf", response, response, sampled, area) / len(angles)
