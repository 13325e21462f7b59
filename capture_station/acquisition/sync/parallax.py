"""Telling apart two codes that are equally bright, by the pictures that they make.

Each code sees the scene from its own viewpoints. So wherever the scene stands still, a frame
repeats the one that had its code a cycle earlier, and differs from that frame's neighbours.
"""

from dataclasses import dataclass

import numpy as np

from capture_station.acquisition.sync.proof import Observation

_CYCLES = 3
_CLEARLY, _ABOVE_NOISE = 3.0, 5.0
"""A block votes if one picture is this many times farther than the other, and than the noise."""
_LEAST_VOTES, _MAJORITY = 8, 6


@dataclass(frozen=True)
class _Seen:
    frame: Observation
    code: int
    proven: bool


class PictureMemory:
    """The thumbnails of the last few cycles."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._seen: dict[int, _Seen] = {}

    def remember(self, frame: Observation, code: int, proven: bool) -> None:
        """A frame that was proven before stays so, unless it now has another code."""
        if frame.thumbnail is None:
            return
        before = self._seen.get(frame.number)
        proven |= before is not None and before.proven and before.code == code
        self._seen[frame.number] = _Seen(frame, code, proven)
        if len(self._seen) > (_CYCLES + 1) * self._length + 1:
            del self._seen[min(self._seen)]

    def rules_out(self, frame: Observation, code: int, step: int) -> bool:
        """Whether the frame shows `code` and not the one `step` (1 or -1) further on.

        One proven cycle settles it. An unproven one may itself have slipped, so it takes two.
        """
        if frame.thumbnail is None:
            return False
        rival, weight = (code + step) % self._length, 0
        for number, own in reversed(self._seen.items()):
            other = self._seen.get(number + step)
            if other is None or frame.number in (number, number + step):
                continue  # no frame vouches for itself
            if (own.code, other.code) == (code, rival):
                weight += (1 + own.proven) * _is_nearer(frame, own.frame, other.frame)
                if weight >= 2:
                    return True
        return False


def _is_nearer(frame: Observation, own: Observation, rival: Observation) -> bool:
    """A sign test over the blocks. Where something moves they vote for neither, or at random."""
    pictures = np.array([frame.thumbnail, own.thumbnail, rival.thumbnail])
    logs = np.log(np.maximum(pictures, 0) + 0.02 * np.abs(pictures).mean(axis=1)[:, None] + 1e-9)
    changes = logs[1:] - logs[0]
    to_own, to_rival = np.abs(changes - np.median(changes, axis=1)[:, None])
    least = _ABOVE_NOISE * np.median(np.minimum(to_own, to_rival)) + 1e-3
    ayes = np.count_nonzero(to_rival > np.maximum(_CLEARLY * to_own, least))
    noes = np.count_nonzero(to_own > np.maximum(_CLEARLY * to_rival, least))
    return bool(ayes >= _LEAST_VOTES + _MAJORITY * noes)
