"""The order of a focus sweep, from its pictures.

As focus travels one way, each tile sharpens and then blurs again. A dip between two sharper shots
shows a wrong order, or a shot that is no part of the sweep. `logs` are `log_sharpness`.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

_HARMLESS_DIP, _SLIGHT_DIP = 0.35, 0.1
"""In log energy: what raises no suspicion, and what still counts against a shot."""
_LEAST_DISORDER = 0.12
_LEAST_TILES = 8
_BREATHING = 0.005
_MOST_POLISHED = 30
_NEARLY_BEST = np.log(0.75)


class Finding(NamedTuple):
    kind: Literal["order", "computed", "blurred"]
    shots: list[int]
    """All of them in a better order, or else the one at fault."""
    glaring: bool = False


def disorder(logs: np.ndarray, harmless: float = _HARMLESS_DIP) -> float:
    """The tiles' mean total depth of dips."""
    before, after = np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1]
    return float((np.minimum(before, after) - logs - harmless).clip(0).sum(axis=0).mean())


def examine_order(logs: np.ndarray, sizes: np.ndarray | None = None) -> Finding | None:
    """What would clearly mend the sweep, if it needs mending.

    `sizes` are the shots' magnifications. Lenses breathe one way, which settles close calls.
    """
    count, tiles = logs.shape
    if count < 3 or tiles < _LEAST_TILES or (present := disorder(logs)) < _LEAST_DISORDER:
        return None
    order = _best_order(logs, sizes)
    reordered = disorder(logs[order])
    sharp = (logs > _NEARLY_BEST).mean(axis=1)
    best = int(sharp.argmax())
    if count > 3 and sharp[best] > 0.7 and np.delete(sharp, best).max() < sharp[best] - 0.1:
        rest = np.delete(logs, best, axis=0)
        remains = min(disorder(rest), disorder(rest[_best_order(rest)]))
        # In its best place, a real shot would fit in.
        at_end = best in (0, count - 1) and disorder(rest) < present / 4
        if remains < present / 4 and (remains < reordered / 2 or (at_end and _spans(logs, best))):
            return Finding("computed", [best])
    dips = (np.minimum(logs[:-2], logs[2:]) - logs[1:-1] > _HARMLESS_DIP).mean(axis=1)
    worst = 1 + int(dips.argmax())
    shaken = count > 3 and dips.max() > 0.25 and sharp[worst] < 0.03
    if (
        shaken
        and disorder(np.delete(logs, worst, axis=0), _SLIGHT_DIP) < disorder(logs, _SLIGHT_DIP) / 8
    ):
        return Finding("blurred", [worst])
    return (
        Finding("order", order, present > 1 + 10 * reordered) if reordered < present / 4 else None
    )


def _spans(logs: np.ndarray, shot: int) -> bool:
    """Whether the shot is sharp even in tiles whose best other shots lie far apart."""
    peaks = np.delete(logs, shot, axis=0).argmax(axis=0)[logs[shot] > _NEARLY_BEST]
    return bool(np.ptp(np.percentile(peaks, [5, 95])) >= 3)


def _best_order(logs: np.ndarray, sizes: np.ndarray | None = None) -> list[int]:
    """It runs the same way as the present order, as far as that runs any way."""
    few = logs[:, :: -(-logs.shape[1] // 200)]
    squares = (few**2).mean(axis=1)
    apart = np.sqrt((squares[:, None] + squares - 2 * few @ few.T / few.shape[1]).clip(0))

    def cost(order: list[int]) -> float:
        return disorder(few[order]) + float(apart[order[:-1], order[1:]].sum())

    orders = [_shortest_path(apart), _seriated(few)]
    if len(logs) <= _MOST_POLISHED:
        orders = [_polished(order, cost) for order in orders]
    order = min(orders, key=cost)
    if sizes is not None and np.ptp(sizes) > _BREATHING:
        by_size = np.argsort(sizes).tolist()
        order = by_size if disorder(few[by_size]) < disorder(few[order]) + _SLIGHT_DIP else order
    onward = np.sign(np.diff(order)).sum() + np.corrcoef(order, sorted(order))[0, 1]
    return order if onward >= 0 else order[::-1]


def _seriated(logs: np.ndarray) -> list[int]:
    """Along the first axis of a correspondence analysis of shots and the tiles sharp in them."""
    shares = np.exp(3 * logs) + 1e-4
    shots, tiles = np.sqrt(shares.sum(axis=1)), np.sqrt(shares.sum(axis=0))
    axes = np.linalg.svd(shares / shots[:, None] / tiles, full_matrices=False)[0]
    return np.argsort(axes[:, 1] / shots).tolist()


def _shortest_path(distances: np.ndarray) -> list[int]:
    """Through all shots: the nearest ends of any two chains are joined, until one is left."""
    chains = {shot: [shot] for shot in range(len(distances))}
    for pair in np.argsort(distances, axis=None).tolist():
        one, other = divmod(pair, len(distances))
        if one in chains and other in chains and chains[one] is not chains[other]:
            left, right = chains.pop(one), chains.pop(other)
            joined = (
                left[:: 1 if left[-1] == one else -1] + right[:: 1 if right[0] == other else -1]
            )
            chains[joined[0]] = chains[joined[-1]] = joined
            if len(joined) == len(distances):
                break
    return joined


def _polished(order: list[int], cost: Callable[[list[int]], float]) -> list[int]:
    """Far out of focus, both ends of a sweep look alike, so a path may have joined them."""
    for _ in range(len(order)):
        others = [order[cut:] + order[:cut] for cut in range(len(order))]
        for start, stop in combinations(range(len(order) + 1), 2):
            others.append(order[:start] + order[start:stop][::-1] + order[stop:])
        if cost(best := min(others, key=cost)) > cost(order) - 1e-6:
            break
        order = best
    return order
