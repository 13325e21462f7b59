"""From a stream's proofs to the take's `Phase` records."""

from capture_station.daemon.film.recorder import Recorder
from capture_station.storage.records import Phase
from station_reconstruction.lightfield.tracking import Proven


class Labeller:
    """Labels frames from `first` on. Adding `offset` turns the stream's numbers into the take's."""

    def __init__(self, recorder: Recorder, first: int, offset: int, code_count: int) -> None:
        self.labelled = 0
        self._recorder, self._first = recorder, first
        self._offset, self._code_count = offset, code_count
        self._phase: int | None = None

    def add(self, proofs: list[Proven], filmed: int) -> None:
        """Frames from `filmed` on are not part of the take."""
        for proven in proofs:
            first = max(proven.first + self._offset, self._first)
            stop = min(proven.stop + self._offset, filmed)
            if first < stop:
                self._note_slip(proven.phase, first)
                code = (first - self._offset + proven.phase) % self._code_count
                self._recorder.add(Phase(first, stop, code))
                self.labelled += stop - first

    def _note_slip(self, phase: int, frame: int) -> None:
        if self._phase is not None and phase != self._phase:
            self._recorder.remark(
                f"The panel slipped by {(phase - self._phase) % self._code_count} of "
                f"{self._code_count} codes shortly before frame {frame}. "
                "Check the strobe cable for interference."
            )
        self._phase = phase
