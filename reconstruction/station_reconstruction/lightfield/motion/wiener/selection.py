"""Which hypothesis fits each patch best, judged on a few frequencies of its strongest colour."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    filled,
    inner,
    load,
    load_complex,
    rough_log,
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
    frames = buffer("judged", 2, len(judged), len(JUDGED) // LANES, spectra.pictures, 2 * LANES)
    _gather(spectra.values, judged, JUDGED, *frames)
    levels = signal[judged].take(JUDGED, 1), noise[judged].take(JUDGED, 1)
    search = _Search.begun(chosen[judged] if guesses else None, situations[judged])
    for _ in range(_CLIMBS):
        for hypothesis in in_any_order(np.flatnonzero(search.untried.any(1))):
            model, sign = models.of(known.HYPOTHESES[hypothesis])
            evidence = frames[int(sign < 0)], *levels
            _judge(*evidence, *model.judged, search.untried[hypothesis], search.costs[hypothesis])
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
    values: np.ndarray,
    patches: np.ndarray,
    frequencies: np.ndarray,
    frames: np.ndarray,
    conjugates: np.ndarray,
) -> None:
    """Fills (patch, group, frame, Complex) at these frequencies, as they are and conjugated."""
    for patch in range(len(frames)):
        for at, frequency in enumerate(frequencies):
            source, lane = values[patches[patch], 0, frequency // LANES], frequency % LANES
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
    costs: np.ndarray,
) -> None:
    """Each untried patch's negative log likelihood."""
    _, groups, count, _ = frames.shape
    for patch in range(len(frames)):
        if untried[patch]:
            surprise = filled(0)
            for group in range(groups):
                at = group * LANES
                contrast = load(signal[patch], at) / load(strength, at)
                for k in range(count):
                    real, imaginary = inner(vectors[group, k], frames[patch, group], count)
                    expected = contrast * load(variances[group, k], 0) + load(noise[patch], at)
                    surprise += (real * real + imaginary * imaginary) / expected
                    surprise += rough_log(expected)
            costs[patch] = total(surprise)
