"""Following the phase through a stream of frames, in constant memory."""

from collections import deque
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.signature import Signature

LONGEST_BRIDGE_WINDOWS = 2
_DETOUR_EVIDENCE = 3.0


class Proven(NamedTuple):
    """Frames `first` up to but not including `stop` have this phase."""

    first: int
    stop: int
    phase: int


class PhaseTracker:
    """Gives each frame its verdict half a window after it was added.

    A flash or a passing hand spoils every window that it falls in. Frames in such a stretch still
    count as proven if it is short, has one phase at both ends and shows no detour in between.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.frames = 0
        self.judged: int | None = None
        """The last frame to have had its verdict."""
        self.proofs_in_a_row = 0
        self.doubts_in_a_row = 0
        self._latest: Proven | None = None
        self.longest_bridge = LONGEST_BRIDGE_WINDOWS * signature.window
        self._history: deque[tuple[int, float]] = deque(maxlen=2 * self.longest_bridge)
        self._counts = np.zeros((2, signature.window), int)
        self._brightness = np.zeros(signature.window)

    @property
    def phase(self) -> int | None:
        """What the newest window proves."""
        return self._latest.phase if self._latest and self.proofs_in_a_row else None

    @property
    def window(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The newest frames, as `Signature.phase` takes them."""
        return self._counts[0], self._counts[1], self._brightness

    def add(self, number: int, tick: int, brightness: float) -> Proven | None:
        """The frames that this one proves, if any. The arguments are as in `Signature.phase`."""
        self._counts[:, :-1], self._brightness[:-1] = self._counts[:, 1:], self._brightness[1:]
        self._counts[:, -1], self._brightness[-1] = (number, tick), brightness
        self._history.append((number, brightness))
        self.frames += 1
        if self.frames < self.signature.window:
            return None
        first = self.judged = int(self._counts[0, self.signature.window // 2])
        phase, latest = self.signature.phase(*self.window), self._latest
        if phase is None:
            self.proofs_in_a_row, self.doubts_in_a_row = 0, self.doubts_in_a_row + 1
            return None
        if latest and latest.phase == phase and self._bridges(latest, first):
            first = latest.stop
        self.proofs_in_a_row, self.doubts_in_a_row = self.proofs_in_a_row + 1, 0
        self._latest = Proven(first, self.judged + 1, phase)
        return self._latest

    def _bridges(self, latest: Proven, end: int) -> bool:
        if not self.doubts_in_a_row:
            return True
        if self.signature.probe or self.doubts_in_a_row > self.longest_bridge:
            return False
        stretch = [frame for frame in self._history if latest.stop - 1 <= frame[0] <= end]
        numbers, brightness = map(np.array, zip(*stretch, strict=True))
        return not _shows_detour(self.signature, numbers + latest.phase, brightness)


def _shows_detour(signature: Signature, codes: np.ndarray, brightness: np.ndarray) -> bool:
    """Whether a run of frames fits the next or the previous codes better than its own.

    A stray strobe and a missed one would leave such a run. Changes from frame to frame are
    compared, with each misfit capped, so that a flash speaks for neither.
    """
    seen = np.diff(signature.scaled(brightness))

    def misfit(shift: int) -> np.ndarray:
        expected = np.diff(signature.expected[(codes + shift) % signature.length])
        return np.minimum((seen - expected) ** 2 / signature.expected.var(), 1)

    runs = (accumulate(misfit(0) - misfit(shift), lambda a, b: max(a, 0) + b) for shift in (-1, 1))
    return any(max(run) > _DETOUR_EVIDENCE for run in runs)
