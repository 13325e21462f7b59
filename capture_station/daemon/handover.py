"""Handing a job's finished takes to reconstruction, and ending the job after it."""

import threading
from functools import partial

from capture_station.acquisition.failures import as_station_error
from capture_station.client.job import Job
from capture_station.daemon.jobs import Queue
from capture_station.errors import Aborted, StationError
from capture_station.processing.background import Reconstruction, Reconstructions
from capture_station.storage.take import Take


class Handover:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._reconstructions = queue, Reconstructions()
        self._lock = threading.Lock()
        self._closed = False

    def add(self, job: Job) -> None:
        self._queue.update(job, state="reconstructing")
        self._advance(job, [])

    def cancel(self, job: Job) -> None:
        with self._lock:
            self._queue.end(job, Aborted("The reconstruction was cancelled. The take is whole."))
            for take in job.takes:
                self._reconstructions.cancel(take)

    def close(self) -> None:
        """Unfinished jobs stay as they are, for the next daemon."""
        with self._lock:
            self._closed = True
        self._reconstructions.close()

    def _advance(self, job: Job, ended: list[Reconstruction]) -> None:
        """Go on to the job's next take, or end the job."""
        with self._lock:
            if job.ended or self._closed:
                return
            takes = [take for take in job.takes if take.exists()]  # Some may be archived by now.
            left = [take for take in takes if all(work.take != take for work in ended)]
            try:
                if ended and not ended[-1].result:
                    take, problem = ended[-1].take, ended[-1].problem
                    raise StationError(f"{take} is whole, but its reconstruction failed. {problem}")
                if left:
                    then = partial(self._advance, job, ended)
                    ended.append(self._reconstructions.add(Take(left[0]), then))
                else:
                    job.results = [work.take.with_name(str(work.result)) for work in ended]
                    self._queue.end(job, None)
            except Exception as error:
                self._queue.end(job, as_station_error(error))
