"""One unbroken stretch of filming."""

import time
from collections import deque
from dataclasses import asdict
from typing import Any

import numpy as np

from capture_station.acquisition.film.labelling import FORMER_CODES, Label, Labeller, sensor_facts
from capture_station.acquisition.film.recorder import Recorder
from capture_station.acquisition.run import Run
from capture_station.acquisition.sync.stream import Arrival, FrameSource
from capture_station.storage.records import Codes, Gap, Phase, Segment

HURRIED_LEAD_OUT_S = 1.5
LONGEST_WAIT_S = 2.0
_CAMERA_SLACK_S = 0.1
_NOTABLY_CLIPPED = 0.02


class SegmentRun:
    """Saves frames from number `first` on, until the take is full or the run is interrupted."""

    def __init__(self, run: Run, source: FrameSource, recorder: Recorder, first: int) -> None:
        self._run, self._source, self._recorder = run, source, recorder
        self._planned = run.writer.take.manifest.planned
        self._first = self.filmed = first
        self._offset = first
        """From the stream's frame numbers to the take's."""
        self._epoch_s = 0.0
        """From the camera's clock to this computer's."""
        self._missed_before = self._missed = 0

    def film(self) -> None:
        self._recorder.add(Segment(self._first, **asdict(self._source.video)))
        self._fill()
        self._sum_up()

    def _fill(self) -> None:
        while self.filmed < self._planned and not self._run.control.interrupted:
            if arrival := self._source.fetch():
                self._keep(arrival)

    def _keep(self, arrival: Arrival) -> None:
        number, planned = arrival.number + self._offset, self._planned
        self._epoch_s = self._epoch_s or time.monotonic() - arrival.timestamp_s
        if number > self.filmed:
            cause = "incomplete" if arrival.after_incomplete else "lost"
            self._recorder.skip(Gap(self.filmed, min(number, planned), cause))
        if number < planned:
            # Only a frame that is ahead of its time can wait for the disk without costing others.
            spare_s = self._epoch_s + arrival.timestamp_s + _CAMERA_SLACK_S - time.monotonic()
            if self._recorder.save(number, arrival, min(max(spare_s, 0), LONGEST_WAIT_S)):
                self._note_saved(number)
            self._run.show(arrival.pixels, {"number": number, **self._facts(arrival)})
        self.filmed, self._missed = min(number + 1, planned), arrival.tick - arrival.number

    def _note_saved(self, number: int) -> None:
        pass

    def _facts(self, arrival: Arrival) -> dict[str, Any]:
        return {"order": None, "code": None, **sensor_facts(self._source.video)}

    def _troubles(self) -> dict[str, int]:
        return {
            "lost on the way from the camera": self._recorder.lost,
            "dropped because the disk was too slow": self._recorder.dropped,
            "filmed late after a missed trigger": self._missed - self._missed_before,
        }

    def _sum_up(self) -> None:
        if counted := [f"{count} {what}" for what, count in self._troubles().items() if count]:
            span = f"{self._first} to {self.filmed - 1}"
            self._recorder.remark(f"Of frames {span}: {', '.join(counted)}.")


class CodedSegmentRun(SegmentRun):
    """A frame's proof needs frames on both sides, so a few more are filmed than are saved."""

    def __init__(self, run: Run, labeller: Labeller, recorder: Recorder, first: int) -> None:
        super().__init__(run, labeller, recorder, first)
        self.settled = first
        """The frames before this number need not be filmed again."""
        self._labeller, self._unproven = labeller, 0
        self._unsettled: deque[int] = deque()
        self._phase: int | None = None

    def film(self) -> None:
        if not self._lead_in():
            return
        self._recorder.add(Segment(self._first, **asdict(self._source.video)))
        self._note_codes()
        try:
            self._fill()
            self._lead_out()
        finally:
            self._label(self._labeller.labels(last=True))
        self._sum_up()
        if self._unproven and self._labeller.has_alike_neighbours:
            self._recorder.remark(
                "Some codes of this set are as bright as their neighbours, and can be proven only "
                "where a textured part of the scene stands still. `station design codes` makes "
                "sets that need none."
            )
        if (clipped := self._labeller.most_clipped) > _NOTABLY_CLIPPED:
            self._recorder.remark(
                f"Up to {clipped:.0%} of a frame's pixels are clipped, and the views will be "
                'wrong there. Lower exposure_s, or set it to "auto".'
            )

    def _lead_in(self) -> bool:
        """Save nothing of a wrong set. False if interrupted."""
        labeller = self._labeller
        while not labeller.prover.established:
            if self._run.control.interrupted:
                return False
            if arrival := labeller.fetch():
                self._run.show(arrival.pixels, {"number": None, **self._facts(arrival)})
                labeller.require_sound()
                self._offset = self._first - arrival.number - 1
                self._missed = self._missed_before = arrival.tick - arrival.number
        return True

    def _note_codes(self) -> None:
        shown, former = self._labeller.codes, self._labeller.shows_former
        if self._first == 0 and not np.allclose(shown, self._run.writer.take.codes):
            self._recorder.add(Codes(shown.tolist()))
        if self._first == 0 and former:
            self._recorder.remark(FORMER_CODES)

    def _keep(self, arrival: Arrival) -> None:
        super()._keep(arrival)
        self._label(self._labeller.labels())
        self._labeller.require_sound()

    def _lead_out(self) -> None:
        started = time.monotonic()
        while self.settled < self.filmed:
            if self._run.control.interrupted and time.monotonic() - started > HURRIED_LEAD_OUT_S:
                return
            if self._labeller.fetch():
                self._label(self._labeller.labels(hurried=True))
                self._labeller.require_sound()

    def _label(self, labels: list[Label]) -> None:
        prover, codes = self._labeller.prover, len(self._labeller.codes)
        for label in labels:
            start = label.first + self._offset
            first, stop = max(start, self._first), min(label.stop + self._offset, self.filmed)
            if first >= self.filmed > self.settled:
                # The proof goes on after the last frames, so their fault was a passing one.
                self._recorder.add(Phase(self.settled, self.filmed, None))
                self._settle(self.filmed, self.filmed)
            if first >= stop:
                continue
            if self._phase is not None and label.phase != self._phase:
                self._recorder.remark(
                    f"The panel slipped by {(label.phase - self._phase) % prover.length} of "
                    f"{prover.length} codes shortly before frame {first}. "
                    "Check the strobe cable for interference."
                )
            code = None if label.code is None else (label.code + first - start) % codes
            self._recorder.add(Phase(first, stop, code, prover.kind))
            self._settle(first, stop)
            self._phase = label.phase

    def _settle(self, first: int, stop: int) -> None:
        """Nothing was proven since the last label and before `first`."""
        self.settled = stop
        while self._unsettled and self._unsettled[0] < stop:
            self._unproven += self._unsettled.popleft() < first

    def _note_saved(self, number: int) -> None:
        self._unsettled.append(number)

    def _facts(self, arrival: Arrival) -> dict[str, Any]:
        return self._labeller.facts(arrival)

    def _troubles(self) -> dict[str, int]:
        return super()._troubles() | {"left without a proven code": self._unproven}
