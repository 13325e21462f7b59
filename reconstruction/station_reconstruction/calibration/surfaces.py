"""Smooth maps over a picture, as Chebyshev coefficients (y, x) with its edges at -1 and 1."""

import cv2
import numpy as np
from numpy.polynomial.chebyshev import chebvander

from station_reconstruction.common import Region

_BLOCKS = (24, 96)
_BLOCK_PX = 12


def _basis(pixels: int, terms: int) -> np.ndarray:
    """(pixel, term) at the pixels' centres."""
    return chebvander((2 * np.arange(pixels) + 1) / pixels - 1, terms - 1)


def coarse(picture: np.ndarray) -> np.ndarray:
    """A float32 (y, x) picture shrunk to all that a surface can follow."""
    size = [min(side, int(np.clip(side // _BLOCK_PX, *_BLOCKS))) for side in picture.shape[::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def fit_surface(values: np.ndarray, degree: int) -> np.ndarray:
    """The least-squares surface through (y, x) values that tile the picture."""
    down, across = (np.linalg.pinv(_basis(side, degree + 1)) for side in values.shape)
    return down @ values @ across.T


def draw_surface(
    surface: np.ndarray, shape: tuple[int, ...], region: Region | None = None
) -> np.ndarray:
    """float32 (y, x) over a picture of this (height, width), or over a region of it."""
    rows, columns = (region or Region(0, 0, shape[1], shape[0])).slices
    down = _basis(shape[0], surface.shape[0])[rows]
    across = _basis(shape[1], surface.shape[1])[columns]
    return (down @ surface).astype(np.float32) @ across.T.astype(np.float32)
