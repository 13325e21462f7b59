"""From the spectra of frames to those of views, by the Wiener filter of each patch's hypothesis."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    Vector,
    filled,
    inner,
    larger,
    load,
    load_complex,
    prefetch,
    store_complex,
    total,
)
from station_reconstruction.lightfield.motion.wiener.covariance import ROUGHNESS
from station_reconstruction.lightfield.motion.wiener.hypotheses import HYPOTHESES
from station_reconstruction.lightfield.motion.wiener.models import Filter, Models, in_any_order
from station_reconstruction.lightfield.motion.wiener.spectra import (
    FREQUENCIES,
    Spectra,
    blurred,
)

_LEAST_SIGNAL = 0.02
"""Over the noise's variance."""
_NEGLIGIBLE = 0.08
"""The weakest components are left out while together they give less than this share of noise."""
_ALIASED = (0.1 * (2 * abs(FREQUENCIES)) ** 11).sum(1).astype(np.float32)
"""The share of the energy at each frequency that sampling between pixels gets wrong."""
_DOWN, _ACROSS = FREQUENCIES.T.astype(np.float32)
_PHASE_PRODUCTS = np.array([_ACROSS**2, 2 * _ACROSS * _DOWN, _DOWN**2])
"""From the products of a velocity to the square of each frequency's cycles per frame."""
_DEBLUR_FLOOR = 0.04
"""What is left of a patch's energy however it moves, since its outlines are no pure streaks."""


class Variances(NamedTuple):
    """Variances, as (patch, colour axis, frequency)."""

    signal: np.ndarray
    noise: np.ndarray


def levels_of(spectra: Spectra, noise: np.ndarray, moving: np.ndarray) -> Variances:
    """`noise` (patch,) is the sensor's variance, and `moving` the share that was resampled."""
    count, noise = spectra.pictures, noise[:, None, None]
    signal = np.maximum(blurred(spectra.energy - count * noise), _LEAST_SIGNAL * noise)
    return Variances(signal, noise + signal * (moving[:, None, None] * _ALIASED / count))


def unmix(
    spectra: Spectra,
    levels: Variances,
    hypotheses: np.ndarray,
    gains: np.ndarray,
    models: Models,
) -> np.ndarray:
    """Replaces the frames' spectra by the views', times `gains` (patch, frequency).

    `hypotheses` index `HYPOTHESES`. Gives the variance that is left in each patch.
    """
    (signal, noise), errors = levels, np.zeros(len(hypotheses), np.float32)
    weighed = aligned(spectra.pictures, 2 * LANES)
    for hypothesis in in_any_order(np.unique(hypotheses)):
        model, sign = models.of(HYPOTHESES[hypothesis])
        alike, told = (
            np.flatnonzero(hypotheses == hypothesis),
            (signal, model.strength, noise, gains),
        )
        _filter(spectra.values, alike, model.filter(), sign, *told, weighed, errors)
    return errors


def deblurring(motion: np.ndarray, exposure_share: float) -> np.ndarray:
    """Gains (patch, frequency) that undo the streak of the moving share of each patch.

    `motion` is `Motion.averaged`.
    """
    gains, moving = np.ones((len(motion), len(FREQUENCIES)), np.float32), motion[:, 0] > 0
    share, products = motion[moving, :1], motion[moving, 1:4]
    cycles = np.sqrt(abs(products / share @ _PHASE_PRODUCTS))
    passed = 1 - share + share * np.sinc(np.float32(exposure_share) * cycles)
    gains[moving] = passed / (passed**2 + _DEBLUR_FLOOR * (1 - passed))
    return gains


@kernel
def _filter(
    values: np.ndarray,
    patches: np.ndarray,
    model: Filter,
    sign: float,
    signal: np.ndarray,
    strength: np.ndarray,
    noise: np.ndarray,
    gains: np.ndarray,
    weighed: np.ndarray,
    errors: np.ndarray,
) -> None:
    """In place. Adds the variance that is left in the strongest colour axis to `errors`."""
    groups, views, count, _ = model.to_views.shape
    for group in range(groups):  # outermost, so that its part of the model stays in the cache
        at, variances, shown = group * LANES, model.variances[group], model.shown[group]
        for place, patch in enumerate(patches):
            for axis in range(values.shape[1]):
                pictures = values[patch, axis, group]
                coming = values[patches[min(place + 1, len(patches) - 1)], axis, group]
                for n in range(2 * count):
                    prefetch(coming[0], n * LANES)
                contrast = load(signal[patch, axis], at) / load(strength, at)
                floor = load(noise[patch, axis], at) / contrast
                rank, unknown = _useful_rank(variances, shown, floor), filled(1 + ROUGHNESS)
                for n in range(count if sign < 0 else 0):
                    real, imaginary = load_complex(pictures[n])
                    store_complex(pictures[n], real, sign * imaginary)
                for k in range(rank):
                    weight = 1 / (load(variances[k], 0) + floor)
                    unknown = unknown - weight * load(shown[k], 0)
                    weight = weight * load(gains[patch], at)
                    real, imaginary = inner(model.vectors[group, k], pictures, count)
                    store_complex(weighed[k], weight * real, weight * imaginary)
                for view in range(views):
                    real, imaginary = inner(model.to_views[group, view], weighed, rank)
                    store_complex(pictures[view], real, sign * imaginary)
                if axis == 0:
                    left = contrast * larger(unknown, 0)
                    errors[patch] += total(left) / (groups * LANES)


@inlined
def _useful_rank(variances: np.ndarray, shown: np.ndarray, floor: Vector) -> int:
    """How many components matter, where noise over signal is `floor`."""
    lost = filled(0)
    for k in range(len(variances) - 1, 0, -1):
        lost += load(shown[k], 0) / ((load(variances[k], 0) + floor) * floor)
        if total(lost) > _NEGLIGIBLE * LANES:
            return k + 1
    return 1
