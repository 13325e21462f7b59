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
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    filled,
    if_positive,
    load,
    load_complex,
    prefetch,
    scratch,
    store,
    store_complex,
    swapped,
)

HOP = 8
PATCH = LANES
TAPER = np.sin(np.pi * (np.arange(PATCH) + 0.5) / PATCH).astype(np.float32)

_STEPS = (np.arange(HOP) + 0.5) / PATCH
_BOTH_WAYS = np.append(_STEPS, -_STEPS).astype(np.float32)
FREQUENCIES = np.array([(y, x) for y in _STEPS for x in _BOTH_WAYS])
"""(frequency, [down, across]) in cycles per px. Those of one group of lanes share their `down`."""
RADII = np.hypot(*FREQUENCIES.T)
USUAL_ENERGY = (np.hypot(RADII, 1 / PATCH) ** -2.6).astype(np.float32)
_BLURS = ((0.85, 0.85), (0.15, 3.0))
"""Shares and widths, in frequency steps, of the blur that steadies a patch's energy."""

_PHASES = 2 * np.pi * np.outer(_STEPS, np.arange(PATCH))
_WAVES = (np.vstack([np.cos(_PHASES), np.sin(_PHASES)]) * TAPER / 8**0.5).astype(np.float32)
"""(cosines then sines, px)"""
_BY_PIXEL = np.ascontiguousarray(_WAVES.T)
_COLOURS = 3
_ALL_ROWS = _COLOURS * PATCH


class Spectra(NamedTuple):
    values: np.ndarray
    """float32 (patch, colour axis, group of frequencies, picture, Complex)"""
    places: np.ndarray
    """(patch,): which patches these are, counted row by row."""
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


def analyse(
    pictures: np.ndarray, reference: int, places: np.ndarray, values: np.ndarray
) -> Spectra:
    """Spectra of some patches of float32 pictures (y, channel, picture, x), in `values`.

    The means and the colour axes are those of picture number `reference`.
    """
    means, axes = _colours(pictures[:, :, reference], places)
    energy = np.zeros((*values.shape[:2], len(FREQUENCIES)), np.float32)
    _analyse(pictures, places, means, axes, values, energy)
    return Spectra(values, places, pictures.shape[2], energy, means, axes)


