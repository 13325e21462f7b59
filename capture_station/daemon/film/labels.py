"""From a stream's proofs to the take's `Phase` records."""

from capture_station.daemon.film.recorder import Recorder
from capture_station.storage.records import Phase
from station_reconstruction.lightfield.tracking import Proven

FRAMES_PER_RECORD = 8
"""Few, since frames whose record is not yet written lose their labels in a crash."""


class Labeller:
    """Labels frames from `first` on. Adding `offset` turns the stream's numbers into the take's."""

    def __init__(self, recorder: Recorder, first: int, offset: int, code_count: int) -> None:
        self.labelled = 0
        self._recorder, self._offset, self._code_count = recorder, offset, code_count
        self._start = self._stop = first
        self._phase: int | None = None

    def add(self, proven: Proven | None, filmed: int) -> None:
        """Frames from `filmed` on are not part of the take."""
        if proven is None:
            return
        first = max(proven.first + self._offset, self._stop)
        stop = min(proven.stop + self._offset, filmed)
        if first >= stop:
            return
        if self._phase is not None and proven.phase != self._phase:
            slip = (proven.phase - self._phase) % self._code_count
            self._recorder.remark(
                f"The panel slipped by {slip} of {self._code_count} codes shortly before frame "
                f"{first}. Check the strobe cable for interference."
            )
        if first > self._stop or proven.phase != self._phase:
            self.flush()
            self._start, self._phase = first, proven.phase
        self._stop = stop
        if stop - self._start >= FRAMES_PER_RECORD:
            self.flush()

    def flush(self) -> None:
        if self._phase is not None and self._start < self._stop:
            code = (self._start - self._offset + self._phase) % self._code_count
            self._recorder.add(Phase(self._start, self._stop, code))
            self.labelled += self._stop - self._start
            self._start = self._stop
