"""Proof by marker frames, for running orders whose own brightness spells nothing."""

from collections import deque

import numpy as np

from capture_station.acquisition.sync.proof import Observation, Proven, Prover
from capture_station.config.markers import shows_marker


class MarkerTracker(Prover):
    """A run of frames is proven if the markers at its ends are exactly one cycle apart.

    `marker` opens each cycle. `polarities` holds 1, or -1 for a panel that shows the inverse.
    """

    kind = "markers"

    def __init__(
        self, length: int, marker: tuple[int, ...], polarities: tuple[int, ...] = (1,)
    ) -> None:
        super().__init__(length, span=length + len(marker))
        self._marker, self._polarities = marker, polarities
        self._frames: deque[Observation] = deque(maxlen=length + len(marker))
        self._last: tuple[int, int] | None = None
        """The first frame and the polarity of the latest marker."""
        self._stop = 0

    def add(self, frame: Observation) -> list[Proven]:
        self._frames.append(frame)
        first = frame.number - len(self._marker) + 1
        if self._last and first > self._last[0] + self.length:
            self.phase = None
        if not (polarity := self._polarity_of_marker(first)):
            return []
        agree, self._last = self._last == (first - self.length, polarity), (first, polarity)
        self.phase = -first % self.length if agree else None
        if self.phase is None:
            return []
        start, self._stop = max(first - self.length, self._stop), frame.number + 1
        self.established = True
        return [Proven(start, self._stop, self.phase)]

    def _polarity_of_marker(self, first: int) -> int:
        """0 unless the newest frames, from `first` on, are all there and show the marker."""
        size = len(self._marker)
        if len(self._frames) < size or self._frames[-size].number != first:
            return 0
        cycle = np.array([frame.brightness for frame in self._frames])
        return next((p for p in self._polarities if shows_marker(p * cycle, self._marker)), 0)
