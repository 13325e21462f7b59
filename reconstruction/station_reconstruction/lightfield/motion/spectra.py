"""Between pictures and the spectra of their overlapping patches.

Patches of 16 px lie 8 px apart under a sine taper. Their frequencies are odd multiples of 1/32
cycles per px, so that each has a cosine and a sine and none needs special care. The transform
runs as two matrix products, along columns and along rows, which is faster than many small FFTs.

A patch's colours are turned to their principal axes, the strongest first, and its mean colour is
set aside. White noise has the same variance in the spectra as in the pictures.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.compiled import inlined, kernel

HOP = 8
PATCH = 2 * HOP
TAPER = np.sin(np.pi * (np.arange(PATCH) + 0.5) / PATCH)

_STEPS = (np.arange(HOP) + 0.5) / PATCH
FREQUENCIES = np.array([(sign * y, x) for x in _STEPS for y in _STEPS for sign in (1, -1)])
"""(frequency, [down, across]) in cycles per px."""
RADII = np.hypot(*FREQUENCIES.T)
USUAL_ENERGY = (np.hypot(RADII, 1 / PATCH) ** -2.6).astype(np.float32)
_BLURS = ((0.85, 0.85), (0.15, 3.0))
"""Shares and widths, in frequency steps, of the blur that steadies a patch's energy."""

_PHASES = 2 * np.pi * np.outer(_STEPS, np.arange(PATCH))
_FORWARD = (np.vstack([np.cos(_PHASES), np.sin(_PHASES)]) * TAPER / 2).astype(np.float32)
_BACK = np.hstack([_FORWARD.T[HOP:], _FORWARD.T[:HOP]]) / 2
"""From the coefficients of two neighbouring patches to the pixels that they share."""
_FLAT = np.outer(_FORWARD.sum(1), _FORWARD.sum(1))
"""The coefficients of a patch that is 1 everywhere."""
_NONE = np.float32(0)


class Spectra(NamedTuple):
    values: np.ndarray
    """complex64 (patch, colour axis, frequency, picture). Patches count row by row."""
    pictures: int
    """How many there are. `values` may have room for more."""
    energy: np.ndarray
    """(patch, colour axis, frequency), summed over the pictures."""
    means: np.ndarray
    """(patch, channel)"""
    axes: np.ndarray
    """(patch, channel, colour axis)"""


