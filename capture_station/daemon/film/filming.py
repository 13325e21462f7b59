"""Filming a take, one segment for each stretch between pauses."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

import numpy as np

from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan
from capture_station.daemon.devices import Devices
from capture_station.daemon.film.labels import Labeller
from capture_station.daemon.film.recorder import Recorder
from capture_station.daemon.film.rig import Rig, check_plan
from capture_station.daemon.film.stream import Arrival, Stream
from capture_station.daemon.run import Run
from capture_station.errors import BenchError
from capture_station.storage import calibration
from capture_station.storage.records import Gap, Segment

CONFIRMATIONS = 12
"""Frames proven in a row before the first is saved, so that a wrong set saves nothing."""
DOUBTFUL_WINDOWS = 3
"""Filming stops when this many windows' worth of frames in a row prove nothing."""
HURRIED_LEAD_OUT_S = 1.5
LONGEST_WAIT_S = 2.0
_CAMERA_SLACK_S = 0.1


def film(run: Run, plan: LightFieldPlan) -> None:
    """Film whatever the take still lacks."""
    rig, take = Rig(run.bench, run.devices, plan), run.writer.take
    measured = take.calibration_file and calibration.load(take.calibration_file).rig
    codes = measured.measured(take.codes) if measured and not rig.order.probe else take.codes
    filmed = take.filmed
    while filmed < take.manifest.planned:
        run.control.checkpoint()
        with closing(Recorder(run, plan.rate_hz)) as recorder, rig.running() as video:
            stream = Stream(rig.camera, video, codes.sum(axis=(1, 2)), rig.order.probe)
            filmed = _Segment(run, plan, stream, recorder).film(filmed)


def watch(
    bench: Bench,
    devices: Devices,
    plan: LightFieldPlan,
    show: Callable[[np.ndarray, dict[str, Any]], None],
    stop: Callable[[], bool],
) -> None:
    """Show frames and save none. Unlike a take, this goes on while nothing can be proven."""
    order, rig = check_plan(bench, plan), Rig(bench, devices, plan)
    with rig.running() as video:
        stream = Stream(rig.camera, video, order.codes.sum(axis=(1, 2)), order.probe)
        while not stop():
            if arrival := stream.fetch():
                facts = {"number": arrival.number, "order": order.name, **stream.facts(arrival)}
                show(arrival.pixels, facts)


class _Segment:
    """A frame's proof needs frames on both sides, so a few more are filmed than are saved."""

    def __init__(self, run: Run, plan: LightFieldPlan, stream: Stream, recorder: Recorder) -> None:
        self._run, self._plan, self._stream, self._recorder = run, plan, stream, recorder
        self._tracker = stream.tracker
        self._capped = plan.target is not None and plan.target.kind == "dark"

    def film(self, first: int) -> int:
        """Film from frame `first` until done or interrupted, and give the next frame's number."""
        last_unsaved = self._lead_in()
        if last_unsaved is None:
            return first
        self._offset = first - last_unsaved.number - 1
        self._epoch_s = time.monotonic() - last_unsaved.timestamp_s
        self._filmed = first
        self._recorder.add(Segment(first, **asdict(self._stream.video)))
        self._labeller = Labeller(
            self._recorder, first, self._offset, self._tracker.signature.length
        )
        missed_before = self._stream.clock.missed_triggers
        try:
            while self._filmed < self._plan.frame_count and not self._run.control.interrupted:
                if arrival := self._stream.fetch():
                    self._keep(arrival)
            missed_triggers = self._stream.clock.missed_triggers - missed_before
            self._lead_out()
        finally:
            self._labeller.add(self._tracker.catch_up(), self._filmed)
        self._sum_up(first, missed_triggers)
        return self._filmed

    def _lead_in(self) -> Arrival | None:
        """The frame with which the phase is established, or None if interrupted before."""
        while not self._run.control.interrupted:
            if arrival := self._stream.fetch():
                self._show(arrival, None)
                if self._capped or self._tracker.proofs_in_a_row >= CONFIRMATIONS:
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
        self._labeller.add(arrival.proven, self._filmed)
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
                self._labeller.add(arrival.proven + tracker.catch_up(), self._filmed)

    def _check_doubts(self, arrival: Arrival, frames: int) -> None:
        if frames > DOUBTFUL_WINDOWS * self._tracker.signature.span and not self._capped:
            raise BenchError(
                f"The last {frames} frames do not show the code set {self._plan.codes!r}. "
                + self._stream.doubt(arrival)
            )

    def _show(self, arrival: Arrival, number: int | None) -> None:
        facts = {"number": number, "order": self._plan.codes, **self._stream.facts(arrival)}
        self._run.show(arrival.pixels, facts)

    def _sum_up(self, first: int, missed_triggers: int) -> None:
        unproven = 0 if self._capped else self._filmed - first - self._labeller.labelled
        troubles = {
            "lost on the way from the camera": self._recorder.lost,
            "dropped because the disk was too slow": self._recorder.dropped,
            "left without a proven code": unproven,
            "filmed late after a missed trigger": missed_triggers,
        }
        if counted := [f"{count} {what}" for what, count in troubles.items() if count]:
            self._recorder.remark(f"Of frames {first} to {self._filmed - 1}: {', '.join(counted)}.")
