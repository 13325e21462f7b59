"""The bench's thread: all device work happens here, one thing at a time.

A holder's steps come first, then the queue's next job, then live view for whoever asked.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from capture_station.acquisition.check import check_bench
from capture_station.acquisition.failures import as_station_error
from capture_station.acquisition.film import watch
from capture_station.acquisition.instruments import Instruments
from capture_station.acquisition.manual import Manual, default_video, roles_for
from capture_station.acquisition.runner import Runner
from capture_station.client.job import Job
from capture_station.client.picture import Picture
from capture_station.config.bench import Bench
from capture_station.daemon.devices import build_devices
from capture_station.daemon.events import Publisher
from capture_station.daemon.handover import Handover
from capture_station.daemon.jobs import Queue
from capture_station.errors import Aborted, BenchError, Busy, StationError

log = logging.getLogger(__name__)

KEEP_ALIVE_S = 3.0
WATCH_LEASE_S = 4.0
_PREVIEW_PERIOD_S, _SHARED_PREVIEW_PERIOD_S = 0.1, 0.5
"""Of the still camera's live view: alone, and between the frames of the video camera's."""
_CAMERAS = ("video_camera", "still_camera")


class Worker:
    """Any thread may call the public methods. The queue's lock guards `capture` and `hold`."""

    def __init__(self, bench: Bench, queue: Queue, publisher: Publisher) -> None:
        self._bench, self._queue, self._publisher = bench, queue, publisher
        self.instruments = Instruments(bench, build_devices(bench), self._aborting)
        self.capture: Runner | None = None
        self.hold: Manual | None = None
        self._handover = Handover(queue)
        self._steps: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._watch_until: dict[str, float] = {}
        self._previewed_at = 0.0
        self._step_began: float | None = None
        self._step_aborted = False
        self._stopping = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="bench", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Begin to end: the run is broken off, and `stopped` says when the devices are closed."""
        with self._queue.lock:
            self._stopping = True
            self.revoke_hold()
            if self.capture:
                self.capture.control.abort()
        self.wake()

    @property
    def stopped(self) -> bool:
        return not self._thread.is_alive()

    def wake(self) -> None:
        self._wake.set()

    def do(self, step: Callable[[], Any]) -> Future[Any]:
        outcome: Future[Any] = Future()
        self._steps.append((step, outcome))
        self.wake()
        return outcome

    @property
    def step_s(self) -> float | None:
        """For how long the step in progress has run."""
        began = self._step_began
        return None if began is None else time.monotonic() - began

    def abort_step(self) -> bool:
        """Give up the step in progress if its device does not answer. False if there is none."""
        with self._queue.lock:
            self._step_aborted = self._step_began is not None
            return self._step_aborted

    def open_devices(self) -> None:
        """Try every device, for `status` to report."""
        with suppress(BenchError):
            self.instruments.open(self._bench.devices)

    def pause(self, runner: Runner, wanted: bool) -> None:
        with self._queue.lock:
            runner.control.pause(wanted)
            if runner.job.paused != wanted and not runner.job.ended:
                self._queue.update(runner.job, paused=wanted)

    def cancel(self, job: Job) -> None:
        with self._queue.lock:
            if not job.ended:
                self._queue.cancelled.add(job.id)
            self.abort(job)

    def abort(self, job: Job) -> None:
        with self._queue.lock:
            if self.capture and self.capture.job is job:
                self.capture.control.abort()
            elif job.state == "reconstructing":
                self._handover.cancel(job)
            elif job.state == "queued":
                self._queue.end(job, Aborted("The job was cancelled."))

    def _require_idle(self) -> None:
        if self.capture or self.hold:
            who = "A plan is running" if self.capture else "Another client holds the bench"
            raise Busy(f"{who}. Wait for it to finish, or stop it with `station abort`.")

    def check(self) -> Future[dict[str, Any]]:
        def afresh() -> dict[str, Any]:
            self._require_idle()
            self.instruments.close(self._bench.devices)
            return check_bench(self._bench, self.instruments.devices)

        self._require_idle()
        return self.do(afresh)

    def grant_hold(self, client: str) -> Manual:
        with self._queue.lock:
            self._require_idle()
            self.hold = Manual(self._bench, self.instruments, client)
            self._watch_until = {}
            self._publisher.report("held")
            return self.hold

    def end_hold(self, hold: Manual) -> None:
        """A step, so that it follows the holder's others."""
        if self.hold is hold:
            try:
                hold.close()
            finally:
                self.hold, self._watch_until = None, {}
                self._publisher.report("released")

    def revoke_hold(self) -> None:
        if (hold := self.hold) and not hold.revoked:
            hold.revoked = True
            self.do(lambda: self.end_hold(hold))

    def watch(self, camera: str) -> None:
        roles_for(self._bench, camera)
        self._watch_until[camera] = time.monotonic() + WATCH_LEASE_S
        self.wake()

    def _aborting(self) -> bool:
        capture, hold = self.capture, self.hold
        return bool(
            self._stopping
            or self._step_aborted
            or (capture and capture.control.aborting)
            or (hold and hold.revoked)
        )

    def _work(self) -> None:
        try:
            while self._steps or not self._stopping:
                self._wake.clear()
                if self._steps:
                    self._step(*self._steps.popleft())
                elif capture := self._claim_job():
                    self._carry_out(capture)
                elif camera := next(filter(self._watching, _CAMERAS), None):
                    self._stream(camera)
                elif not (self._stopping or self._wake.wait(KEEP_ALIVE_S)):
                    self.instruments.keep_alive()
        finally:
            self._handover.close()
            self.instruments.shut_down()

    def _step(self, step: Callable[[], Any], outcome: Future[Any]) -> None:
        self._step_began, result, error = time.monotonic(), None, None
        try:
            result = step()
        except Exception as cause:
            error = as_station_error(cause)
            if isinstance(error, BenchError | Aborted):
                self._start_afresh(
                    [error.device] if error.device else list(self._bench.devices), error
                )
        with self._queue.lock:
            self._step_began, self._step_aborted = None, False
        outcome.set_exception(error) if error else outcome.set_result(result)

    def _start_afresh(self, roles: list[str], error: StationError) -> None:
        self.instruments.fail(roles, error)
        if self.hold:
            self.hold.forget(roles)

    def _claim_job(self) -> Runner | None:
        with self._queue.lock:
            if not (self.hold or self._stopping) and (job := self._queue.next()):
                store, publisher = partial(self._queue.update, job), self._publisher
                self.capture = Runner(
                    job, self._bench, self.instruments, store, publisher.report, publisher.show
                )
                self._queue.update(job, state="running")
            return self.capture

    def _carry_out(self, capture: Runner) -> None:
        job, failure = capture.job, None
        try:
            capture.run()
        except Exception as error:
            failure = as_station_error(error)
        log.info("Job %s ended. %s", job.id, failure or "")
        with self._queue.lock:
            self.capture = None
            interrupted = self._stopping and job.id not in self._queue.cancelled
            if interrupted and job.kept and isinstance(failure, Aborted):
                self._queue.update(job, state="queued")
            elif failure is None and job.plan.reconstruct:
                self._handover.add(job)
            else:
                self._queue.end(job, failure)

    def _watching(self, camera: str) -> bool:
        displaced = self._steps or self._stopping or (not self.hold and self._queue.next())
        return time.monotonic() < self._watch_until.get(camera, 0) and not displaced

    def _stream(self, camera: str) -> None:
        """Both cameras can be watched at once: previews then come between the video's frames."""

        def show(pixels: Any, facts: dict[str, Any]) -> None:
            self._publisher.show(Picture(pixels, {**facts, "camera": camera}))

        def is_over() -> bool:
            due = time.monotonic() - self._previewed_at > _SHARED_PREVIEW_PERIOD_S
            if due and self._watching("still_camera"):
                self._preview()
            return not self._watching(camera)

        if camera == "still_camera":
            self._preview()
            self._wake.wait(_PREVIEW_PERIOD_S)
            return
        with self._showing(camera):
            self.instruments.open(roles_for(self._bench, camera))
            plan = self.hold.video if self.hold else default_video(self._bench)
            watch(self._bench, self.instruments.devices, plan, show, is_over)

    def _preview(self) -> None:
        with self._showing("still_camera"):
            if self.instruments.states()["still_camera"]["state"] != "ready":
                self.instruments.open(["still_camera"])
            assert self.instruments.devices.still_camera
            jpeg = self.instruments.devices.still_camera.preview()
            self._publisher.show(Picture(jpeg, {"camera": "still_camera"}))
            self._previewed_at = time.monotonic()

    @contextmanager
    def _showing(self, camera: str) -> Iterator[None]:
        try:
            yield
        except Exception as cause:
            error = as_station_error(cause)
            self._start_afresh(roles_for(self._bench, camera), error)
            self._watch_until.pop(camera, None)
            self._publisher.report(
                "watch_failed", camera=camera, text=str(error), device=error.device
            )
