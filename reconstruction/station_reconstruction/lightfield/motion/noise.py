"""The sensor's noise, measured from the film."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.film import Film

CLIPPED = 0.998
"""A value from here up may have been brighter than it says."""

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
_PATCH_PX = 8
_PAIRS = 2
_MOST_PATCHES = 800
_BRIGHTNESS_BANDS = 4
_QUIET_SHARE, _QUIET_BIAS = 0.15, 0.81
"""The quietest patches are free of parallax and motion, but also quieter than noise is."""
_LEAST_VARIANCE = 1e-8


class Noise(NamedTuple):
    """The variance of one channel of a pixel: `dark + photon * brightness`."""

    dark: float
    photon: float

    def variance(self, brightness: np.ndarray) -> np.ndarray:
        return self.dark + self.photon * brightness.clip(0, 1)


_USUAL = Noise(255.0**-2, 0.0)
"""Assumed of a film too short, small or bright to measure."""


def measure_noise(film: Film) -> Noise:
    """From what a small shift, blur and change of light cannot explain between two frames.

    Neighbours differ least where things move, and frames a cycle apart where parallax is large.
    """
    found = [_from_pairs(film, apart) for apart in (1, len(film.codes))]
    return min(filter(None, found), key=lambda noise: noise.dark + noise.photon / 4, default=_USUAL)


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
