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


class Kind(NamedTuple):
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


def _family(change: Change, spread: float, *disparities: float) -> list[Kind]:
    both_ways = sorted({0.0, *disparities, *(-d for d in disparities)})
    return [Kind(disparity, spread, change) for disparity in both_ways]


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

KINDS = [kind for family in _FAMILIES for kind in family]
IS_STILL = np.array([kind.change == STILL for kind in KINDS])
FIRST_GUESSES = np.array([kind in _SLOPING and kind.disparity in (-1, 0, 1) for kind in KINDS])
_WIDE = {k for k in KINDS if k.change == STILL and abs(k.disparity) + k.spread > 2.2}
"""Parallax so wide that it can mimic any change."""
_DEFOCUS = np.abs([kind.disparity for kind in KINDS])
_ANYWHERE = 2 * _DEFOCUS + ~IS_STILL * (6 + 2 * _DEFOCUS**3)
OBJECTIONS = np.array([_ANYWHERE, _ANYWHERE + [100 * (kind in _WIDE) for kind in KINDS]])
"""Negative log priors ([elsewhere, at a moving outline], kind).

Plain patches go for little disparity, and change is apt to mimic much.
"""


def _neighbours(kind: Kind) -> list[Kind]:
    """Its family's next disparities and others' closest. Most still ones try few changes."""
    found = [Kind(0.0, _CHANGING_SPREAD, change) for change in CHANGES if kind in _WIDE]
    for family in _FAMILIES:
        closest = min(family, key=lambda other: abs(other.disparity - kind.disparity))
        if closest == kind:
            at = family.index(kind)
            found += family[max(at - 1, 0) : at + 2]
        elif family is _LAYERED and kind not in _DEEP:
            continue
        elif kind.change != STILL or closest.change in (STILL, _CREEPING, _TOUCHED):
            found.append(closest)
    return found


NEIGHBOURS = np.array(
    [[other in near for other in KINDS] for near in map(set, map(_neighbours, KINDS))]
)
"""bool (kind, kind): where the search for a patch's kind may step next."""
