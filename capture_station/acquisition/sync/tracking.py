"""Following the phase through a stream of frames, in constant memory."""

from collections import deque
from typing import NamedTuple

import numpy as np

from capture_station.acquisition.sync.detours import STRIDE, DetourFinder
from station_reconstruction.lightfield.signature import Signature, Window

CONFIRMATIONS = 12
"""Windows in a row that establish the code set. Another set may fit a few of them by chance."""
LONGEST_BRIDGE_WINDOWS = 2


class Proven(NamedTuple):
    """Frames `first` up to but not including `stop` have this phase."""

    first: int
    stop: int
    phase: int


class PhaseTracker:
    """Gives each frame its verdict soon after the window around it is full.

    Nothing counts as proven until the code set is `established`. Then, while the phase holds,
    one window speaks for `STRIDE` frames. Otherwise each has its own.

    A flash or a passing hand spoils every window that it falls in. Frames in such a stretch still
    count as proven if it is short, has one phase at both ends and shows no detour in between.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.longest_bridge = 0 if signature.probe else LONGEST_BRIDGE_WINDOWS * signature.span
        self.verdicts = self.proofs_in_a_row = self.doubts_in_a_row = 0
        self.established = False
        self.judged = -1
        """The last frame to have had its verdict."""
        self._latest: Proven | None = None
        self._detours, self._detour = DetourFinder(signature), False
        self._frames: deque[tuple[int, int, float]] = deque(maxlen=signature.span + STRIDE)
        self._waiting = 0

    @property
    def phase(self) -> int | None:
        """What the latest verdict proves."""
        return self._latest.phase if self._latest and self.proofs_in_a_row else None

    def window(self, age: int = 0) -> Window:
        """The newest frames but `age`."""
        frames = list(self._frames)[-self.signature.span - age : -age or None]
        return Window(*map(np.array, zip(*frames, strict=True)))

    def add(self, number: int, tick: int, brightness: float) -> list[Proven]:
        """The frames that are proven by now, and were not before. Arguments are as in `Window`."""
        self._frames.append((number, tick, brightness))
        self._waiting += len(self._frames) >= self.signature.span
        return self.catch_up() if self.phase is None or self._waiting == STRIDE else []

    def catch_up(self) -> list[Proven]:
        """Judge every frame whose window is full."""
        waiting, self._waiting = self._waiting, 0
        if waiting > 1 and self._proven_phase(window := self.window()) == self.phase:
            verdicts = [self._judge(window, self.phase, waiting)]
        else:
            windows = map(self.window, reversed(range(waiting)))
            verdicts = [self._judge(window, self._proven_phase(window), 1) for window in windows]
        return [proven for proven in verdicts if proven]

    def _proven_phase(self, window: Window) -> int | None:
        phase = self.signature.phase(window)
        return None if phase is None or self._detours.finds(window, phase) else phase

    def _judge(self, window: Window, phase: int | None, frames: int) -> Proven | None:
        latest = self._latest
        self.judged, self.verdicts = window.middle, self.verdicts + frames
        if phase is None:
            self.proofs_in_a_row, self.doubts_in_a_row = 0, self.doubts_in_a_row + 1
            if latest and self.doubts_in_a_row <= self.longest_bridge:
                self._detour |= self._detours.finds(window, latest.phase)
            return None
        self._detours.learn(window, phase)
        bridged = self.doubts_in_a_row <= self.longest_bridge and not self._detour
        first = latest.stop if latest and latest.phase == phase and bridged else self.judged
        self.proofs_in_a_row, self.doubts_in_a_row = self.proofs_in_a_row + frames, 0
        self.established |= self.proofs_in_a_row >= CONFIRMATIONS
        if not self.established:
            return None
        self._latest, self._detour = Proven(first, self.judged + 1, phase), False
        return self._latest
