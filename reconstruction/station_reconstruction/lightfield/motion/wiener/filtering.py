"""From the spectra of frames to those of views, by the Wiener filter of each patch's hypothesis."""

import numpy as np

from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    Vector,
    aligned,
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
from station_reconstruction.lightfield.motion.wiener.selection import select_hypotheses
from station_reconstruction.lightfield.motion.wiener.spectra import FREQUENCIES, Spectra, blurred

_LEAST_SIGNAL = 0.02
"""Over the noise's variance."""
_NEGLIGIBLE = 0.25
"""The weakest components are left out while together they give less than this share of noise."""
_ALIASED = (0.1 * (2 * abs(FREQUENCIES)) ** 11).sum(1).astype(np.float32)
"""The share of the energy at each frequency that sampling between pixels gets wrong."""
_EXPOSURE = 0.4
"""In frame periods. The panel allows half of one at most, and light is scarce."""
_DOWN, _ACROSS = FREQUENCIES.T.astype(np.float32)
_SMEAR = np.array([_ACROSS**2, 2 * _ACROSS * _DOWN, _DOWN**2]) * (np.pi * _EXPOSURE) ** 2 / 6
"""From the products of a velocity to the contrast that motion blur takes from each frequency."""
_MOST_SHARPENING = 1.6


def unmix(
    spectra: Spectra,
    noise: np.ndarray,
    motion: np.ndarray,
    guesses: np.ndarray | None,
    models: Models,
) -> tuple[np.ndarray, np.ndarray]:
    """Replaces the frames' spectra by the views'. Gives each patch's hypothesis and expected error.

    `noise` is the variance in each patch, and `motion` (patch, 5) is `Motion.averaged`. Hypotheses,
    such as `guesses`, are indices into `HYPOTHESES`. Errors are root mean squares.
    """
    count, errors = spectra.pictures, 2 * noise
    noise, resampled = noise[:, None, None], motion[:, :1, None]
    signal = np.maximum(blurred(spectra.energy - count * noise), _LEAST_SIGNAL * noise)
    noise = noise + signal * (resampled * _ALIASED / count)
    hypotheses = select_hypotheses(
        spectra, signal[:, 0], noise[:, 0], motion[:, 4], guesses, models
    )
    gains = np.minimum(1 + motion[:, 1:4] @ _SMEAR, _MOST_SHARPENING)
    weighed = aligned(count, 2 * LANES)
    for hypothesis in in_any_order(np.unique(hypotheses)):
        model, sign = models.of(HYPOTHESES[hypothesis])
        alike, levels = (
            np.flatnonzero(hypotheses == hypothesis),
            (signal, model.strength, noise, gains),
        )
        _filter(spectra.values, alike, model.filter(), sign, *levels, weighed, errors)
    return hypotheses, np.sqrt(errors)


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