def patch_count(pixels: int) -> int:
    """The patches along a side. They reach `HOP` px before its start, and as far past its end."""
    return -(-pixels // HOP) + 1


def blurred(energy: np.ndarray) -> np.ndarray:
    """Energy (..., frequency) averaged over nearby frequencies, allowing for its usual fall."""
    return (energy.reshape(-1, len(RADII)) @ _blur()).reshape(energy.shape)


@cache
def _blur() -> np.ndarray:
    """A frequency is also near those that mirror its neighbours through zero."""
    apart = [np.linalg.norm(FREQUENCIES[:, None] + sign * FREQUENCIES, axis=2) for sign in (1, -1)]
    bells = [np.exp(-0.5 * (np.minimum(*apart) * PATCH / width) ** 2) for _, width in _BLURS]
    blur = sum(share * bell / bell.sum(0) for (share, _), bell in zip(_BLURS, bells, strict=True))
    return (blur * USUAL_ENERGY / USUAL_ENERGY[:, None]).astype(np.float32)


def analyse(pictures: np.ndarray, reference: int, values: np.ndarray) -> Spectra:
    """Spectra of pictures (y, channel, picture, x) that span whole patches, kept in `values`.

    The means and the colour axes are those of picture number `reference`.
    """
    height, channels, count, width = pictures.shape
    rows, columns = height // HOP - 1, width // HOP - 1
    means, axes = _colours(pictures[:, :, reference])
    energy = np.empty(values.shape[:3], np.float32)
    coefficients = np.empty((channels, PATCH, PATCH, count), np.float32)
    scratch = np.empty(coefficients.shape[1:], np.float32), np.repeat(_FLAT.ravel(), count)
    parts, levels = values.view(np.float32), np.einsum("pc,pca->pa", means, axes)
    strip = np.empty((channels, PATCH, count * width), np.float32)
    lines, planes = (
        strip.reshape(channels, -1, width).swapaxes(1, 2),
        coefficients.reshape(channels, PATCH, -1),
    )
    for row in range(rows):
        source = pictures[row * HOP : row * HOP + PATCH].reshape(PATCH, channels, -1)
        np.matmul(_FORWARD, source.swapaxes(0, 1), out=strip)
        for column in range(columns):
            n = row * columns + column
            np.matmul(_FORWARD, lines[:, column * HOP : column * HOP + PATCH], out=planes)
            _pair_up(coefficients, levels[n], axes[n], *scratch, parts[n], energy[n])
    return Spectra(values, count, energy, means, axes)


def synthesise(spectra: Spectra, trust: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` (picture, channel, y, x) with what lies between the outer patches' middles.

    Where patches overlap, each counts in proportion to its `trust`.
    """
    count, channels, height, width = out.shape
    columns = patch_count(width)
    patches = np.empty((channels, 2, PATCH, PATCH, count), np.float32)
    scratch = np.empty((channels, PATCH, PATCH, count), np.float32), np.repeat(_FLAT.ravel(), count)
    strips = np.empty((channels, 2, PATCH * count, (columns - 1) * HOP), np.float32)
    two_patches = patches.reshape(channels, 2 * PATCH, -1).swapaxes(1, 2)
    two_strips = strips.reshape(channels, 2 * PATCH, count, -1)[..., :width].transpose(2, 0, 1, 3)
    back = np.roll(_BACK, PATCH, 1), _BACK  # the two halves of each buffer take turns
    values, trust = spectra.values.view(np.float32), trust.astype(np.float32)
    means, axes = spectra.means * trust[:, None], spectra.axes * trust[:, None, None]
    down, across = (_tapers(patch_count(n))[:, HOP : HOP + n] ** 2 for n in (height, width))
    evening = 1 / (down.T @ trust.reshape(-1, columns) @ across)
    for row in range(patch_count(height)):
        for column in range(columns):
            n = row * columns + column
            _split(values[n], means[n], axes[n], *scratch, patches, column % 2)
            if column:
                shared = strips[:, row % 2, :, (column - 1) * HOP : column * HOP]
                np.matmul(two_patches, back[column % 2].T, out=shared)
        if row:
            shared = out[:, :, (row - 1) * HOP : row * HOP]
            np.matmul(back[row % 2][: shared.shape[2]], two_strips, out=shared)
            shared *= evening[(row - 1) * HOP : row * HOP]


def _colours(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's mean and principal axes, from a picture (y, channel, x)."""
    planes = np.ascontiguousarray(picture.swapaxes(0, 1))
    slopes = [[cv2.Sobel(plane, -1, *axis) for plane in planes] for axis in ((1, 0), (0, 1))]
    products = np.einsum("dayx,dbyx->abyx", slopes, slopes)
    down, across = (_tapers(n // HOP - 1) / np.float32(TAPER.sum()) for n in planes.shape[1:])
    means, products = (down @ x @ across.T for x in (planes, products))
    axes = np.linalg.eigh(products.reshape(len(planes), len(planes), -1).T)[1][..., ::-1]
    return np.ascontiguousarray(means.reshape(len(planes), -1).T), np.ascontiguousarray(axes)


def _tapers(patches: int) -> np.ndarray:
    """Of the patches along a line, as (patch, px)."""
    tapers = np.zeros((patches, (patches + 1) * HOP), np.float32)
    for n, row in enumerate(tapers):
        row[n * HOP : n * HOP + PATCH] = TAPER
    return tapers


@inlined
def _mix(
    weights: np.ndarray, planes: np.ndarray, level: float, flat: np.ndarray, out: np.ndarray
) -> None:
    """A weighted sum of one plane or of three, plus `level` times a flat patch."""
    if len(weights) == 1:
        for n in range(len(flat)):
            out.flat[n] = weights[0] * planes.flat[n] + level * flat[n]
    else:
        (r, g, b), red, green, blue = weights, planes[0].flat, planes[1].flat, planes[2].flat
        for n in range(len(flat)):
            out.flat[n] = r * red[n] + g * green[n] + b * blue[n] + level * flat[n]


@kernel
def _pair_up(
    coefficients: np.ndarray,
    levels: np.ndarray,
    axes: np.ndarray,
    plane: np.ndarray,
    flat: np.ndarray,
    out: np.ndarray,
    energy: np.ndarray,
) -> None:
    """From products of cosines and sines (channel, across, down, picture) to complex waves."""
    half = np.float32(0.5)
    for axis, level in enumerate(levels):
        _mix(axes[:, axis], coefficients, -level, flat, plane)
        for x in range(HOP):
            for y in range(HOP):
                f = 2 * (x * HOP + y)
                down, up, down_energy, up_energy = out[axis, f], out[axis, f + 1], _NONE, _NONE
                for n in range(plane.shape[2]):
                    cc, cs = half * plane[x, y, n], half * plane[x, HOP + y, n]
                    sc, ss = half * plane[HOP + x, y, n], half * plane[HOP + x, HOP + y, n]
                    down[2 * n], down[2 * n + 1] = cc - ss, -sc - cs
                    up[2 * n], up[2 * n + 1] = cc + ss, cs - sc
                    down_energy += (cc - ss) ** 2 + (sc + cs) ** 2
                    up_energy += (cc + ss) ** 2 + (cs - sc) ** 2
                energy[axis, f], energy[axis, f + 1] = down_energy, up_energy


@kernel
def _split(
    values: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    turned: np.ndarray,
    flat: np.ndarray,
    patches: np.ndarray,
    which: int,
) -> None:
    """Undoes `_pair_up`, into `patches[:, which]`."""
    for axis in range(len(mean)):
        plane = turned[axis]
        for x in range(HOP):
            for y in range(HOP):
                down, up = values[axis, 2 * (x * HOP + y)], values[axis, 2 * (x * HOP + y) + 1]
                for n in range(plane.shape[2]):
                    plane[x, y, n] = up[2 * n] + down[2 * n]
                    plane[HOP + x, HOP + y, n] = up[2 * n] - down[2 * n]
                    plane[x, HOP + y, n] = up[2 * n + 1] - down[2 * n + 1]
                    plane[HOP + x, y, n] = -up[2 * n + 1] - down[2 * n + 1]
    for channel in range(len(mean)):
        _mix(axes[channel], turned, mean[channel], flat, patches[channel, which])
