"""Handing finished takes to reconstruction, in a process that yields to capture."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from capture_station.client.job import Job
from capture_station.daemon.failures import as_station_error
from capture_station.daemon.jobs import Queue
from capture_station.errors import Aborted, StationError
from capture_station.storage.data_folder import result_folder
from capture_station.storage.result import PREVIEW


class Handover:
    """Reconstructs one job's takes at a time, and then ends that job."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._thread = ThreadPoolExecutor(1, "handover")
        self._lock = threading.Lock()
        self._running: tuple[Job, subprocess.Popen[str]] | None = None
        self._closed = False

    def add(self, job: Job) -> None:
        self._queue.update(job, state="reconstructing")
        self._thread.submit(self._finish, job)

    def cancel(self, job: Job) -> None:
        with self._lock:
            self._queue.end(job, Aborted("The reconstruction was cancelled. The take is whole."))
            if self._running and self._running[0] is job:
                self._running[1].terminate()

    def close(self) -> None:
        """Unfinished jobs stay as they are, for the next daemon."""
        with self._lock:
            self._closed = True
            if self._running:
                self._running[1].terminate()
        self._thread.shutdown()

    def _finish(self, job: Job) -> None:
        failure = None
        try:
            for take in job.takes:
                if not (result_folder(take) / PREVIEW).exists():
                    self._reconstruct(job, take)
        except Exception as error:
            failure = as_station_error(error)
        with self._lock:
            if not (job.ended or self._closed):
                job.results = [] if failure else [result_folder(take) for take in job.takes]
                self._queue.end(job, failure)

    def _reconstruct(self, job: Job, take: Path) -> None:
        words = ["reconstruct", job.plan["kind"], str(take), "--out", str(result_folder(take))]
        with self._lock:
            if job.ended or self._closed:
                return
            process = subprocess.Popen(
                [sys.executable, "-m", "capture_station", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            self._running = job, process
        if os.name == "posix":
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, process.pid, 19)
        _, complaint = process.communicate()
        if process.returncode:
            reason = complaint.strip().rpartition("\n")[2].removeprefix("error: ")
            raise StationError(f"{take} is whole, but its reconstruction failed. {reason}")
