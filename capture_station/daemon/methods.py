"""What clients can ask of the daemon. docs/protocol.md describes each method.

Every public method of `Methods` is one on the wire, and its annotations validate the parameters.
A method answers at once, or returns a future so that the daemon can go on answering others.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from capture_station.acquisition.kinds import kind_for
from capture_station.acquisition.manual import Manual
from capture_station.acquisition.runner import Runner
from capture_station.acquisition.takes import expand
from capture_station.client.connection import Reply
from capture_station.client.hold import Camera
from capture_station.client.job import Job
from capture_station.config.bench import Bench, load_bench
from capture_station.config.plan import Plan, parse_plan
from capture_station.config.plan.stack import Iso
from capture_station.config.validation import FNumber, Seconds, require_utf8
from capture_station.daemon.events import Publisher
from capture_station.daemon.jobs import Queue
from capture_station.daemon.worker import Worker
from capture_station.dry_run import dry_run
from capture_station.errors import Aborted, Busy, Denied, InputError, NoDaemon, StationError
from capture_station.storage import data_folder
from capture_station.storage.files import require_unused
from capture_station.storage.take import Take, is_take
from capture_station.storage.timelapse import numbered_takes, read_timelapse
from station_drivers.errors import Unsupported
from station_drivers.interfaces import FileFormat

READ_CHUNK_BYTES = 4_000_000
PathText = Annotated[str, Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Json = dict[str, Any]


@dataclass
class Station:
    """The daemon's shared state."""

    bench: Bench
    publisher: Publisher
    queue: Queue
    worker: Worker
    errands: Executor
    """For what is too slow for the thread that answers, and needs no device."""
    owner: str | None
    """The client that a private daemon ends with."""
    closing: bool = False
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def has_guests(self) -> bool:
        """Whether a client other than the owner is using the bench."""
        hold = self.worker.hold
        clients = {job.client for job in self.queue.unfinished() if job.client}
        return bool((clients | ({hold.client} if hold else set())) - {self.owner})


