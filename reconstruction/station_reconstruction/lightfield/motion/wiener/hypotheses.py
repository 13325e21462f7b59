"""The hypotheses about a patch: how far away it is, and how it changes despite being followed."""

from typing import NamedTuple

import numpy as np


class Change(NamedTuple):
    """Makes frames count for less, the farther they are from the wanted one."""

    speed: float = 0
    """Of the motion that was not followed, in px per frame."""
    share: float = 0
    """The part of the patch that moves so, such as the background beside a followed outline."""
    side: int = 0
    """1 if only later frames are affected, as when something covers the patch. -1 for earlier."""

    def delays(self, times: np.ndarray) -> np.ndarray:
        """For how many frames it acts between each two of these times, as (time, time)."""
        moments = (times * self.side).clip(0) if self.side else times
        return abs(moments[:, None] - moments)


class PatchHypothesis(NamedTuple):
    disparity: float
    spread: float
    """Of the disparities within the patch, in px per view."""
    change: Change


STILL = Change()
_CREEPING, _TOUCHED = Change(0.015, 1), Change(1.5, 0.05)
CHANGES = [
    _CREEPING,
    _TOUCHED,
    Change(0.06, 1),
    Change(0.25, 1),
    Change(0.4, 0.2),
    Change(0.12, 0.4),
    Change(1, 1, side=1),
    Change(1, 1, side=-1),
    Change(1.2, 0.5),
]


def _family(change: Change, spread: float, *disparities: float) -> list[PatchHypothesis]:
    both_ways = sorted({0.0, *disparities, *(-d for d in disparities)})
    return [PatchHypothesis(disparity, spread, change) for disparity in both_ways]


_CHANGING_SPREAD = 0.3
_FLAT = _family(STILL, 0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5)
_SLOPING = _family(STILL, 0.35, 0.5, 1, 1.5, 2, 3, 4, 5, 6)
_DEEP = _family(STILL, 1, 1.5, 3.5, 5.5, 7.5)
_LAYERED = _family(STILL, 3, 4)
_FAMILIES = [
    _FLAT,
    _SLOPING,
    _DEEP,
    _LAYERED,
    *(_family(change, _CHANGING_SPREAD, 0.5, 1, 1.8, 4) for change in CHANGES),
]

HYPOTHESES = [hypothesis for family in _FAMILIES for hypothesis in family]
IS_STILL = np.array([hypothesis.change == STILL for hypothesis in HYPOTHESES])
IS_STEADY = np.array([each.change.speed < 0.1 for each in HYPOTHESES])
"""Still, or changing so slowly that a few frames make no difference."""
FIRST_GUESSES = np.array(
    [hypothesis in _SLOPING and hypothesis.disparity in (-1, 0, 1) for hypothesis in HYPOTHESES]
)
_WIDE = {k for k in HYPOTHESES if k.change == STILL and abs(k.disparity) + k.spread > 2.2}
"""Parallax so wide that it can mimic any change."""
_DEFOCUS = np.abs([hypothesis.disparity for hypothesis in HYPOTHESES])
PARALLAX = np.where([hypothesis in _LAYERED for hypothesis in HYPOTHESES], 0, _DEFOCUS)
"""In px per view. Layered hypotheses name no depth, and also fit the grain of plain patches."""
_ANYWHERE = 2 * _DEFOCUS + ~IS_STILL * (6 + 2 * _DEFOCUS**3)
ANYWHERE, AT_OUTLINE, IN_A_SCAN = range(3)
NEGATIVE_LOG_PRIOR = _ANYWHERE + np.array(
    [np.zeros(len(HYPOTHESES)), [100 * (each in _WIDE) for each in HYPOTHESES], 300 * ~IS_STILL]
)
"""(situation, hypothesis)

Plain patches go for little disparity. Change is apt to mimic much of it, above all while the open
cells scan the aperture, and wide parallax to mimic the change at a moving outline.
"""


def _neighbours(hypothesis: PatchHypothesis) -> list[PatchHypothesis]:
    """Its family's next disparities and others' closest. Most still ones try few changes."""
    found = [
        PatchHypothesis(0.0, _CHANGING_SPREAD, change) for change in CHANGES if hypothesis in _WIDE
    ]
    for family in _FAMILIES:
        closest = min(family, key=lambda other: abs(other.disparity - hypothesis.disparity))
        if closest == hypothesis:
            at = family.index(hypothesis)
            found += family[max(at - 1, 0) : at + 2]
        elif family is _LAYERED and hypothesis not in _DEEP:
            continue
        elif hypothesis.change != STILL or closest.change in (STILL, _CREEPING, _TOUCHED):
            found.append(closest)
    return found


NEIGHBOURS = np.array(
    [[other in near for other in HYPOTHESES] for near in map(set, map(_neighbours, HYPOTHESES))]
)
"""bool (hypothesis, hypothesis): where the search for a patch's hypothesis may step next."""
