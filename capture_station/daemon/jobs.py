"""The queue of jobs, and its copy on disk."""

import logging
import threading
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from capture_station.client.job import Job
from capture_station.daemon.events import Publisher
from capture_station.errors import Aborted, InputError, StationError
from capture_station.storage.files import read_versioned, write_durably

log = logging.getLogger(__name__)

FORMAT = 1
MAX_WAITING = 1000
KEPT_ENDED = 100


class _QueueFile(BaseModel):
    format: int = FORMAT
    jobs: list[Job]


class Queue:
    """Jobs in the order submitted. Any thread may use it; `lock` spans several calls."""

    def __init__(self, file: Path | None, publisher: Publisher) -> None:
        self.lock = threading.RLock()
        self.cancelled: set[str] = set()
        """The jobs that were cancelled and have not yet ended."""
        self._file, self._publisher = file, publisher
        self._jobs = read_versioned(file, _QueueFile, FORMAT).jobs if file and file.exists() else []
        for job in self.unfinished():
            job.state, job.client = "queued", ""

    def all(self) -> list[Job]:
        with self.lock:
            return list(self._jobs)

    def unfinished(self) -> list[Job]:
        return [job for job in self.all() if not job.ended]

    def next(self) -> Job | None:
        return next((job for job in self.all() if job.state == "queued"), None)

    def find(self, job_id: str) -> Job:
        for job in self.all():
            if job.id == job_id:
                return job
        raise InputError(f"There is no job {job_id!r:.100}. `station queue list` shows them.")

    def add(self, job: Job) -> None:
        with self.lock:
            if len(self.unfinished()) >= MAX_WAITING:
                raise InputError(f"The queue holds {MAX_WAITING} jobs. Let some finish first.")
            forgotten = {old.id for old in [j for j in self._jobs if j.ended][:-KEPT_ENDED]}
            jobs = [*(old for old in self._jobs if old.id not in forgotten), job]
            if job.kept:
                self._save(jobs)  # a job that could not be stored is refused
            self._jobs = jobs
            self._announce(job)

    def update(self, job: Job, **changes: Any) -> None:
        with self.lock:
            for name, value in changes.items():
                setattr(job, name, value)
            try:
                if job.kept:
                    self._save(self._jobs)
            except OSError as error:
                log.error("Could not store the queue: %s", error)
            self._announce(job)

    def end(self, job: Job, error: StationError | None = None) -> None:
        if error is None:
            self.update(job, state="finished", paused=False)
            return
        stopped = "cancelled" if job.id in self.cancelled else "aborted"
        self.cancelled.discard(job.id)
        state = stopped if isinstance(error, Aborted) else "failed"
        self.update(job, state=state, error=error.to_wire(), paused=False)

    def _save(self, jobs: list[Job]) -> None:
        if self._file:
            kept = _QueueFile(jobs=[job for job in jobs if job.kept])
            write_durably(self._file, kept.model_dump_json().encode())

    def _announce(self, job: Job) -> None:
        take = str(job.takes[-1]) if job.takes else None
        self._publisher.report("job", job=job.id, state=job.state, take=take)
