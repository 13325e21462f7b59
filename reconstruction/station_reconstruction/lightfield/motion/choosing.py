"""Which kind each patch is likely to be, judged on a few frequencies of its strongest colour."""

from typing import NamedTuple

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
from station_reconstruction.lightfield.motion.models import JUDGED, Models
from station_reconstruction.lightfield.motion.spectra import Spectra

_MANY_FRAMES = 12
"""From here on one group of frequencies will do, until a patch turns out to change."""
_CLIMBS = 7


class _Evidence(NamedTuple):
    """At the judged frequencies."""

    frames: np.ndarray
    """(patch, group, frame, Complex), as they are and conjugated."""
    conjugates: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    objections: np.ndarray
    """(patch, kind)"""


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
    all_groups = len(JUDGED) // LANES
    frames = aligned(2, len(signal), all_groups, spectra.pictures, 2 * LANES)
    _gather(spectra.values, JUDGED, *frames)
    objections = np.where(sliding > 0, kinds.OBJECTIONS_AT_OUTLINES, kinds.OBJECTIONS)
    evidence = _Evidence(*frames, signal.take(JUDGED, 1), noise.take(JUDGED, 1), objections)
    groups = 1 if spectra.pictures >= _MANY_FRAMES else all_groups
    if guesses is None:
        best = _climb(evidence, groups, np.tile(kinds.FIRST_GUESSES, (len(signal), 1)), models)
    else:
        still = kinds.IS_STILL[guesses]
        starts = kinds.NEIGHBOURS[guesses] & still[:, None]
        best = np.where(still, _climb(evidence, groups, starts, models), guesses)
    changing = ~kinds.IS_STILL[best]
    starts = kinds.NEIGHBOURS[best] & ~kinds.IS_STILL & changing[:, None]
    return np.where(changing, _climb(evidence, all_groups, starts, models), best)


def _climb(evidence: _Evidence, groups: int, untried: np.ndarray, models: Models) -> np.ndarray:
    """Steps through neighbouring kinds, from the best so far and from the best still one.

    If no start in `untried` (patch, kind) is still, no still kind is tried.
    """
    costs = np.full(untried.shape, np.inf, np.float32)
    still_too = (untried & kinds.IS_STILL).any()
    allowed = untried.any(1)[:, None] & (~kinds.IS_STILL | still_too)
    for _ in range(_CLIMBS):
        for kind in np.flatnonzero(untried.any(0)):
            model, sign = models.of(kinds.KINDS[kind])
            frames = evidence.frames if sign > 0 else evidence.conjugates
            levels = evidence.signal, evidence.noise
            _judge(frames, groups, *levels, *model.judged, untried, kind, costs)
        likely = costs + evidence.objections
        untried = kinds.NEIGHBOURS[likely.argmin(1)]
        if still_too:
            untried |= kinds.NEIGHBOURS[np.where(kinds.IS_STILL, likely, np.inf).argmin(1)]
        untried &= allowed & np.isinf(costs)
        if not untried.any():
            break
    return likely.argmin(1)


@kernel
def _gather(
    values: np.ndarray, frequencies: np.ndarray, frames: np.ndarray, conjugates: np.ndarray
) -> None:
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
    groups: int,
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
    count = frames.shape[2]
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
