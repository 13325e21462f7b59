"""Reconstructing takes one at a time, in a process that yields to capture.

The process is `background_process`. It reports in lines of JSON, and stops tidily when its standard
input closes, which works on every system and also when this process is killed.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from capture_station.errors import InputError
from capture_station.storage.take import Take

_KINDS = "stack", "lightfield", "manual"
TIDYING_S = 20
"""A process that has not stopped by then is killed. What it leaves does not block a retry."""


@dataclass
class Reconstruction:
    take: Path
    """Or a plain folder."""
    state: Literal["queued", "running", "finished", "failed", "cancelled"] = "queued"
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    problem: str | None = None
    result: str | None = None
    """The folder's name. It lies beside the take."""

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


class Reconstructions:
    def __init__(self) -> None:
        self._latest: dict[Path, Reconstruction] = {}
        self._running: tuple[Reconstruction, subprocess.Popen[str]] | None = None
        self._thread, self._lock = ThreadPoolExecutor(1, "reconstruction"), threading.Lock()

    def all(self) -> list[Reconstruction]:
        """The latest of each take."""
        return list(self._latest.values())

    def add(self, source: Take | Path, then: Callable[[], None] = lambda: None) -> Reconstruction:
        """A take or a plain folder. `then` is called once it has ended, from another thread."""
        if isinstance(source, Take) and source.manifest.kind not in _KINDS:
            raise InputError(
                f"{source.path.name} is a {source.manifest.kind} take. Only stacks and light "
                "fields make a result."
            )
        path = source.path if isinstance(source, Take) else source
        with self._lock:
            if path not in self._latest or self._latest[path].ended:
                self._latest[path] = Reconstruction(path)
                self._thread.submit(self._carry_out, self._latest[path])
            self._thread.submit(then)
            return self._latest[path]

    def cancel(self, take: Path) -> None:
        with self._lock:
            if (work := self._latest.get(take)) and not work.ended:
                work.state = "cancelled"
                if self._running and self._running[0] is work:
                    _stop(self._running[1])

    def close(self) -> None:
        for work in self.all():
            self.cancel(work.take)
        self._thread.shutdown()

    def _carry_out(self, work: Reconstruction) -> None:
        with self._lock:
            if work.ended:
                return
            try:
                process = _start(work.take)
            except OSError as error:
                work.state, work.problem = "failed", f"Its process did not start: {error}."
                return
            work.state, self._running = "running", (work, process)
        with process:
            for line in process.stdout or ():
                vars(work).update(json.loads(line))
            process.wait()
        with self._lock:
            self._running = None
            if work.state == "running" and work.result:
                work.state = "finished"
            elif work.state == "running":
                work.problem = work.problem or "It broke off. `station reconstruct` will say why."
                work.state = "failed"


def _start(take: Path) -> subprocess.Popen[str]:
    """Apart from the terminal's Ctrl-C, which is for whoever then cancels in good order."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.IDLE_PRIORITY_CLASS
    process = subprocess.Popen(
        [sys.executable, "-m", f"{__name__}_process", str(take)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        creationflags=flags,
    )
    if sys.platform != "win32":
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    return process


def _stop(process: subprocess.Popen[str]) -> None:
    if process.stdin:
        process.stdin.close()
    last_resort = threading.Timer(TIDYING_S, process.kill)
    last_resort.daemon = True
    last_resort.start()
