"""One unbroken stretch of filming."""

import time
from dataclasses import asdict

from capture_station.acquisition.film.recorder import Recorder
from capture_station.acquisition.film.stream import Arrival, Stream
from capture_station.acquisition.run import Run
from capture_station.acquisition.sync.tracking import Proven
from capture_station.config.plan import LightFieldPlan
from capture_station.errors import BenchError
from capture_station.storage.records import Gap, Phase, Segment

DOUBTFUL_WINDOWS = 3
"""Filming stops when this many windows' worth of frames in a row prove nothing."""
HURRIED_LEAD_OUT_S = 1.5
LONGEST_WAIT_S = 2.0
_CAMERA_SLACK_S = 0.1


class SegmentRun:
    """A frame's proof needs frames on both sides, so a few more are filmed than are saved."""

    def __init__(
        self, run: Run, plan: LightFieldPlan, stream: Stream, recorder: Recorder, first: int
    ) -> None:
        self._run, self._plan, self._stream, self._recorder = run, plan, stream, recorder
        self._tracker = stream.tracker
        self._capped = plan.target is not None and plan.target.kind == "dark"
        self._first = self._filmed = first
        self._labelled = 0
        self._phase: int | None = None
        self._offset = 0
        """From the stream's frame numbers to the take's."""
        self._epoch_s = 0.0
        """From the camera's clock to this computer's."""

    def film(self) -> int:
        """Film until the take is done or interrupted, and give the next frame's number."""
        last_unsaved, clock = self._lead_in(), self._stream.clock
        if last_unsaved is None:
            return self._filmed
        self._offset = self._first - last_unsaved.number - 1
        self._epoch_s = time.monotonic() - last_unsaved.timestamp_s
        self._recorder.add(Segment(self._first, **asdict(self._stream.video)))
        missed_before = clock.missed_triggers
        try:
            while self._filmed < self._plan.frame_count and not self._run.control.interrupted:
                if arrival := self._stream.fetch():
                    self._keep(arrival)
            missed_triggers = clock.missed_triggers - missed_before
            self._lead_out()
        finally:
            self._label(self._tracker.catch_up())
        self._sum_up(missed_triggers)
        return self._filmed

    def _lead_in(self) -> Arrival | None:
        """Save nothing of a wrong set. Gives the last frame unsaved, or None if interrupted."""
        while not self._run.control.interrupted:
            if arrival := self._stream.fetch():
                self._show(arrival, None)
                if self._capped or self._tracker.established:
                    return arrival
                self._check_doubts(arrival, self._tracker.verdicts)
        return None

    def _keep(self, arrival: Arrival) -> None:
        number, planned = arrival.number + self._offset, self._plan.frame_count
        if number > self._filmed:
            cause = "incomplete" if arrival.after_incomplete else "lost"
            self._recorder.skip(Gap(self._filmed, min(number, planned), cause))
        if number < planned:
            # Only a frame that is ahead of its time can wait for the disk without costing others.
            spare_s = self._epoch_s + arrival.timestamp_s + _CAMERA_SLACK_S - time.monotonic()
            self._recorder.save(number, arrival, min(max(spare_s, 0), LONGEST_WAIT_S))
            self._show(arrival, number)
        self._filmed = min(number + 1, planned)
        self._label(arrival.proven)
        self._check_doubts(arrival, self._tracker.doubts_in_a_row)

    def _lead_out(self) -> None:
        tracker, started = self._tracker, time.monotonic()
        while not self._capped and (
            tracker.judged + self._offset < self._filmed - 1
            or 0 < tracker.doubts_in_a_row <= tracker.longest_bridge
        ):
            if self._run.control.interrupted and time.monotonic() - started > HURRIED_LEAD_OUT_S:
                return
            if arrival := self._stream.fetch():
                self._label(arrival.proven + tracker.catch_up())

    def _label(self, proofs: list[Proven]) -> None:
        code_count = self._tracker.signature.length
        for proven in proofs:
            first = max(proven.first + self._offset, self._first)
            stop = min(proven.stop + self._offset, self._filmed)
            if first >= stop:
                continue
            if self._phase is not None and proven.phase != self._phase:
                self._recorder.remark(
                    f"The panel slipped by {(proven.phase - self._phase) % code_count} of "
                    f"{code_count} codes shortly before frame {first}. "
                    "Check the strobe cable for interference."
                )
            code = (first - self._offset + proven.phase) % code_count
            self._recorder.add(Phase(first, stop, code))
            self._labelled += stop - first
            self._phase = proven.phase

    def _check_doubts(self, arrival: Arrival, frames: int) -> None:
        if frames > DOUBTFUL_WINDOWS * self._tracker.signature.span and not self._capped:
            raise BenchError(
                f"The last {frames} frames do not show the code set {self._plan.codes!r}. "
                + self._stream.doubt(arrival)
            )

    def _show(self, arrival: Arrival, number: int | None) -> None:
        facts = {"number": number, "order": self._plan.codes, **self._stream.facts(arrival)}
        self._run.show(arrival.pixels, facts)

    def _sum_up(self, missed_triggers: int) -> None:
        unproven = 0 if self._capped else self._filmed - self._first - self._labelled
        troubles = {
            "lost on the way from the camera": self._recorder.lost,
            "dropped because the disk was too slow": self._recorder.dropped,
            "left without a proven code": unproven,
            "filmed late after a missed trigger": missed_triggers,
        }
        if counted := [f"{count} {what}" for what, count in troubles.items() if count]:
            span = f"{self._first} to {self._filmed - 1}"
            self._recorder.remark(f"Of frames {span}: {', '.join(counted)}.")