@dataclass(frozen=True)
class Methods:
    """The station as one request sees it."""

    station: Station
    client: str
    remote: bool
    parts: list[bytes]
    """Those that followed the request's JSON."""

    # Looking

    def status(self) -> Json:
        station = self.station
        capture, hold = station.worker.capture, station.worker.hold
        return {
            "state": _activity(capture) if capture else "held" if hold else "idle",
            "bench": str(station.bench.path),
            "data": str(station.bench.data_folder),
            "simulated": station.bench.simulated,
            "devices": station.worker.instruments.states(),
            "job": capture and _as_json(capture.job),
            "waiting_until": capture and capture.waiting_until,
            "queued": sum(job.state == "queued" for job in station.queue.all()),
            "hold": hold and hold.state(),
            "step_s": station.worker.step_s,
            "private": station.owner is not None,
            "has_guests": station.has_guests,
            "bench_changed": _has_changed(station.bench),
            "closing": station.closing,
            "pid": os.getpid(),
            "instance": station.publisher.instance,
            "last_event": station.publisher.last,
        }

    def events(self, after: int, instance: str | None = None) -> list[Json]:
        if instance not in (None, self.station.publisher.instance):
            raise NoDaemon("The daemon was restarted. `station queue list` shows what goes on.")
        return self.station.publisher.after(after)

    def jobs(self) -> list[Json]:
        return [_as_json(job) for job in self.station.queue.all()]

    def job(self, job: str) -> Json:
        return _as_json(self.station.queue.find(job))

    def estimate(self, plan: Json) -> Future[Json]:
        return self.station.errands.submit(dry_run, self.station.bench, self._plan(plan))

    def takes(self) -> Future[list[str]]:
        data = self.station.bench.data_folder
        found = data_folder.takes_and_results(data)
        return self.station.errands.submit(lambda: [p.relative_to(data).as_posix() for p in found])

    def files(self, folder: PathText) -> Future[list[str]]:
        root = self._in_data(folder)
        if not root.is_dir():
            raise InputError(f"The data folder holds no folder {folder!r}.")
        found = (p for p in root.rglob("*") if p.is_file() and not p.name.startswith("."))
        names = (path.relative_to(root).as_posix() for path in found)
        # An index is listed first, so that a copy of a growing take has every frame that it names.
        return self.station.errands.submit(sorted, names, key=lambda n: (".json" not in n, n))

    def read(self, file: PathText, offset: Annotated[int, Field(ge=0, lt=2**62)] = 0) -> Reply:
        path = self._in_data(file)
        if not path.is_file():
            raise InputError(f"The data folder holds no file {file!r}.")
        with path.open("rb") as opened:
            opened.seek(offset)
            return Reply({}, [opened.read(READ_CHUNK_BYTES)])

    def watch(self, camera: Camera, hold: str | None = None) -> None:
        held = self.station.worker.hold
        if held is None or held.token == hold:
            self.station.worker.watch(camera)

    # Running plans

    def submit(self, plan: Json, out: PathText | None = None, kept: bool = True) -> Future[Json]:
        self._require_current()
        folder = self._path(out) if out else None
        return self.station.errands.submit(self._enqueue_new, self._plan(plan), folder, kept)

    def _enqueue_new(self, plan: Plan, folder: Path | None, kept: bool) -> Json:
        bench, queue = self.station.bench, self.station.queue
        expand(kind_for(bench, plan))
        with queue.lock:
            promised = {job.out for job in queue.unfinished()}
            name = plan.name or plan.kind
            folder = folder or data_folder.new_folder(bench.data_folder, name, promised)
            if folder in promised:
                raise InputError(f"A queued job will write {folder}. Name another folder.")
            require_unused(folder)
            return self._enqueue(plan, folder, [], kept)

    def submit_resume(self, take: PathText, kept: bool = True) -> Json:
        self._require_current()
        folder, worker = self._path(take), self.station.worker
        if lapse := None if is_take(folder) else read_timelapse(folder):
            plan, begun = lapse.plan, numbered_takes(folder)
        elif (stored := Take(folder).manifest.plan).kind == "manual":
            raise InputError(f"{folder} holds a script's snaps, and has no plan to resume.")
        else:
            plan, begun = stored.model_copy(update={"repeat": 1}), [folder]
        with self.station.queue.lock:
            for job in self.station.queue.unfinished():
                runner = worker.capture if worker.capture and worker.capture.job is job else None
                if folder in (job.out, *job.takes[-1:]) and not (
                    runner and runner.control.aborting
                ):
                    if runner:
                        worker.pause(runner, False)
                    return _as_json(job)
            return self._enqueue(plan, folder, begun, kept)

    def _enqueue(self, plan: Plan, out: Path, begun: list[Path], kept: bool) -> Json:
        name = os.urandom(4).hex()
        job = Job(id=name, plan=plan, out=out, takes=begun, kept=kept, client=self.client)
        self.station.queue.add(job)
        self.station.worker.wake()
        return _as_json(job)

    def cancel(self, job: str) -> Json:
        found = self.station.queue.find(job)
        self.station.worker.cancel(found)
        return _as_json(found)

    def pause(self) -> None:
        self.station.worker.pause(self._running(), True)

    def resume(self) -> None:
        self.station.worker.pause(self._running(), False)

    def abort(self, job: str | None = None) -> Json | None:
        if job is None and self.station.worker.hold:
            self.station.worker.revoke_hold()
            return None
        if job is None and not self.station.worker.capture and self.station.worker.abort_step():
            return None
        found = self.station.queue.find(job) if job else self._running().job
        self.station.worker.abort(found)
        return _as_json(found)

    def open_devices(self) -> Future[None] | None:
        worker = self.station.worker
        return None if worker.capture else worker.do(worker.open_devices)

    def check(self) -> Future[Json]:
        self._require_current()
        return self.station.worker.check()

    def shutdown(self) -> None:
        if self.remote:
            raise Denied("Only a client on the bench's own machine can stop its daemon.")
        self.station.closing = True
        self.station.stop.set()

    def simulate(self, faults: tuple[str, ...] = (), changes: Json | None = None) -> Json:
        if (simulation := self.station.worker.instruments.devices.simulation) is None:
            raise InputError(f"{self.station.bench.path} has no simulated device to change.")
        try:
            values = simulation.adjust(changes or {}, faults)
        except Unsupported as error:
            raise InputError(str(error)) from None
        if faults or changes:
            self.station.publisher.report("simulated", faults=faults, changes=changes or {})
        return values

    # Holding the bench

    def hold(self) -> Json:
        self._require_current()
        return {"hold": self.station.worker.grant_hold(self.client).token}

    def release(self, hold: str) -> Future[None]:
        return self._step(hold, self.station.worker.end_hold)

    def choices(self, hold: str) -> Future[Json]:
        return self._step(hold, Manual.choices)

    def home(self, hold: str) -> Future[None]:
        return self._step(hold, Manual.home)

    def set_focus(
        self, hold: str, step: int | None = None, count: int | None = None
    ) -> Future[Json]:
        return self._step(hold, lambda manual: manual.set_focus(step, count))

    def set_exposure(
        self,
        hold: str,
        f_number: FNumber | None = None,
        exposure_s: Seconds | None = None,
        iso: Iso | None = None,
        format: FileFormat | None = None,
    ) -> Future[Json]:
        changes = {"f_number": f_number, "exposure_s": exposure_s, "iso": iso}
        return self._step(hold, lambda manual: manual.set_exposure(format, **changes))

    def set_video(self, hold: str, settings: Json) -> Future[Json]:
        return self._step(hold, lambda manual: manual.set_video(settings))

    def show(self, hold: str, shape: tuple[PositiveInt, PositiveInt]) -> Future[None]:
        if len(self.parts[0]) != shape[0] * shape[1]:
            raise InputError("The second part must hold one byte for each pixel of `shape`.")
        levels = np.frombuffer(self.parts[0], np.uint8).reshape(shape)
        return self._step(hold, lambda manual: manual.show(levels))

    def snap(
        self,
        hold: str,
        camera: Camera = "still_camera",
        code: int | None = None,
        take: PathText | None = None,
        metadata: Json | None = None,
        position: float | None = None,
    ) -> Future[Reply]:
        folder = self._path(take) if take else None

        def snap(manual: Manual) -> Reply:
            header, data = manual.snap(camera, code, folder, metadata or {}, position).to_wire()
            return Reply(header, [bytes(data)])

        return self._step(hold, snap)

    def _step(self, token: str, step: Callable[[Manual], Any]) -> Future[Any]:
        def holder() -> Manual:
            hold = self.station.worker.hold
            if hold is None or hold.token != token or hold.revoked:
                raise Aborted("You no longer hold the bench. Ask for a new hold.")
            return hold

        holder()  # now, and again when its turn comes
        return self.station.worker.do(lambda: step(holder()))

    def _running(self) -> Runner:
        if capture := self.station.worker.capture:
            return capture
        raise InputError("Nothing is running. To finish a take, name it: `station resume TAKE`.")

    def _require_current(self) -> None:
        bench = self.station.bench
        if self.station.closing:
            raise Busy("The daemon is shutting down. Try again shortly.")
        if _has_changed(bench):
            raise InputError(f"{bench.path} changed since the daemon started. Restart the daemon.")

    def _plan(self, keys: Json) -> Plan:
        return parse_plan(keys).located(lambda path: self._path(str(path)))

    def _in_data(self, path: str) -> Path:
        return data_folder.inside(self.station.bench.data_folder, path)

    def _path(self, path: str) -> Path:
        if self.remote:
            return self._in_data(path)
        return require_utf8((self.station.bench.data_folder / path).resolve())


def _has_changed(bench: Bench) -> bool:
    try:
        return _bench_in(bench.path, bench.path.read_bytes()) != bench
    except (StationError, OSError):
        return True


@lru_cache(maxsize=1)
def _bench_in(path: Path, content: bytes) -> Bench:
    """`status` is polled, so the file is parsed only when its content is new."""
    return load_bench(path)


def _activity(capture: Runner) -> str:
    if capture.control.aborting:
        return "aborting"
    if capture.control.pausing:
        return "paused" if capture.control.paused else "pausing"
    return "waiting" if capture.waiting_until else "running"


def _as_json(job: Job) -> Json:
    return job.model_dump(mode="json")
