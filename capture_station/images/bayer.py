"""Colour from a Bayer mosaic.

A pattern names the colours of the top left 2x2 pixels, row by row: RGGB, GRBG, GBRG or BGGR.
"""

import cv2
import numpy as np

PATTERNS = ("RGGB", "GRBG", "GBRG", "BGGR")

_CELL = ((0, 0), (0, 1), (1, 0), (1, 1))


def _mirrored(quarter: list[list[float]]) -> np.ndarray:
    """A 5x5 filter from its top left 3x3, given in eighths."""
    return np.pad(np.array(quarter, np.float32) / 8, (0, 2), mode="reflect")


# Malvar, He and Cutler (2004): bilinear, corrected by the curvature of the colour at hand.
_GREEN = _mirrored([[0, 0, -1], [0, 0, 2], [-1, 2, 4]])
_FROM_ROW = _mirrored([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]])
_FROM_COLUMN = np.ascontiguousarray(_FROM_ROW.T)
_FROM_CORNERS = _mirrored([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]])


def demosaic(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """A (y, x) mosaic of any type as float32 (y, x, RGB) on the same scale.

    This is linear and clips nothing, so a sum of views stays a sum of views.
    """
    mosaic = np.ascontiguousarray(mosaic, np.float32)
    red_y, red_x = _red_site(pattern)
    red, beside_red, beside_blue, blue = (np.s_[red_y ^ y :: 2, red_x ^ x :: 2] for y, x in _CELL)
    r, b = cv2.filter2D(mosaic, -1, _FROM_ROW), cv2.filter2D(mosaic, -1, _FROM_COLUMN)
    r[beside_blue], b[beside_blue] = b[beside_blue], r[beside_blue].copy()
    across = cv2.filter2D(mosaic, -1, _FROM_CORNERS)
    r[red], r[blue] = mosaic[red], across[blue]
    b[red], b[blue] = across[red], mosaic[blue]
    g = cv2.filter2D(mosaic, -1, _GREEN, dst=across)
    g[beside_red], g[beside_blue] = mosaic[beside_red], mosaic[beside_blue]
    return cv2.merge([r, g, b])


def bin_cells(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """Each 2x2 cell as one float32 RGB pixel: quick, and half the size, rounded up."""
    height, width = mosaic.shape
    mosaic = np.pad(mosaic, ((0, height % 2), (0, width % 2)), mode="reflect")
    red_y, red_x = _red_site(pattern)
    red, green, other_green, blue = (
        mosaic[red_y ^ y :: 2, red_x ^ x :: 2].astype(np.float32) for y, x in _CELL
    )
    return cv2.merge([red, (green + other_green) / 2, blue])


def _red_site(pattern: str) -> tuple[int, int]:
    return _CELL[PATTERNS.index(pattern.upper())]
