"""The baseline: invert the codes at each pixel (Liang et al. 2008).

It is exact for a still scene, and breaks on anything that moves.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.methods import LightFieldTraits

TRAITS = LightFieldTraits()


def survey(film: Film) -> dict[str, Any]:
    return {}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    for number in wanted:
        used = _nearest_of_each_code(film, number)
        frames = np.stack([film.read(n) for n in used])
        views = np.tensordot(_inverse(film.codes[film.labels[used]]), frames, 1)
        window = np.full(film.shape[:2], len(used), np.float32)
        yield LightField(number, views, {"window": window})


def _nearest_of_each_code(film: Film, number: int) -> list[int]:
    """One frame for each code. A neighbouring cycle stands in for a lost frame."""
    candidates = film.nearest(number, 3 * len(film.codes))
    _, first = np.unique(film.labels[candidates], return_index=True)
    return sorted(candidates[first].tolist())


def _inverse(codes: np.ndarray) -> np.ndarray:
    """From frames to views, as (row, column, frame).

    Where too few codes leave the views open, it gives those that differ least from one another.
    """
    mixing = codes.reshape(len(codes), -1).astype(float)
    light = mixing.sum(1)
    inverse = np.linalg.pinv(mixing, rcond=1e-6)
    inverse += np.outer(1 - inverse @ light, light / (light @ light))
    return inverse.reshape(*codes.shape[1:], -1).astype(np.float32)
