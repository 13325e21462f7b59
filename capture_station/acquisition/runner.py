"""Carrying out one job, of any kind: its waits, and each of its takes from begun to ended."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.acquisition import estimate, takes
from capture_station.acquisition.failures import as_station_error
from capture_station.acquisition.instruments import Instruments
from capture_station.acquisition.kinds import kind_for
from capture_station.acquisition.run import Control, Run
from capture_station.client.job import Job
from capture_station.client.picture import Picture
from capture_station.config.bench import Bench
from capture_station.errors import Aborted, BenchError, InputError
from capture_station.storage.files import require_space, require_unused, size_on_disk
from capture_station.storage.records import End
from capture_station.storage.take import Take, is_take
from capture_station.storage.timelapse import TimeLapse, read_timelapse
from capture_station.storage.writer import TakeWriter

log = logging.getLogger(__name__)

RETRY_PAUSES_S = (1.0, 4.0)
"""Before a time-lapse tries a take again after a device failed. Then it goes on to the next."""


class Runner:
    """`store` is called when the job has changed in a way that a restart must know of."""

    def __init__(
        self,
        job: Job,
        bench: Bench,
        instruments: Instruments,
        store: Callable[[], None] = lambda: None,
        report: Callable[..., None] = lambda event, **details: None,
        show: Callable[[Picture], None] = lambda picture: None,
    ) -> None:
        self.job, self.control = job, Control()
        self.control.pause(job.paused)
        self.waiting_until: float | None = None
        self._bench, self._instruments = bench, instruments
        self._store, self._publish, self._offer = store, report, show

    def run(self) -> None:
        """Returns once every take is complete. Takes that the job began earlier are resumed."""
        job = self.job
        if job.plan.repeat > 1:
            self._run_timelapse()
        elif is_take(job.out) or not 0 < job.planned <= job.frames:  # else made, and archived
            self._wait(0 if self._begun(job.out) else job.plan.wait_s)
            self._complete(job.out)

    def _begun(self, folder: Path) -> bool:
        return folder in self.job.takes and is_take(folder)

    def _run_timelapse(self) -> None:
        out, plan = self.job.out, self.job.plan
        lapse = read_timelapse(out) or TimeLapse(plan=plan, bench_file=str(self._bench.path))
        due = time.monotonic() + plan.wait_s
        if lapse.last_started is not None:
            due = self._due_after(lapse.last_started)
        failure = None
        for number in [n for n in lapse.lacking if n > lapse.passed]:
            folder = lapse.folder_of(out, number)
            begun = self._begun(folder)
            self._wait(0 if begun else due - time.monotonic())
            lapse.last_started = Take(folder).manifest.created if begun else time.time()
            due = self._due_after(lapse.last_started)
            try:
                self._complete_patiently(folder, lapse)
                lapse.finished.add(number)
                if not begun:  # opening devices may have delayed its start
                    due = max(due, self._begun_at + plan.interval_s)
            except BenchError as error:
                if not self._has_saved(folder, lapse):
                    raise
                failure = error
                self._remark(folder, f"Take {folder.name} is not complete. {error}")
            lapse.passed = number
            lapse.save(out)
        if lacking := lapse.lacking:
            lapse.passed = 0
            lapse.save(out)
            raise BenchError(
                f"{out} lacks {len(lacking)} of its {plan.repeat} takes, from number {lacking[0]}. "
                "`station resume` with that folder makes them up."
                + f"\nThe last fault: {str(failure).splitlines()[0]}"
                * bool(failure),
                device=failure.device if failure else None,
            )

    def _due_after(self, started: float) -> float:
        """On the monotonic clock. The wall clock bridges a restart, and may have been set back."""
        return time.monotonic() + self.job.plan.interval_s - max(time.time() - started, 0)

    def _has_saved(self, folder: Path, lapse: TimeLapse) -> bool:
        """A bench that has never worked is not waited for."""
        return bool(lapse.finished) or self._begun(folder) or lapse.passed > 0

    def _complete_patiently(self, folder: Path, lapse: TimeLapse) -> None:
        for pause_s in RETRY_PAUSES_S:
            try:
                return self._complete(folder)
            except BenchError as error:
                if not self._has_saved(folder, lapse):
                    raise
                self._remark(folder, f"Trying take {folder.name} again. {error}".splitlines()[0])
                self._wait(pause_s)
        return self._complete(folder)

    def _wait(self, seconds: float) -> None:
        due = time.monotonic() + seconds
        try:
            while True:
                self.control.checkpoint(meanwhile=self._instruments.keep_alive)
                if (left_s := due - time.monotonic()) <= 0:
                    return
                self.waiting_until = time.time() + left_s
                self.control.sleep(min(left_s, 1))
                self._instruments.keep_alive()
        finally:
            self.waiting_until = None

    def _complete(self, folder: Path) -> None:
        begun = self._begun(folder)
        if begun and (take := Take(folder)).complete:
            self._count(take)
            return
        self._kind = kind_for(self._bench, self.job.plan)
        try:
            self._fill(folder, begun)
        except Exception as cause:
            error = as_station_error(cause)
            self._instruments.fail(self._kind.roles, error)
            raise error from None

    def _fill(self, folder: Path, begun: bool) -> None:
        identities = self._instruments.open(self._kind.roles)
        if begun:
            takes.check_same_bench(Take(folder), self._kind, identities)
        else:
            require_unused(folder)
            if folder not in self.job.takes:  # noted first, so that a restart finds it
                self.job.takes = [*self.job.takes, folder]
                self._store()
            takes.begin(folder, self._kind, self._instruments.devices, identities)
        with closing(TakeWriter(folder)) as writer:
            age_s = max(time.time() - writer.take.manifest.created, 0)
            self._begun_at = time.monotonic() - age_s
            try:
                take = self._record(writer)
            except Exception as cause:
                error = as_station_error(cause)
                aborted = isinstance(error, Aborted)
                with suppress(OSError):  # on a full disk the take simply has no last line
                    writer.commit(End("aborted" if aborted else "failed", str(error)))
                if not (writer.saved or begun or aborted):
                    writer.discard()
                    raise error from None
                take = self._count(Take(folder))
                unusable = f", and {take.unusable} cannot be used" * bool(take.unusable)
                if isinstance(error, InputError) and begun and take.saved == self._saved_before:
                    raise error from None  # Resuming again is no remedy.
                raise error.saying(
                    f"{error}\n{folder} keeps {take.saved} of {take.manifest.planned} "
                    f"frames{unusable}. `station resume` with that folder finishes it."
                ) from None
        if not (begun or self.control.was_paused or self.job.plan.target):
            estimate.learn(self._kind, take, self._ended)

    def _record(self, writer: TakeWriter) -> Take:
        folder, devices = writer.take.path, self._instruments.devices
        log.info("Capturing into %s", folder)
        self._room_unchecked, self._size_before = True, size_on_disk(folder)
        self._saved_before = writer.saved
        report = partial(self._report, take=str(folder))
        run = Run(self._bench, devices, writer, self.control, report, self._show)
        run.report_saved()
        devices.place(self.job.plan.target)
        try:
            self._kind.run(run)
        finally:
            devices.place(None)
        writer.commit()
        take = self._count(Take(folder))
        if (first := take.unproven_tail) is not None:
            raise BenchError(f"The frames from {first} on have no proven label.")
        writer.commit(end := End("finished"))
        self._ended = end.time
        self._room_unchecked = False
        run.report_saved()
        return take

    def _count(self, take: Take) -> Take:
        job = self.job
        job.frames, job.planned = take.saved, take.manifest.planned
        job.unusable_by_take = {**job.unusable_by_take, take.path.name: take.unusable}
        return take

    def _remark(self, folder: Path, text: str) -> None:
        log.warning(text)
        self._report("remark", take=str(folder), text=text)

    def _report(self, event: str, **details: Any) -> None:
        if event == "saved":
            self.job.frames, self.job.planned = details["frames"], details["planned"]
        self._publish(event, job=self.job.id, **details)
        if event == "saved" and self.job.frames > self._saved_before and self._room_unchecked:
            self._room_unchecked = False
            self._check_room(Path(details["take"]))

    def _check_room(self, take: Path) -> None:
        """As soon as real frames show their size, stop a take that cannot fit."""
        each = (size_on_disk(take) - self._size_before) / (self.job.frames - self._saved_before)
        require_space(take, round(each * (self.job.planned - self.job.frames)))

    def _show(self, content: np.ndarray | bytes, facts: dict[str, Any]) -> None:
        self._offer(Picture(content, {**facts, "camera": self._kind.roles[0]}))
