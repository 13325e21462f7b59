"""Following the phase through a stream of frames, in constant memory."""

from collections import deque
from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.signature import Signature, Window

LONGEST_BRIDGE_WINDOWS = 2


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
        self.longest_bridge = 0 if signature.probe else LONGEST_BRIDGE_WINDOWS * signature.span
        self.verdicts = self.proofs_in_a_row = self.doubts_in_a_row = 0
        self.judged = -1
        """The last frame to have had its verdict."""
        self._latest: Proven | None = None
        self._detour = False
        self._frames: deque[tuple[int, int, float]] = deque(maxlen=signature.span)

    @property
    def phase(self) -> int | None:
        """What the newest window proves."""
        return self._latest.phase if self._latest and self.proofs_in_a_row else None

    def window(self) -> Window:
        """The newest frames."""
        return Window(*map(np.array, zip(*self._frames, strict=True)))

    def add(self, number: int, tick: int, brightness: float) -> Proven | None:
        """The frames that this one proves, if any. The arguments are as in a `Window`."""
        self._frames.append((number, tick, brightness))
        if len(self._frames) < self.signature.span:
            return None
        window, latest = self.window(), self._latest
        self.judged, self.verdicts = window.middle, self.verdicts + 1
        phase = self.signature.phase(window)
        if phase is None:
            self.proofs_in_a_row, self.doubts_in_a_row = 0, self.doubts_in_a_row + 1
            if latest and self.doubts_in_a_row <= self.longest_bridge:
                self._detour |= self.signature.shows_detour(window, latest.phase)
            return None
        bridged = self.doubts_in_a_row <= self.longest_bridge and not self._detour
        first = latest.stop if latest and latest.phase == phase and bridged else self.judged
        self.proofs_in_a_row, self.doubts_in_a_row = self.proofs_in_a_row + 1, 0
        self._latest, self._detour = Proven(first, self.judged + 1, phase), False
        return self._latest
