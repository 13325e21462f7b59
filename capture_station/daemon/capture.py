"""Carrying out one job: its waits, and each of its takes from begun to ended."""

import logging
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.acquisition.burst.shooting import Burst
from capture_station.acquisition.film import film
from capture_station.acquisition.run import Control, Run
from capture_station.client.job import Job
from capture_station.client.protocol import Picture
from capture_station.config.bench import Bench
from capture_station.config.plan import StackPlan, parse_plan
from capture_station.daemon import estimate, takes
from capture_station.daemon.events import Publisher
from capture_station.daemon.failures import as_station_error
from capture_station.daemon.instruments import Instruments, roles_for
from capture_station.daemon.jobs import Queue
from capture_station.errors import Aborted
from capture_station.storage.files import require_space, require_unused, size_on_disk
from capture_station.storage.records import End
from capture_station.storage.take import Take, is_take
from capture_station.storage.writer import TakeWriter

log = logging.getLogger(__name__)


class Capture:
    def __init__(
        self, job: Job, bench: Bench, instruments: Instruments, queue: Queue, publisher: Publisher
    ) -> None:
        self.job, self.control = job, Control()
        self.waiting_until: float | None = None
        self._bench, self._instruments = bench, instruments
        self._queue, self._publisher = queue, publisher

    def run(self) -> None:
        """Returns once every take is complete. Takes that the job began earlier are resumed."""
        self._plan = plan = parse_plan(self.job.plan)
        self._roles = roles_for(self._bench, plan.kind)
        digits = max(3, len(str(plan.repeat)))
        numbered = [self.job.out / f"{n:0{digits}d}" for n in range(1, plan.repeat + 1)]
        due = time.time() + plan.wait_s
        for folder in numbered if plan.repeat > 1 else [self.job.out]:
            begun = folder in self.job.takes and is_take(folder)
            if not (begun and Take(folder).complete):
                self._wait_until(0 if begun else due)
                try:
                    self._fill(folder, begun)
                except Exception as error:
                    self._instruments.fail(self._roles, error)
                    raise
            due = Take(folder).manifest.created + plan.interval_s

    def _wait_until(self, due: float) -> None:
        while (left_s := due - time.time()) > 0:
            self.waiting_until = due
            self.control.sleep(min(left_s, 3))
            self._instruments.keep_alive()
        self.waiting_until = None
        self.control.checkpoint(meanwhile=self._instruments.keep_alive)

    def _fill(self, folder: Path, begun: bool) -> None:
        identities = self._instruments.open(self._roles)
        if begun:
            takes.check_same_bench(Take(folder), self._bench, self._plan, identities)
        else:
            require_unused(folder)
            if folder not in self.job.takes:  # noted first, so that a restart finds it
                self._queue.update(self.job, takes=[*self.job.takes, folder])
            takes.begin(folder, self._bench, self._plan, identities)
        with closing(TakeWriter(folder)) as writer:
            try:
                self._record(writer)
            except Exception as cause:
                error = as_station_error(cause)
                aborted = isinstance(error, Aborted)
                with suppress(OSError):  # on a full disk the take simply has no last line
                    writer.commit(End("aborted" if aborted else "failed", str(error)))
                if not (writer.saved or begun or aborted):
                    writer.discard()
                    raise error from None
                raise type(error)(
                    f"{error}\n{folder} keeps {writer.saved} of {writer.take.manifest.planned} "
                    "frames. `station resume` with that folder finishes it."
                ) from None
        if not (begun or self.control.was_paused or self._plan.target):
            estimate.learn(self._bench, self._plan, Take(folder))

    def _record(self, writer: TakeWriter) -> None:
        log.info("Capturing into %s", writer.take.path)
        devices, self._room_unchecked = self._instruments.devices, True
        report = partial(self._report, take=str(writer.take.path))
        run = Run(self._bench, devices, writer, self.control, report, self._show)
        run.report_saved()
        devices.place(self._plan.target)
        try:
            if isinstance(self._plan, StackPlan):
                Burst(run, self._plan).shoot()
            else:
                film(run, self._plan)
        finally:
            devices.place(None)
        writer.commit(End("finished"))
        run.report_saved()

    def _report(self, event: str, **details: Any) -> None:
        if event == "saved":
            self.job.frames, self.job.planned = details["frames"], details["planned"]
        self._publisher.report(event, job=self.job.id, **details)
        if event == "saved" and self.job.frames and self._room_unchecked:
            self._room_unchecked = False
            self._check_room(Path(details["take"]))

    def _check_room(self, take: Path) -> None:
        """As soon as real frames show their size, stop a take that cannot fit."""
        each = size_on_disk(take) / self.job.frames
        require_space(take, round(each * (self.job.planned - self.job.frames)))

    def _show(self, content: np.ndarray | bytes, facts: dict[str, Any]) -> None:
        self._publisher.show(Picture(content, {**facts, "camera": self._roles[0]}))
