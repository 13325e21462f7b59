"""Shots that do not belong: with no signal, or with another scene in all or part of them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from station_reconstruction.stack.prepare.likeness import likeness, likeness_despite_blur

_LEAST_SIGNAL = 1 / 6
"""Of a neighbour's contrast. A shot that is any less dark is levelled instead."""
_BLACK = 1e-3
_UNRELATED, _ALIKE = 0.55, 0.85
"""Scores of likeness. Between them a pair is judged against the burst's other pairs."""
_ODD_FACTOR, _AGREEING_FACTOR, _ODD_SHARE = 2.5, 1.35, 0.04


def is_black(thumbnails: Sequence[np.ndarray]) -> bool:
    return max(float(picture.max()) for picture in thumbnails) < _BLACK


def without_signal(thumbnails: Sequence[np.ndarray], gains: Sequence[float]) -> list[int]:
    """Shots whose contrast falls away at once, by more than their intended `gains` explain.

    A gradual fade, as at the ends of a microscope's sweep, is followed.
    """
    contrast = np.array([picture.std() for picture in thumbnails])
    brightness = np.array([picture.mean() for picture in thumbnails])
    start = int(np.argsort(contrast / gains)[len(gains) * 2 // 3])
    if contrast[start] < 0.02 * brightness[start]:  # A plain scene has only its brightness.
        contrast, start = brightness, int(np.argsort(brightness / gains)[len(gains) // 2])
    blank = []
    for shots in (range(start + 1, len(gains)), range(start - 1, -1, -1)):
        good = start
        for shot in shots:
            # A longer exposure may burn out, and so lose contrast instead of gaining it.
            intended = min(gains[shot] / gains[good], gains[good] / gains[shot])
            burnt = (thumbnails[shot] > 0.98).mean() > 0.9 > (thumbnails[good] > 0.98).mean() + 0.2
            if burnt or contrast[shot] < _LEAST_SIGNAL * intended * contrast[good]:
                blank.append(shot)
            else:
                good = shot
    return sorted(blank)


def scenes(thumbnails: Sequence[np.ndarray], gains: Sequence[float]) -> list[list[int]]:
    """The shots in groups that each show one scene, in the order of their first shots."""

    @cache
    def score(one: int, other: int) -> float:
        pair = thumbnails[one], thumbnails[other]
        if (plain := likeness(*pair).score) > _ALIKE:
            return plain
        # Where one of a bracket's shots clips, the other must not count either.
        most = max(gains[one], gains[other])
        clipped = [np.minimum(thumbnails[n] * np.float32(most / gains[n]), 1) for n in (one, other)]
        if gains[one] != gains[other] and (np.maximum(*clipped) > 0.7).mean() > 0.4:
            return 1  # Too little is left to compare.
        return max(likeness_despite_blur(*pair), likeness(*clipped).score)

    usual = float(np.median([1 - score(n - 1, n) for n in range(1, len(thumbnails))]))
    least = np.clip(1 - 8 * usual, _UNRELATED, _ALIKE)
    groups, latest = [[0]], [0]
    for shot in range(1, len(thumbnails)):
        fitting = (n for n in latest[:4] if any(score(m, shot) > least for m in groups[n][:-4:-1]))
        if (group := next(fitting, len(groups))) == len(groups):
            groups.append([])
        groups[group].append(shot)
        latest = [group, *(n for n in latest if n != group)]
    return groups


def partly_odd(means: np.ndarray) -> list[int]:
    """Shots with an area far darker or brighter than in two neighbours that agree there.

    `means` is (shot, block): aligned light, each shot at the same level, NaN where not valid.
    """
    if (count := len(means)) < 3:
        return []
    logs = np.log(means.clip(0) + 0.05 * np.nanmean(means.clip(0)) + 1e-9)
    odd = []
    for shot in range(count):
        near = {0: [1, 2], count - 1: [-2, -3]}.get(shot, [shot - 1, shot + 1])
        agree = abs(logs[near[0]] - logs[near[1]]) < np.log(_AGREEING_FACTOR)
        apart = abs(logs[shot] - logs[near]).min(axis=0) > np.log(_ODD_FACTOR)
        if (agree & apart).mean() > _ODD_SHARE:
            odd.append(shot)
    return odd
