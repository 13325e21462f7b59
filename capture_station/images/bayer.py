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

_ONE_SIDE = [0.09, 0.35, 0.56, 0, 0]
_CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4
_LIGHT_BLOCK_PX = 8
_TOE = 0.02
"""Added to the light before taking roots, so that noise around black is not blown up."""
_BAND_ROWS, _MARGIN = 96, 8
"""Bands stay in the processor's cache. Both are even, so that each starts on the same colour."""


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


def demosaic_along_edges(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """A float32 (y, x) mosaic of light, white at 1, as float32 (y, x, RGB) without zippers.

    This follows Pekkucuksen and Altunbasak (2010): the difference between green and the other
    colours is smooth within an object, so it is taken from the sides on which it changes least.
    """
    height, margin = len(mosaic), _MARGIN
    light = np.empty((*mosaic.shape, 3), np.float32)
    for top in range(0, height, _BAND_ROWS):
        start, stop = max(top - margin, 0), top + _BAND_ROWS
        # Differences of roots are nearly ratios, which hold across shadows as well.
        roots = cv2.sqrt(cv2.max(mosaic[start : stop + margin] + np.float32(_TOE), 0))
        band = _demosaiced_band(roots, *_red_site(pattern))[top - start : stop - start]
        np.multiply(band, abs(band), out=light[top:stop])
        light[top:stop] -= np.float32(_TOE)
    _restore_light(light, mosaic)
    return light


def _restore_light(light: np.ndarray, mosaic: np.ndarray) -> None:
    """Interpolating roots loses a percent or so of the light where detail is fine.

    The mosaic's own local mean has it all, and grey detail does not alias into that.
    """
    size = [max(side // _LIGHT_BLOCK_PX, 1) for side in mosaic.shape[::-1]]
    whole = np.s_[: size[1] * _LIGHT_BLOCK_PX, : size[0] * _LIGHT_BLOCK_PX]
    seen, made = (cv2.resize(p[whole], size, interpolation=cv2.INTER_AREA) for p in (mosaic, light))
    means = seen, made @ np.array([0.25, 0.5, 0.25], np.float32)
    seen, made = (cv2.GaussianBlur(np.maximum(mean, 0) + _TOE, (0, 0), 2) for mean in means)
    gain = cv2.resize(seen / made, mosaic.shape[::-1])
    cv2.multiply(light, cv2.merge([gain] * 3), light)


def _demosaiced_band(mosaic: np.ndarray, red_y: int, red_x: int) -> np.ndarray:
    red, beside_red, beside_blue, blue = (np.s_[red_y ^ y :: 2, red_x ^ x :: 2] for y, x in _CELL)
    green_less_other = np.zeros_like(mosaic)
    sides = [side for axis in (0, 1) for side in _sides(mosaic, axis, (beside_red, beside_blue))]
    for site in (red, blue):
        weights = [1 / np.square(change[site] + np.float32(1e-4)) for _, change in sides]
        votes = (mean[site] * weight for (mean, _), weight in zip(sides, weights, strict=True))
        green_less_other[site] = sum(votes) / sum(weights)
    green = mosaic + green_less_other
    planes = []
    for own, opposite in ((red, blue), (blue, red)):
        difference = np.zeros_like(mosaic)
        difference[own] = green_less_other[own]
        difference[opposite] = cv2.blur(difference, (3, 3))[opposite] * np.float32(9 / 4)
        planes.append(green - cv2.filter2D(difference, -1, _CROSS))
    return cv2.merge([planes[0], green, planes[1]])


def _sides(
    mosaic: np.ndarray, axis: int, greens: tuple[tuple[slice, slice], ...]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Before and after each pixel: the mean of green less the other colour, and its change."""

    def along(picture: np.ndarray, taps: list[float]) -> np.ndarray:
        return cv2.filter2D(picture, -1, np.expand_dims(np.array(taps, np.float32), 1 - axis))

    difference = along(mosaic, [-0.25, 0.5, -0.5, 0.5, -0.25])
    for site in greens:
        difference[site] *= -1
    change = cv2.blur(abs(along(difference, [-1, 0, 1])), (3, 3))
    return [
        (along(difference, _ONE_SIDE[::way]), along(change, [0.5, 0.5, 0, 0, 0][::way]))
        for way in (1, -1)
    ]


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
