"""From the spectra of frames to those of views, by the Wiener filter of each patch's kind."""

from collections.abc import Callable

import numpy as np

from station_reconstruction.lightfield.motion.choosing import choose_kinds
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.kinds import IS_STILL, KINDS, Kind
from station_reconstruction.lightfield.motion.models import Model
from station_reconstruction.lightfield.motion.spectra import FREQUENCIES, Spectra, blurred

_WEAK_COLOUR_RANK, _SLIGHT_PARALLAX = 8, 1.3
"""In the weaker colour axes of a still patch near focus, few components rise above the noise."""
_PATCHES_AT_ONCE = 24
"""Few enough to stay in the cache."""
_LEAST_SIGNAL = 0.02
"""Over the noise's variance."""
_ALIASED = (0.1 * (2 * abs(FREQUENCIES)) ** 11).sum(1).astype(np.float32)
"""The share of the energy at each frequency that sampling between pixels gets wrong."""
_EXPOSURE = 0.4
"""In frame periods. The panel allows half of one at most, and light is scarce."""
_DOWN, _ACROSS = FREQUENCIES.T.astype(np.float32)
_SMEAR = np.array([_ACROSS**2, 2 * _ACROSS * _DOWN, _DOWN**2]) * (np.pi * _EXPOSURE) ** 2 / 6
"""From the products of a velocity to the contrast that motion blur takes from each frequency."""
_MOST_SHARPENING = 1.6


def unmix(
    spectra: Spectra, noise: np.ndarray, motion: np.ndarray, model: Callable[[Kind], Model]
) -> tuple[np.ndarray, np.ndarray]:
    """Replaces the frames' spectra by the views'. Gives each patch's kind and expected error.

    `noise` is the variance in each patch, and `motion` (patch, 4) is `Motion.averaged`. Kinds are
    indices into `KINDS`, and errors are root mean squares.
    """
    values, count = spectra.values, spectra.pictures
    errors = 2 * noise
    noise, resampled = noise[:, None, None], motion[:, :1, None]
    signal = np.maximum(blurred(spectra.energy - count * noise), _LEAST_SIGNAL * noise)
    noise = noise + signal * (resampled * _ALIASED / count)
    kinds = choose_kinds(values[:, 0, :, :count], signal[:, 0], noise[:, 0], model)
    floors, gains = noise / signal, np.minimum(1 + motion[:, 1:] @ _SMEAR, _MOST_SHARPENING)
    for kind in np.unique(kinds):
        chosen, reach = model(KINDS[kind]), abs(KINDS[kind].disparity) + 2 * KINDS[kind].spread
        rank = _WEAK_COLOUR_RANK if IS_STILL[kind] and reach < _SLIGHT_PARALLAX else count
        alike = np.flatnonzero(kinds == kind)
        errors[alike] += chosen.error(signal[alike, 0], noise[alike, 0])
        for start in range(0, len(alike), _PATCHES_AT_ONCE):
            some = alike[start : start + _PATCHES_AT_ONCE]
            values[some] = _filtered(values[some], chosen, floors[some], gains[some], rank)
    return kinds, np.sqrt(errors)


def _filtered(
    values: np.ndarray, model: Model, floors: np.ndarray, gains: np.ndarray, weak_rank: int
) -> np.ndarray:
    """In place. `floors` (patch, colour axis, frequency) is the noise over the signal."""
    frames, views = model.to_views.shape[1:]
    for axis in range(values.shape[1]):
        rank, by_frequency = weak_rank if axis else frames, values[:, axis].swapaxes(0, 1)
        components = by_frequency[..., :frames] @ model.to_components[..., :rank]
        _weigh(
            components.view(np.float32), model.variances, floors[:, axis] * model.strength, gains
        )
        np.matmul(components, model.to_views[:, :rank], out=by_frequency[..., :views])
    return values


@kernel
def _weigh(parts: np.ndarray, variances: np.ndarray, floors: np.ndarray, gains: np.ndarray) -> None:
    for f in range(parts.shape[0]):
        for patch in range(parts.shape[1]):
            floor, boost = floors[patch, f], gains[patch, f]
            for k in range(parts.shape[2] // 2):
                gain = boost / (variances[f, k] + floor)
                parts[f, patch, 2 * k] *= gain
                parts[f, patch, 2 * k + 1] *= gain
