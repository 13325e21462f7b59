"""Reconstructing takes one at a time, in a process that yields to capture and to the page."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from capture_station.errors import InputError
from capture_station.storage.data_folder import result_folder
from capture_station.storage.result import PREVIEW, is_result
from capture_station.storage.take import Take


@dataclass
class Reconstruction:
    take: Path
    state: Literal["queued", "running", "finished", "failed", "cancelled"] = "queued"
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    problem: str | None = None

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

    def add(self, take: Take) -> None:
        if take.manifest.kind == "manual":
            raise InputError(f"{take.path.name} holds a script's snaps, which make no result.")
        with self._lock:
            if take.path not in self._latest or self._latest[take.path].ended:
                work = self._latest[take.path] = Reconstruction(take.path)
                self._thread.submit(self._carry_out, work, take.manifest.kind)

    def cancel(self, take: Path) -> None:
        with self._lock:
            if (work := self._latest.get(take)) and not work.ended:
                work.state = "cancelled"
                if self._running and self._running[0] is work:
                    self._running[1].terminate()

    def close(self) -> None:
        for work in self.all():
            self.cancel(work.take)
        self._thread.shutdown()

    def _carry_out(self, work: Reconstruction, kind: str) -> None:
        words = [kind, str(work.take), str(_destination(work.take, kind))]
        with self._lock:
            if work.ended:
                return
            process = subprocess.Popen(
                [sys.executable, "-m", "capture_station.console.reconstruct", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,  # Ctrl-C is for the console, which cancels in good order
            )
            work.state, self._running = "running", (work, process)
        with process:
            for line in process.stdout or ():
                vars(work).update(json.loads(line))
        if work.state == "running" and process.returncode:
            work.problem = work.problem or "It broke off. The console's terminal may say why."
            work.state = "failed"
        elif work.state == "running":
            work.state = "finished"


def _destination(take: Path, kind: str) -> Path:
    """Beside the take, and never over a result. A light field that was cut short is finished."""
    first = result_folder(take)
    paths = (first if n == 1 else first.with_name(f"{first.name}-{n}") for n in count(1))

    def usable(path: Path) -> bool:
        unfinished = kind == "lightfield" and is_result(path) and not (path / PREVIEW).exists()
        return not path.is_symlink() and (unfinished or not path.exists())

    return next(filter(usable, paths))
