"""Colour from a frame's Bayer mosaic, by a small network, which `training/lightfield` makes.

It keeps what was measured, noise included, and leaves denoising to the Wiener filter.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np

from station_reconstruction.networks import load_network

INPUTS_VERSION = 1
"""RGGB cells as (place in the cell, y, x), linear, with white at 1."""
_RIM_PX = 8
_BAND_CELLS = 16_000
"""The network's layers for a band of so many cells stay in the cache."""


def cells_of(mosaic: np.ndarray, pattern: str, rim: int = 0) -> np.ndarray:
    """A mosaic (y, x) as RGGB cells (4, y, x), mirrored outwards by an even `rim` or 1 px more."""
    top, left = divmod(pattern.index("R"), 2)
    bottom, right = (top + mosaic.shape[0]) % 2, (left + mosaic.shape[1]) % 2
    sides = (rim + side for side in (top, bottom, left, right))
    whole = cv2.copyMakeBorder(mosaic, *sides, cv2.BORDER_REFLECT_101)  # type: ignore[call-overload]
    return np.array([whole[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def demosaiced(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """A float32 mosaic (y, x), with white at 1, as (RGB, y, x)."""
    cells, rim = cells_of(mosaic, pattern, _RIM_PX), _RIM_PX // 2
    _, rows, columns = cells.shape
    planes, step = np.empty((3, rows, 2, columns, 2), np.float32), max(_BAND_CELLS // columns, 32)
    for first in range(rim, rows - rim, step):
        band = np.ascontiguousarray(cells[None, :, first - rim : first + step + rim])
        [answer] = load_demosaicer().run(None, {"cells": band})
        answer = answer.reshape(3, 2, 2, -1, columns)[..., rim:-rim, :]
        for y, x in np.ndindex(2, 2):
            planes[:, first : first + answer.shape[3], y, :, x] = answer[:, y, x]
    top, left = (_RIM_PX + at for at in divmod(pattern.index("R"), 2))
    whole = planes.reshape(3, 2 * rows, 2 * columns)
    return whole[:, top : top + mosaic.shape[0], left : left + mosaic.shape[1]]


@cache
def load_demosaicer() -> Any:
    return load_network(__package__, "demosaic.onnx", threads=1)
