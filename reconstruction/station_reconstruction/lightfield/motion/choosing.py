"""Which kind each patch is likely to be, judged on a few frequencies of its strongest colour."""

import numpy as np

from station_reconstruction.lightfield.motion import kinds
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.lanes import (
    LANES,
    aligned,
    filled,
    inner,
    load,
    load_complex,
    rough_log,
    store_complex,
    total,
)
from station_reconstruction.lightfield.motion.models import JUDGED, Models, in_any_order
from station_reconstruction.lightfield.motion.spectra import Spectra

_CLIMBS = 7


def choose_kinds(
    spectra: Spectra,
    signal: np.ndarray,
    noise: np.ndarray,
    sliding: np.ndarray,
    guesses: np.ndarray | None,
    models: Models,
) -> np.ndarray:
    """Each patch's most likely kind, as an index into `KINDS`.

    `signal` (patch, frequency) is its blurred energy, and `noise` the variance of each value.
    `sliding` (patch, 1) is above 0 at moving outlines. `guesses` are a nearby frame's kinds: what
    changed there still does.
    """
    frames = aligned(2, len(signal), len(JUDGED) // LANES, spectra.pictures, 2 * LANES)
    _gather(spectra.values, JUDGED, *frames)
    levels = signal.take(JUDGED, 1), noise.take(JUDGED, 1)
    objections = np.where(sliding > 0, kinds.OBJECTIONS_AT_OUTLINES, kinds.OBJECTIONS)
    costs = np.full(objections.shape, np.inf, np.float32)
    nearby, maybe_still = kinds.FIRST_GUESSES, np.ones((len(signal), 1), bool)
    if guesses is not None:
        nearby, maybe_still = kinds.NEIGHBOURS[guesses], kinds.IS_STILL[guesses, None]
    for _ in range(_CLIMBS):  # from the best kind so far, and from the best still one
        untried = nearby & (maybe_still | ~kinds.IS_STILL) & np.isinf(costs)
        for kind in in_any_order(np.flatnonzero(untried.any(0))):
            model, sign = models.of(kinds.KINDS[kind])
            _judge(frames[int(sign < 0)], *levels, *model.judged, untried, kind, costs)
        likely = costs + objections
        best, best_still = likely.argmin(1), np.where(kinds.IS_STILL, likely, np.inf).argmin(1)
        nearby = kinds.NEIGHBOURS[best] | (kinds.NEIGHBOURS[best_still] & maybe_still)
    return best


@kernel
def _gather(
    values: np.ndarray, frequencies: np.ndarray, frames: np.ndarray, conjugates: np.ndarray
) -> None:
    """Fills (patch, group, frame, Complex) at these frequencies, as they are and conjugated."""
    for patch in range(len(frames)):
        for at, frequency in enumerate(frequencies):
            source, lane = values[patch, 0, frequency // LANES], frequency % LANES
            target = frames[patch, at // LANES]
            for n in range(len(target)):
                for part in (0, LANES):
                    target[n, part + at % LANES] = source[n, part + lane]
        for group in range(frames.shape[1]):
            for n in range(frames.shape[2]):
                real, imaginary = load_complex(frames[patch, group, n])
                store_complex(conjugates[patch, group, n], real, 0 - imaginary)


@kernel
def _judge(
    frames: np.ndarray,
    signal: np.ndarray,
    noise: np.ndarray,
    strength: np.ndarray,
    variances: np.ndarray,
    vectors: np.ndarray,
    untried: np.ndarray,
    kind: int,
    costs: np.ndarray,
) -> None:
    """Each untried patch's negative log likelihood."""
    _, groups, count, _ = frames.shape
    for patch in range(len(frames)):
        if untried[patch, kind]:
            surprise = filled(0)
            for group in range(groups):
                at = group * LANES
                contrast = load(signal[patch], at) / load(strength, at)
                for k in range(count):
                    real, imaginary = inner(vectors[group, k], frames[patch, group], count)
                    expected = contrast * load(variances[group, k], 0) + load(noise[patch], at)
                    surprise += (real * real + imaginary * imaginary) / expected
                    surprise += rough_log(expected)
            costs[patch, kind] = total(surprise)
