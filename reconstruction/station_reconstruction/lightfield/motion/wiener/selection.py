"""Which hypothesis fits each patch best, judged on a few frequencies of its strongest colour."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.memory import aligned, buffer
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import (
    BATCH,
    COMPLEX,
    LANES,
    copy_complex,
    filled,
    inners,
    load,
    load_complex,
    rough_log,
    scratch,
    store,
    store_complex,
    total,
)
from station_reconstruction.lightfield.motion.wiener import hypotheses as known
from station_reconstruction.lightfield.motion.wiener.models import JUDGED, Models, in_any_order
from station_reconstruction.lightfield.motion.wiener.spectra import Spectra

_CLIMBS = 7
_UNKNOWN = np.float32(1e30)


class Guesses(NamedTuple):
    """(patch,), from a nearby frame. What changed there still does."""

    hypotheses: np.ndarray
    settled: np.ndarray
    """Those that need no second look."""


def select_hypotheses(
    spectra: Spectra,
    signal: np.ndarray,
    noise: np.ndarray,
    situations: np.ndarray,
    guesses: Guesses | None,
    models: Models,
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's likeliest, as an index into `HYPOTHESES`, and the least costs of still ones.

    `signal` (patch, frequency) is its blurred energy, and `noise` the variance of each value.
    `situations` (patch,) choose the prior.
    """
    judged = np.flatnonzero(~guesses.settled) if guesses else np.arange(len(signal))
    chosen = guesses.hypotheses.copy() if guesses else np.empty(len(signal), int)
    frames = buffer("judged", len(judged), len(JUDGED) // LANES, spectra.pictures, 2 * LANES)
    _gather(spectra.values, judged, JUDGED, frames)
    batch = aligned(BATCH, spectra.pictures, 2 * LANES)
    levels = signal[judged].take(JUDGED, 1), noise[judged].take(JUDGED, 1)
    search = _Search.begun(chosen[judged] if guesses else None, situations[judged])
    for _ in range(_CLIMBS):
        for hypothesis in in_any_order(np.flatnonzero(search.untried.any(1))):
            model, sign = models.of(known.HYPOTHESES[hypothesis])
            patches, costs = np.flatnonzero(search.untried[hypothesis]), search.costs[hypothesis]
            _judge(frames, *levels, patches, sign, *model.judged, batch, costs)
        _climb(search, known.NEGATIVE_LOG_PRIOR, known.NEIGHBOURS, known.IS_STILL)
    chosen[judged] = search.best[0]
    return chosen, search.costs[known.IS_STILL].min(0)


class _Search(NamedTuple):
    untried: np.ndarray
    """bool (hypothesis, patch): what to judge next."""
    costs: np.ndarray
    """(hypothesis, patch), or `_UNKNOWN`."""
    best: np.ndarray
    """([of all, of the still ones], patch): the hypotheses that the search climbs on from."""
    maybe_still: np.ndarray
    situations: np.ndarray

    @classmethod
    def begun(cls, guesses: np.ndarray | None, situations: np.ndarray) -> "_Search":
        count = len(situations)
        untried, maybe_still = np.tile(known.FIRST_GUESSES, (count, 1)), np.ones(count, bool)
        if guesses is not None:
            maybe_still = known.IS_STILL[guesses]
            untried = known.NEIGHBOURS[guesses] & (maybe_still[:, None] | ~known.IS_STILL)
        costs, best = np.full(untried.T.shape, _UNKNOWN), np.zeros((2, count), int)
        return cls(untried.T.copy(), costs, best, maybe_still, situations)


@kernel
def _climb(
    search: _Search, priors: np.ndarray, neighbours: np.ndarray, is_still: np.ndarray
) -> None:
    """Takes in what has just been judged, and marks what lies next to any new best."""
    untried, costs, best, maybe_still, situations = search
    for patch in range(costs.shape[1]):
        against = priors[situations[patch]]
        before = best[0, patch], best[1, patch]
        for hypothesis in range(len(costs)):
            if untried[hypothesis, patch]:
                untried[hypothesis, patch] = False
                for among in range(1 + is_still[hypothesis]):
                    rival = best[among, patch]
                    if (
                        costs[hypothesis, patch] + against[hypothesis]
                        < costs[rival, patch] + against[rival]
                    ):
                        best[among, patch] = hypothesis
        for among in range(1 + maybe_still[patch]):
            for hypothesis in range(len(costs) if best[among, patch] != before[among] else 0):
                if (
                    neighbours[best[among, patch], hypothesis]
                    and costs[hypothesis, patch] == _UNKNOWN
                ):
                    untried[hypothesis, patch] = maybe_still[patch] or not is_still[hypothesis]


@kernel
def _gather(
    values: np.ndarray, patches: np.ndarray, frequencies: np.ndarray, frames: np.ndarray
) -> None:
    """Fills (patch, group, frame, Complex) at these frequencies."""
    for patch in range(len(frames)):
        for at, frequency in enumerate(frequencies):
            source, lane = values[patches[patch], 0, frequency // LANES], frequency % LANES
            target = frames[patch, at // LANES]
            for n in range(len(target)):
                for part in (0, LANES):
                    target[n, part + at % LANES] = source[n, part + lane]


@kernel
def _judge(
    frames: np.ndarray,
    signal: np.ndarray,
    noise: np.ndarray,
    patches: np.ndarray,
    sign: float,
    strength: np.ndarray,
    variances: np.ndarray,
    vectors: np.ndarray,
    batch: np.ndarray,
    costs: np.ndarray,
) -> None:
    """These patches' negative log likelihoods."""
    _, groups, count, _ = frames.shape
    parts, levels, sums = scratch(BATCH, COMPLEX), scratch(BATCH, COMPLEX), scratch(BATCH, LANES)
    for patch in patches:
        costs[patch] = 0
    for group in range(groups):
        at = group * LANES
        for first in range(0, len(patches), BATCH):
            own = patches[first : first + BATCH]
            for n in range(BATCH):
                patch = own[min(n, len(own) - 1)]
                copy_complex(frames[patch, group], sign, batch[n])
                contrast = load(signal[patch], at) / load(strength, at)
                store_complex(levels[n], contrast, load(noise[patch], at))
                store(sums[n], 0, filled(0))
            for k in range(count):
                inners(vectors[group, k], batch, count, parts)
                for n in range(BATCH):
                    (real, imaginary), (contrast, floor) = (
                        load_complex(parts[n]),
                        load_complex(levels[n]),
                    )
                    expected = contrast * load(variances[group, k], 0) + floor
                    surprise = (real * real + imaginary * imaginary) / expected + rough_log(
                        expected
                    )
                    store(sums[n], 0, load(sums[n], 0) + surprise)
            for n, patch in enumerate(own):
                costs[patch] += total(load(sums[n], 0))
