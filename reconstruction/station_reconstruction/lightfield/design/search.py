"""Searches among sets whose codes open given numbers of cells, so that the signature holds."""

from collections.abc import Callable

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.design.coherence import Coherence
from station_reconstruction.lightfield.design.constraints import is_invertible, random_codes

_POOL = 2048
"""Random codes drawn for each place in the cycle. A candidate takes one from each pool."""
_BATCH = 1000
_DRAWS_FOR_A_START = 5000
_FIRST_TOLERANCE_DB = 0.01


def least_coherent(
    coherence: Coherence,
    grid: tuple[int, int],
    counts: np.ndarray,
    candidates: int,
    random: np.random.Generator,
    progress: Progress = silent,
) -> np.ndarray:
    """Of that many random sets, the invertible one of least coherence."""
    pools = random_codes(grid, np.tile(counts, (_POOL, 1)), random)
    projected, places = coherence.project(pools), np.arange(len(counts))
    best = _random_invertible(grid, counts, random)
    least = coherence(best[None])[0]
    for done in range(0, candidates, _BATCH):
        picks = random.integers(_POOL, size=(min(_BATCH, candidates - done), len(counts)))
        scores = coherence.of_projected(projected[picks, places])
        for index in np.argsort(scores)[: np.count_nonzero(scores < least)]:
            if is_invertible(codes := pools[picks[index], places]):
                best, least = codes, scores[index]
                break
        progress("Candidates", done + len(picks), candidates)
    return best


def least_error(
    error_db: Callable[[np.ndarray], float],
    grid: tuple[int, int],
    counts: np.ndarray,
    candidates: int,
    random: np.random.Generator,
    progress: Progress = silent,
) -> np.ndarray:
    """An invertible set of low error, reached by annealing over that many small changes."""
    best = codes = _random_invertible(grid, counts, random)
    least = error = error_db(codes)
    for done in range(candidates):
        changed = _with_one_cell_moved(codes, random)
        new_error = error_db(changed)
        tolerance = _FIRST_TOLERANCE_DB * (1 - done / candidates) * random.exponential()
        if new_error < error + tolerance and is_invertible(changed):
            codes, error = changed, new_error
            if error < least:
                best, least = codes, error
        progress("Candidates", done + 1, candidates)
    return best


def _random_invertible(
    grid: tuple[int, int], counts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    for _ in range(_DRAWS_FOR_A_START):
        if is_invertible(codes := random_codes(grid, counts, random)):
            return codes
    raise ReconstructionError("No such set of codes is invertible. Ask for a larger --count.")


def _with_one_cell_moved(codes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    changed = codes.copy()
    cells = changed[random.integers(len(codes))].reshape(-1)
    opened, closed = (random.choice(np.flatnonzero(cells == state)) for state in (0, 1))
    cells[opened], cells[closed] = 1, 0
    return changed
