"""Which kind each patch is likely to be, judged on a few frequencies of its strongest colour."""

from collections.abc import Callable

import numpy as np

from station_reconstruction.lightfield.motion import kinds
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.models import Model
from station_reconstruction.lightfield.motion.spectra import RADII

_SAMPLES = 400
"""Frames times frequencies."""
_FEWEST_FREQUENCIES = 12
_HIGHEST_FREQUENCY = 0.36
_CLIMBS = 7
_GOLDEN = (5**0.5 - 1) / 2


def choose_kinds(
    frames: np.ndarray, signal: np.ndarray, noise: np.ndarray, model: Callable[[kinds.Kind], Model]
) -> np.ndarray:
    """Each patch's most likely kind, as an index into `KINDS`.

    `frames` is (patch, frequency, frame). `signal` (patch, frequency) is its blurred energy, and
    `noise` the variance of each value. The search climbs through neighbouring kinds, from the best
    so far and from the best still one.
    """
    judged = _judged_frequencies(frames.shape[2])
    frames, signal, noise = (np.ascontiguousarray(x[:, judged]) for x in (frames, signal, noise))
    costs = np.full((len(frames), len(kinds.KINDS)), np.inf, np.float32)
    untried = np.tile(kinds.FIRST_GUESSES, (len(frames), 1))
    for _ in range(_CLIMBS):
        for kind in np.flatnonzero(untried.any(0)):
            tried, patches = model(kinds.KINDS[kind]), np.flatnonzero(untried[:, kind])
            components = frames[patches].swapaxes(0, 1) @ tried.to_components[judged]
            contrast = signal[patches] / tried.strength[judged]
            surprise = _surprise(components, tried.variances[judged], contrast, noise[patches])
            costs[patches, kind] = surprise + kinds.OBJECTIONS[kind]
        best, best_still = costs.argmin(1), np.where(kinds.IS_STILL, costs, np.inf).argmin(1)
        untried = (kinds.NEIGHBOURS[best] | kinds.NEIGHBOURS[best_still]) & np.isinf(costs)
    return costs.argmin(1)


def _judged_frequencies(frames: int) -> np.ndarray:
    usable = np.argsort(RADII, kind="stable")[2 : np.count_nonzero(RADII < _HIGHEST_FREQUENCY)]
    count = max(_SAMPLES // frames, _FEWEST_FREQUENCIES)
    scattered = np.argsort(np.arange(len(usable)) * _GOLDEN % 1)  # over all sizes and headings
    return usable[scattered[:count]]


def _surprise(
    components: np.ndarray, variances: np.ndarray, contrast: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Each patch's negative log likelihood, from components (frequency, patch, component)."""
    frequencies, patches, count = components.shape
    expected, misfit = (
        np.empty((patches, frequencies, count), np.float32),
        np.empty(patches, np.float32),
    )
    _compare(components.view(np.float32), variances, contrast, noise, expected, misfit)
    return misfit + np.log(expected, out=expected).reshape(patches, -1).sum(1)


@kernel
def _compare(
    parts: np.ndarray,
    variances: np.ndarray,
    contrast: np.ndarray,
    noise: np.ndarray,
    expected: np.ndarray,
    misfit: np.ndarray,
) -> None:
    for patch in range(expected.shape[0]):
        total = np.float32(0)
        for f in range(expected.shape[1]):
            scale, floor = contrast[patch, f], noise[patch, f]
            for k in range(expected.shape[2]):
                expected[patch, f, k] = variance = scale * variances[f, k] + floor
                total += (parts[f, patch, 2 * k] ** 2 + parts[f, patch, 2 * k + 1] ** 2) / variance
        misfit[patch] = total