def synthesise(spectra: Spectra, trust: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fills `out`, laid out like the pictures. Its outer `HOP` px lack half of their patches.

    Where patches overlap, each counts in proportion to its `trust`, float32 (row, column).
    Gives the share of each pixel (y, x) that is left to the patches that `spectra` lacks.
    """
    down, across = (_tapers(n) ** 2 for n in trust.shape)
    evening, lacking = 1 / (down.T @ trust @ across), trust.copy()
    lacking.flat[spectra.places] = out[:] = 0
    _synthesise(spectra, trust.ravel(), evening, out)
    return evening * (down.T @ lacking @ across)


def slope_products(planes: np.ndarray) -> np.ndarray:
    """Of each two channels of (channel, y, x), summed across and down: (channel, channel, y, x)."""
    slopes = [[cv2.Sobel(plane, -1, *axis) for plane in planes] for axis in ((1, 0), (0, 1))]
    return np.einsum("dayx,dbyx->abyx", slopes, slopes)


def _colours(picture: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's mean and principal axes, from a picture (y, channel, x)."""
    planes = np.ascontiguousarray(picture.swapaxes(0, 1))
    down, across = (_tapers(n // HOP - 1) / TAPER.sum() for n in planes.shape[1:])
    means, products = (down @ x @ across.T for x in (planes, slope_products(planes)))
    axes = np.linalg.eigh(products.reshape(len(planes), len(planes), -1).T[places])[1]
    means = means.reshape(len(planes), -1).T[places]
    return np.ascontiguousarray(means), np.ascontiguousarray(axes[..., ::-1])


def _tapers(patches: int) -> np.ndarray:
    """Of the patches along a line, as (patch, px)."""
    tapers = np.zeros((patches, (patches + 1) * HOP), np.float32)
    for n, row in enumerate(tapers):
        row[n * HOP : n * HOP + PATCH] = TAPER
    return tapers


@inlined
def _multiply(weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """The product of two 16x16 matrices, by halves so that the sums stay in registers."""
    sums = scratch(HOP, LANES)
    for first in range(0, PATCH, HOP):
        for n in range(HOP):
            store(sums[n], 0, filled(0))
        for k in range(PATCH):
            row = load(rows[k], 0)
            for n in range(HOP):
                store(sums[n], 0, load(sums[n], 0) + weights[first + n, k] * row)
        for n in range(HOP):
            store(out[first + n], 0, load(sums[n], 0))


@inlined
def _as_three(axes: np.ndarray, means: np.ndarray, out: np.ndarray) -> None:
    """A patch's axes and then its mean, as if in colour. Loops of a fixed length are faster."""
    out[:] = 0
    for c in range(len(means)):
        out[c, _COLOURS] = means[c]
        for axis in range(len(means)):
            out[c, axis] = axes[c, axis]


@kernel
def _analyse(
    pictures: np.ndarray,
    places: np.ndarray,
    means: np.ndarray,
    axes: np.ndarray,
    out: np.ndarray,
    energy: np.ndarray,
) -> None:
    _, channels, count, width = pictures.shape
    pixels, halfway = scratch(_ALL_ROWS, PATCH), scratch(PATCH, PATCH)
    products, turn, rightward = scratch(PATCH, PATCH), scratch(_COLOURS, 4), load(_BOTH_WAYS, 0)
    for patch, place in enumerate(places):
        top, left = HOP * (place // (width // HOP - 1)), HOP * (place % (width // HOP - 1))
        _as_three(axes[patch], means[patch], turn)
        for n in range(count):
            for y in range(PATCH):
                line = pictures[np.uint32(top + y), :, n]
                red = load(line[0], left) - turn[0, 3]
                green = load(line[channels // 2], left) - turn[1, 3]
                blue = load(line[channels - 1], left) - turn[2, 3]
                for axis in range(_COLOURS):
                    turned = turn[0, axis] * red + turn[1, axis] * green + turn[2, axis] * blue
                    store(pixels[axis * PATCH + y], 0, turned)
                    prefetch(line[axis * channels // _COLOURS], left + 2 * LANES)
            for axis in range(channels):
                _multiply(_WAVES, pixels[axis * PATCH :], halfway)
                _multiply(halfway, _BY_PIXEL, products)
                # Products of cosines and sines pair up into waves that lean either way.
                for group in range(HOP):
                    cos, sin = load(products[group], 0), load(products[HOP + group], 0)
                    one, other = cos - swapped(sin), sin + swapped(cos)
                    real = if_positive(rightward, one, other)
                    imaginary = if_positive(rightward, 0 - other, one)
                    store_complex(out[patch, axis, group, n], real, imaginary)
                    for part in (0, LANES):
                        prefetch(out[patch, axis, group, n], out[0].size + part)
                    sums, at = energy[patch, axis], group * LANES
                    store(sums, at, load(sums, at) + real * real + imaginary * imaginary)


@kernel
def _synthesise(spectra: Spectra, trust: np.ndarray, evening: np.ndarray, out: np.ndarray) -> None:
    values, places, _, _, means, axes = spectra
    _, channels, count, width = out.shape
    pixels, halfway = scratch(_ALL_ROWS, PATCH), scratch(PATCH, PATCH)
    products, turn, rightward = scratch(PATCH, PATCH), scratch(_COLOURS, 4), load(_BOTH_WAYS, 0)
    pixels[:] = 0
    for patch, place in enumerate(places):
        top, left = HOP * (place // (width // HOP - 1)), HOP * (place % (width // HOP - 1))
        _as_three(axes[patch], means[patch], turn)
        for n in range(count):
            for axis in range(channels):
                for group in range(HOP):
                    real, imaginary = load_complex(values[patch, axis, group, n])
                    for part in (0, LANES):
                        prefetch(values[patch, axis, group, n], values[0].size + part)
                    one = 0.5 * if_positive(rightward, real, imaginary)
                    other = 0.5 * if_positive(rightward, 0 - imaginary, real)
                    store(products[group], 0, one + swapped(other))
                    store(products[HOP + group], 0, other - swapped(one))
                _multiply(products, _WAVES, halfway)
                _multiply(_BY_PIXEL, halfway, pixels[axis * PATCH :])
            for y in range(PATCH):
                row, taper = np.uint32(top + y), TAPER[y] * load(TAPER, 0)
                share = trust[place] * load(evening[row], left)
                for c in range(channels):
                    line = turn[c, 3] * taper * taper
                    for axis in range(_COLOURS):
                        line += turn[c, axis] * load(pixels[axis * PATCH + y], 0)
                    prefetch(out[row, c, n], left + 2 * LANES)
                    store(out[row, c, n], left, load(out[row, c, n], left) + share * line)
