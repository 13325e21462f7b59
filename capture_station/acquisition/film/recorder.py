"""A bounded queue to the disk, so that a slow write never holds up the camera."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from capture_station.acquisition.run import Run
from capture_station.acquisition.sync.stream import Arrival
from capture_station.storage.records import Gap, Record

QUEUE_S = 4.0
QUEUE_BYTES = 256_000_000
DROPPED = "dropped"


class Recorder:
    """Until closed, its thread is the only one to use the run's writer."""

    def __init__(self, run: Run, rate_hz: float) -> None:
        self.dropped = self.lost = 0
        self._run, self._rate_hz = run, rate_hz
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._room: threading.Semaphore | None = None
        self._gap: Gap | None = None
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def save(self, number: int, arrival: Arrival, patience_s: float) -> bool:
        """Queue a frame, or count it as dropped if no room comes free in time."""
        if self.offer(number, arrival, patience_s):
            return True
        if not self.dropped:
            self.remark(f"The disk is too slow: frames are being dropped from frame {number} on.")
        self.skip(Gap(number, number + 1, DROPPED))
        return False

    def offer(self, number: int, arrival: Arrival, patience_s: float) -> bool:
        """Queue a frame, if room comes free in time."""
        if self._failure:
            raise self._failure
        if self._room is None:
            frames = min(QUEUE_S * self._rate_hz, QUEUE_BYTES / arrival.pixels.nbytes)
            self._room = threading.Semaphore(max(int(frames), 4))
        if queued := self._room.acquire(timeout=patience_s):
            self._queue(partial(self._write, number, arrival, self._room))
        return queued

    def skip(self, gap: Gap) -> None:
        """Note frames that will not be saved. Gaps that touch and have one cause are joined."""
        if gap.cause == DROPPED:
            self.dropped += gap.stop - gap.first
        else:
            self.lost += gap.stop - gap.first
        if self._gap and self._gap.cause == gap.cause:
            gap = replace(gap, first=self._gap.first)
        else:
            self._end_gap()
        self._gap = gap

    def add(self, record: Record) -> None:
        self._queue(partial(self._run.writer.add, record))

    def remark(self, text: str) -> None:
        self._queue(partial(self._run.remark, text))

    def close(self) -> None:
        """Wait until all that was queued is on the disk."""
        self._queue(self._commit)
        self._jobs.put(None)
        self._thread.join()
        if self._failure:
            raise self._failure

    def _queue(self, job: Callable[[], None]) -> None:
        self._end_gap()
        self._jobs.put(job)

    def _end_gap(self) -> None:
        if self._gap:
            self._jobs.put(partial(self._run.writer.add, self._gap))
            self._gap = None

    def _work(self) -> None:
        try:
            while job := self._next_job():
                job()
                if self._run.writer.commit_if_due():
                    self._report()
        except Exception as error:
            self._failure = error

    def _next_job(self) -> Callable[[], None] | None:
        try:
            return self._jobs.get(timeout=0.25)
        except Empty:
            return self._commit

    def _write(self, number: int, arrival: Arrival, room: threading.Semaphore) -> None:
        self._run.writer.add_frame(number, arrival.camera_id, arrival.timestamp_s, arrival.pixels)
        room.release()

    def _commit(self) -> None:
        self._run.writer.commit()
        self._report()

    def _report(self) -> None:
        self._run.report_saved(lost=self.lost, dropped=self.dropped)
