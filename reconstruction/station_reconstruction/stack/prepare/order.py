"""The order of a focus sweep, from its pictures.

As focus travels one way, each tile sharpens and then blurs again. A dip between two sharper shots
shows a wrong order, or a shot that is no part of the sweep. `logs` are `log_sharpness`.
"""

from typing import Literal, NamedTuple

import numpy as np

_HARMLESS_DIP = 0.35
_LEAST_DISORDER = 0.25
_LEAST_TILES = 8
_MOST_POLISHED = 40
_NEARLY_BEST = np.log(0.6)


class Finding(NamedTuple):
    kind: Literal["order", "computed", "blurred"]
    shots: list[int]
    """All of them in a better order, or else the one at fault."""


def disorder(logs: np.ndarray) -> float:
    """The tiles' mean total depth of dips."""
    before, after = np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1]
    return float((np.minimum(before, after) - logs - _HARMLESS_DIP).clip(0).sum(axis=0).mean())


def examine_order(logs: np.ndarray) -> Finding | None:
    """What would clearly mend the sweep, if it needs mending."""
    count, tiles = logs.shape
    if count < 3 or tiles < _LEAST_TILES or (present := disorder(logs)) < _LEAST_DISORDER:
        return None
    order = _best_order(logs)
    reordered = disorder(logs[order])
    sharp = (logs > _NEARLY_BEST).mean(axis=1)
    best = int(sharp.argmax())
    if count > 3 and sharp[best] > 0.8 and np.delete(sharp, best).max() < sharp[best] - 0.15:
        rest = np.delete(logs, best, axis=0)
        remains = min(disorder(rest), disorder(rest[_best_order(rest)]))
        # In its best place, a real shot would fit in.
        at_end = best in (0, count - 1) and disorder(rest) < present / 4
        if remains < present / 4 and (remains < reordered / 2 or (at_end and _spans(logs, best))):
            return Finding("computed", [best])
    dips = (np.minimum(logs[:-2], logs[2:]) - logs[1:-1] > 2 * _HARMLESS_DIP).mean(axis=1)
    worst = 1 + int(dips.argmax())
    shaken = count > 3 and dips.max() > 0.4 and sharp[worst] < 0.03
    if shaken and disorder(np.delete(logs, worst, axis=0)) < present / 4:
        return Finding("blurred", [worst])
    return Finding("order", order) if reordered < present / 4 else None


def _spans(logs: np.ndarray, shot: int) -> bool:
    """Whether the shot is sharp even in tiles whose best other shots lie far apart."""
    peaks = np.delete(logs, shot, axis=0).argmax(axis=0)[logs[shot] > _NEARLY_BEST]
    return bool(np.ptp(np.percentile(peaks, [10, 90])) >= 4)


def _best_order(logs: np.ndarray) -> list[int]:
    """It runs the same way as the present order, as far as that runs any way."""
    paths = [_shortest_path(features) for features in (logs, np.exp(logs / 2))]
    order = min(paths, key=lambda path: disorder(logs[path]))
    if len(order) <= _MOST_POLISHED:
        order = _polished(logs[:, :: -(-logs.shape[1] // 150)], order)
    return (
        order
        if np.sign(np.diff(order)).sum() + np.corrcoef(order, sorted(order))[0, 1] >= 0
        else order[::-1]
    )


def _shortest_path(features: np.ndarray) -> list[int]:
    """Through all rows: the nearest ends of any two chains are joined, until one is left."""
    squares = (features**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * features @ features.T
    chains = {shot: [shot] for shot in range(len(features))}
    for pair in np.argsort(distances, axis=None).tolist():
        one, other = divmod(pair, len(features))
        if one in chains and other in chains and chains[one] is not chains[other]:
            left, right = chains.pop(one), chains.pop(other)
            joined = (
                left[:: 1 if left[-1] == one else -1] + right[:: 1 if right[0] == other else -1]
            )
            chains[joined[0]] = chains[joined[-1]] = joined
            if len(joined) == len(features):
                break
    return joined


def _polished(logs: np.ndarray, order: list[int]) -> list[int]:
    """Far out of focus, both ends of a sweep look alike, so a path may have joined them."""
    for _ in range(len(order)):
        cuts = range(1, len(order))
        others = [order[cut:] + order[:cut] for cut in cuts]
        others += [order[:cut][::-1] + order[cut:] for cut in cuts]
        others += [order[:cut] + order[cut:][::-1] for cut in cuts]
        best = min(others, key=lambda other: disorder(logs[other]))
        if disorder(logs[best]) >= disorder(logs[order]) - 1e-3:
            break
        order = best
    return order
