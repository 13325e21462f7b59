"""From the spectra of frames to those of views, by the Wiener filter of each patch's hypothesis."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    BATCH,
    COMPLEX,
    LANES,
    Vector,
    copy_complex,
    filled,
    inners,
    larger,
    load,
    load_complex,
    prefetch,
    scratch,
    store,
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
    batches = aligned(2, BATCH, spectra.pictures, COMPLEX)
    batches[:] = 0  # a batch that is not full computes on what is left in it
    for hypothesis in in_any_order(np.unique(hypotheses)):
        model, sign = models.of(HYPOTHESES[hypothesis])
        alike, told = (
            np.flatnonzero(hypotheses == hypothesis),
            (signal, model.strength, noise, gains),
        )
        _filter(spectra.values, alike, model.filter(), sign, *told, batches, errors)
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
    batches: np.ndarray,
    errors: np.ndarray,
) -> None:
    """In place. Adds the variance that is left in the strongest colour axis to `errors`."""
    groups, views, count, _ = model.to_views.shape
    frames, weighed = batches[0], batches[1]
    parts, floors = scratch(BATCH, COMPLEX), scratch(BATCH, LANES)
    for group in range(groups):  # outermost, so that its part of the model stays in the cache
        at, variances, shown = group * LANES, model.variances[group], model.shown[group]
        for axis in range(values.shape[1]):
            for first in range(0, len(patches), BATCH):
                own, rank = patches[first : first + BATCH], 1
                for n, patch in enumerate(own):
                    copy_complex(values[patch, axis, group], sign, frames[n])
                    coming = patches[min(first + BATCH + n, len(patches) - 1)]
                    for line in range(2 * count):
                        prefetch(values[coming, axis, group, 0], line * LANES)
                    contrast = load(signal[patch, axis], at) / load(strength, at)
                    floor = load(noise[patch, axis], at) / contrast
                    store(floors[n], 0, floor)
                    rank = _useful_rank(variances, shown, floor, rank)
                    if axis == 0:
                        left = contrast * _unknown(variances, shown, floor)
                        errors[patch] += total(left) / (groups * LANES)
                for k in range(rank):
                    inners(model.vectors[group, k], frames, count, parts)
                    for n, patch in enumerate(own):
                        weight = load(gains[patch], at) / (
                            load(variances[k], 0) + load(floors[n], 0)
                        )
                        real, imaginary = load_complex(parts[n])
                        store_complex(weighed[n, k], weight * real, weight * imaginary)
                for view in range(views):
                    inners(model.to_views[group, view], weighed, rank, parts)
                    for n, patch in enumerate(own):
                        real, imaginary = load_complex(parts[n])
                        store_complex(values[patch, axis, group, view], real, sign * imaginary)


@inlined
def _unknown(variances: np.ndarray, shown: np.ndarray, floor: Vector) -> Vector:
    """The share of the views' variance that the frames do not show."""
    unknown = filled(1 + ROUGHNESS)
    for k in range(len(variances)):
        unknown = unknown - load(shown[k], 0) / (load(variances[k], 0) + floor)
    return larger(unknown, 0)


@inlined
def _useful_rank(variances: np.ndarray, shown: np.ndarray, floor: Vector, least: int) -> int:
    """How many components matter, where noise over signal is `floor`."""
    lost = filled(0)
    for k in range(len(variances) - 1, least - 1, -1):
        lost += load(shown[k], 0) / ((load(variances[k], 0) + floor) * floor)
        if total(lost) > _NEGLIGIBLE * LANES:
            return k + 1
    return least
