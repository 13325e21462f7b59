"""Ordering codes so that the viewpoint moves little, since optical flow takes that for motion."""

import itertools

import numpy as np

from station_reconstruction.lightfield.design.constraints import LEAST_STEP, is_provable

_TOURS = 200


def viewpoint_step(codes: np.ndarray) -> float:
    """How far the centre of the open cells moves from one code to the next on average, in cells."""
    return float(_distances(codes)[np.arange(len(codes)), np.roll(range(len(codes)), 1)].mean())


def smooth_order(codes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same codes in the smoothest order found that still spells a strong signature."""
    distances = _distances(codes)
    brightness = np.log(codes.sum((1, 2)))
    too_alike = abs(brightness[:, None] - brightness) < LEAST_STEP
    costs = distances + too_alike * len(codes) * distances.max()
    tours = [_untangled(random.permutation(len(codes)), costs) for _ in range(_TOURS)]
    orders = sorted((codes[tour] for tour in tours), key=viewpoint_step)
    provable = (o for o in orders if is_provable(o.sum((1, 2))))
    return next(provable, _swapped_among_equals(codes, distances))


def _distances(codes: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(codes.shape[1:])
    centres = (codes * (columns + 1j * rows)).sum((1, 2)) / codes.sum((1, 2))
    return abs(centres[:, None] - centres)


def _untangled(tour: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Reverse stretches of a round trip for as long as that shortens it (2-opt)."""
    while True:
        after = np.roll(tour, -1)
        legs = distances[tour, after]
        crossed = distances[np.ix_(tour, tour)] + distances[np.ix_(after, after)]
        savings = np.triu(legs[:, None] + legs - crossed, 2)
        first, last = np.unravel_index(savings.argmax(), savings.shape)
        if savings[first, last] < 1e-9:
            return tour
        tour[first + 1 : last + 1] = tour[last:first:-1]


def _swapped_among_equals(codes: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A smoother order with the very same sequence of counts, and so the same signature."""
    counts, tour = codes.sum((1, 2)), np.arange(len(codes))
    for a, b in itertools.combinations(range(len(codes)), 2):
        if counts[a] == counts[b]:
            swapped = tour.copy()
            swapped[[a, b]] = tour[[b, a]]
            tour = min(tour, swapped, key=lambda t: distances[t, np.roll(t, 1)].sum())
    return codes[tour]
