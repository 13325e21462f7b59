"""The sensor's noise, measured from the film."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.film import CLIPPED, Film
from station_reconstruction.lightfield.motion.mosaic import cells_of

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
_PATCH_PX = 8
_PAIRS = 2
_MOST_PATCHES = 800
_BRIGHTNESS_BANDS = 4
_QUIET_SHARE, _QUIET_BIAS = 0.15, 0.81
"""The quietest patches are free of parallax and motion, but also quieter than noise is."""
_LEAST_VARIANCE = 1e-8
_MIDDLING = np.array(0.25)
_MOST_GRAIN = 0.008**2
"""About what the views of published light fields have."""
_LEAST_SENSOR_SHARE = 0.02
_MOSAIC_NOISE = 2.0
"""A mosaic has a third of the samples, so three times the variance at the lowest frequencies.

Toward the highest it has less.
"""


class Noise(NamedTuple):
    """The variance of one channel of a pixel: `dark + photon * brightness`."""

    dark: float
    photon: float
    grain: float = 0
    """The variance of what each view has of its own, as far as frames of other codes show it."""
    sensor_share: float = 1
    """Of the variance, if it could only be measured with that grain in it."""

    def variance(self, brightness: np.ndarray) -> np.ndarray:
        return self.dark + self.photon * brightness.clip(0, 1)

    def scaled(self, factor: float) -> "Noise":
        return Noise(factor * self.dark, factor * self.photon)


_USUAL = Noise(255.0**-2, 0.0)
"""Assumed of a film too short, small or bright to measure."""


def measure_noise(film: Film) -> Noise:
    """From what a small shift, blur and change of light cannot explain between two frames.

    Neighbours differ least where things move, and frames a cycle apart where parallax is large.
    """
    if film.bayer:
        return measure_noise(_measured_colours(film, film.bayer)).scaled(_MOSAIC_NOISE)
    neighbours, same_code = (_from_pairs(film, apart) for apart in (1, len(film.codes)))
    if neighbours is None:
        return same_code or _USUAL
    codes = film.codes[film.codes.any((1, 2))]
    unlike = max(float(((codes - np.roll(codes, 1, 0)) ** 2).sum((1, 2)).mean()) / 2, 1e-9)
    total = float(neighbours.variance(_MIDDLING))
    if same_code and (sensor := float(same_code.variance(_MIDDLING))) < total:
        return same_code._replace(grain=min((total - sensor) / unlike, _MOST_GRAIN))
    grain = min((1 - _LEAST_SENSOR_SHARE) * total / unlike, _MOST_GRAIN)
    return neighbours._replace(grain=grain, sensor_share=1 - grain * unlike / total)


def _measured_colours(film: Film, pattern: str) -> Film:
    """A mosaic's red, one green and blue, as a film of half the size."""

    def read(number: int) -> np.ndarray:
        return np.dstack(tuple(cells_of(film.read(number)[..., 0], pattern)[[0, 1, 3]]))

    return replace(film, read=read, shape=(film.shape[0] // 2, film.shape[1] // 2, 3), bayer=None)


def _from_pairs(film: Film, apart: int) -> Noise | None:
    kept = film.labels >= 0
    firsts = np.flatnonzero(kept[:-apart] & kept[apart:])
    if not len(firsts) or min(film.shape[:2]) < _PATCH_PX:
        return None
    firsts = np.unique(firsts[np.linspace(0, len(firsts) - 1, _PAIRS).astype(int)])
    found = [_patch_variances(film.read(n), film.read(n + apart)) for n in firsts.tolist()]
    brightness, *variances = np.concatenate(found, 1)
    if len(brightness) < 4 * _BRIGHTNESS_BANDS:
        return None
    bands = np.array_split(np.argsort(brightness), _BRIGHTNESS_BANDS)
    levels = np.array([brightness[band].mean() for band in bands])
    grey, *colours = np.array(
        [np.quantile(np.take(variances, band, 1), _QUIET_SHARE, 1) for band in bands]
    ).T
    # Colour differences have as much noise as brightness and less detail, unless all is grey.
    quiet = np.maximum(np.min([grey, *colours], 0), grey / 4)
    return _line_below(levels, quiet / _QUIET_BIAS + _LEAST_VARIANCE)


def _line_below(levels: np.ndarray, variances: np.ndarray) -> Noise:
    """The line that fits best without passing above any band, since detail only adds variance."""
    photon_shares = np.linspace(0, 0.95, 20)[:, None]
    middle = max(levels.mean(), 1e-4)
    shapes = 1 - photon_shares + photon_shares * levels.clip(0) / middle
    scales = (variances / shapes).min(1)
    best = np.argmax(np.log(shapes * scales[:, None]).sum(1))
    share, scale = photon_shares[best, 0], scales[best]
    return Noise(float(scale * (1 - share)), float(scale * share / middle))


def _patch_variances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of patches that do not clip: brightness, then each opponent colour's unexplained variance."""
    both = np.stack([_patches(first), _patches(second)])
    usable = (both.max((0, 2, 3, 4)) < CLIPPED) & ((both == 0).mean((0, 2, 3, 4)) < 0.3)
    one, other = both[:, usable] @ (_OPPONENT.T if first.shape[2] == 3 else np.ones((1, 1)))
    mean = (one + other)[..., 0] / (2 * np.sqrt(first.shape[2]))
    down, across = np.gradient(mean, axis=(1, 2))
    curvatures = [*np.gradient(down, axis=(1, 2)), np.gradient(across, axis=2)]
    causes = np.stack([np.ones_like(mean), mean, down, across, *curvatures], -1)
    explained = np.linalg.qr(causes.reshape(len(mean), _PATCH_PX**2, causes.shape[-1]))[0]
    change = (one - other).reshape(len(mean), _PATCH_PX**2, first.shape[2]).swapaxes(1, 2)
    left = (change**2).sum(2) - ((change @ explained) ** 2).sum(2)
    return np.vstack([mean.mean((1, 2)), left.T.clip(0) / (_PATCH_PX**2 - causes.shape[-1]) / 2])


def _patches(frame: np.ndarray) -> np.ndarray:
    """Evenly spread patches, as (patch, y, x, channel)."""
    step = max(_PATCH_PX, int(np.sqrt(frame.shape[0] * frame.shape[1] / _MOST_PATCHES)))
    shape = _PATCH_PX, _PATCH_PX, frame.shape[2]
    return np.lib.stride_tricks.sliding_window_view(frame, shape)[::step, ::step].reshape(
        -1, *shape
    )
