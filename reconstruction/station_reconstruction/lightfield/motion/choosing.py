"""Which kind each patch is likely to be, judged on a few frequencies of its strongest colour."""

from collections.abc import Callable

import numpy as np

from station_reconstruction.lightfield.motion import kinds
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.models import Model
from station_reconstruction.lightfield.motion.spectra import RADII

_QUICK_SAMPLES, _CAREFUL_SAMPLES = 350, 1000
"""Frames times frequencies. Patches that change are judged again, since more is at stake."""
_FEWEST_FREQUENCIES = 12
_HIGHEST_FREQUENCY = 0.31
_CLIMBS = 7
_GOLDEN = (5**0.5 - 1) / 2


def choose_kinds(
    frames: np.ndarray, signal: np.ndarray, noise: np.ndarray, model: Callable[[kinds.Kind], Model]
) -> np.ndarray:
    """Each patch's most likely kind, as an index into `KINDS`.

    `frames` is (patch, frequency, frame). `signal` (patch, frequency) is its blurred energy, and
    `noise` the variance of each value.
    """

    def climb(patches: np.ndarray, samples: int, starts: np.ndarray) -> np.ndarray:
        judged = _judged_frequencies(samples // frames.shape[2])
        some = np.ix_(patches, judged)
        return _climb(frames[some], signal[some], noise[some], judged, starts, model)

    starts = np.tile(kinds.FIRST_GUESSES, (len(frames), 1))
    best = climb(np.arange(len(frames)), _QUICK_SAMPLES, starts)
    changing = np.flatnonzero(~kinds.IS_STILL[best])
    best[changing] = climb(
        changing, _CAREFUL_SAMPLES, kinds.NEIGHBOURS[best[changing]] & ~kinds.IS_STILL
    )
    return best


def _climb(
    frames: np.ndarray,
    signal: np.ndarray,
    noise: np.ndarray,
    judged: np.ndarray,
    untried: np.ndarray,
    model: Callable[[kinds.Kind], Model],
) -> np.ndarray:
    """Steps through neighbouring kinds, from the best so far and from the best still one.

    If no start in `untried` (patch, kind) is still, no still kind is tried.
    """
    costs = np.full(untried.shape, np.inf, np.float32)
    allowed = ~kinds.IS_STILL | (untried & kinds.IS_STILL).any()
    for _ in range(_CLIMBS):
        # In any order, or the threads would all wait for the same model to be made.
        for kind in np.random.default_rng().permutation(np.flatnonzero(untried.any(0))):
            tried, patches = model(kinds.KINDS[kind]), np.flatnonzero(untried[:, kind])
            components = frames[patches].swapaxes(0, 1) @ tried.to_components[judged]
            contrast = signal[patches] / tried.strength[judged]
            surprise = _surprise(components, tried.variances[judged], contrast, noise[patches])
            costs[patches, kind] = surprise + kinds.OBJECTIONS[kind]
        untried = kinds.NEIGHBOURS[costs.argmin(1)] & allowed
        if allowed.all():
            untried |= kinds.NEIGHBOURS[np.where(kinds.IS_STILL, costs, np.inf).argmin(1)]
        untried &= np.isinf(costs)
    return costs.argmin(1)


def _judged_frequencies(count: int) -> np.ndarray:
    usable = np.argsort(RADII, kind="stable")[2 : np.count_nonzero(RADII < _HIGHEST_FREQUENCY)]
    scattered = np.argsort(np.arange(len(usable)) * _GOLDEN % 1)  # over all sizes and headings
    return usable[scattered[: max(count, _FEWEST_FREQUENCIES)]]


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
