"""Small conversions of pictures in memory, all (y, x, channel) or (y, x)."""

from functools import cache

import cv2
import numpy as np

from station_reconstruction.common import Transfer, to_linear


def as_float(pixels: np.ndarray) -> np.ndarray:
    """Any pixels as float32 with white at 1."""
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32, copy=False)
    return np.divide(pixels, np.float32(np.iinfo(pixels.dtype).max), dtype=np.float32)


def as_integers(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Any pixels rounded and clipped to 8 or 16 bits. Floats have white at 1."""
    dtype, depth = {8: (np.uint8, cv2.CV_8U), 16: (np.uint16, cv2.CV_16U)}[bits]
    if pixels.dtype == dtype:
        return pixels
    rows = as_float(pixels).reshape(len(pixels), -1)
    white = 2**bits - 1
    return cv2.addWeighted(rows, white, rows, 0, 0, dtype=depth).reshape(pixels.shape)


def linear_light(pixels: np.ndarray, transfer: Transfer) -> np.ndarray:
    """Any pixels on that curve as float32 linear light, white at 1."""
    if transfer == "linear":
        return as_float(pixels)
    if pixels.dtype.kind == "f":
        return to_linear(pixels)
    table = _light_table(pixels.dtype)
    return cv2.LUT(pixels, table).reshape(pixels.shape) if len(table) == 256 else table.take(pixels)


@cache
def _light_table(dtype: np.dtype) -> np.ndarray:
    return to_linear(as_float(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)))


def counts_to_light(counts: np.ndarray, black: float, white: float) -> np.ndarray:
    """A sensor's counts as float32 light: 0 at black and 1 at white, unclipped."""
    light = np.subtract(counts, black, dtype=np.float32)
    light /= white - black
    return light


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of a picture in sensor orientation, turned as its EXIF orientation (1 to 8) says."""
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
