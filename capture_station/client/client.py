"""The one client that the command line, the console and scripts share."""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import zmq

from capture_station.client.address import Endpoint, Home
from capture_station.client.connection import LONG_TIMEOUT_S, TIMEOUT_S, Connection, Reply
from capture_station.client.hold import Camera, Hold
from capture_station.client.job import ENDED, Job
from capture_station.client.picture import Picture
from capture_station.client.private import PrivateDaemon
from capture_station.client.protocol import EVENT_TOPIC, FRAME_TOPIC
from capture_station.config.bench import DEFAULT_PATH, load_bench
from capture_station.config.plan import BasePlan, Plan, load_plan, parse_plan
from capture_station.config.validation import require_utf8
from capture_station.errors import Busy, InputError, NoDaemon
from capture_station.storage.files import staging

AnyPlan = Plan | Mapping[str, Any] | Path | str
"""A plan, its keys as a dict, or its file."""
Event = dict[str, Any]
_QUIET_MS = 200
_SLOW_METHODS = ("check", "open_devices", "estimate", "submit")


class Client:
    """Safe to share among threads. Get one from `connect` or `connect_remote`."""

    def __init__(self, daemon: Home | Endpoint) -> None:
        self._daemon = daemon
        self._id = uuid.uuid4().hex
        self._idle: list[Connection] = []
        self._private: PrivateDaemon | None = None
        self.remote = isinstance(daemon, Endpoint)

    def _find(self) -> Endpoint:
        if isinstance(self._daemon, Endpoint):
            return self._daemon
        if endpoint := self._daemon.endpoint():
            return endpoint
        raise NoDaemon(
            f"No daemon is running for {self._daemon.bench_file}. Start one with `station serve`."
        )

    def start_daemon(self, keeps_queue: bool = False) -> None:
        """Make sure that a daemon answers, by starting a private one if none does."""
        assert isinstance(self._daemon, Home)
        for _ in range(300):
            with suppress(NoDaemon):
                if not self.status()["closing"]:
                    return
            if not self._daemon.occupied():
                if self._private:  # it has ended
                    self._private.close()
                with suppress(Busy):  # another client was quicker
                    self._private = PrivateDaemon(self._daemon.bench_file, self._id, keeps_queue)
                    return
            time.sleep(0.1)
        raise Busy("The bench's last daemon is still closing its devices. Try again shortly.")

    def request(self, method: str, *, once: str | None = None, **params: Any) -> Reply:
        """Any method of docs/protocol.md."""
        timeout_s = LONG_TIMEOUT_S if method in _SLOW_METHODS else TIMEOUT_S
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self._find, self._id)
        try:
            return connection.request(method, params, timeout_s, once=once)
        finally:
            self._idle.append(connection)

    def _path(self, path: Path | str) -> str:
        return str(path if self.remote else require_utf8(Path(path).absolute()))

    def _plan(self, plan: AnyPlan) -> dict[str, Any]:
        """A remote plan's paths count from the bench's data folder."""
        if isinstance(plan, Path | str):
            plan = load_plan(plan, locate=not self.remote)
        elif not isinstance(plan, BasePlan):
            arrays = {
                key: self._file_of(value) for key, value in plan.items() if _are_pictures(value)
            }
            plan = parse_plan({**plan, **arrays})
        plan = plan.located(lambda path: Path(self._path(path)))
        # Only what was given, so that a daemon that lacks newer keys still takes it.
        return {"kind": plan.kind, **plan.model_dump(mode="json", exclude_defaults=True)}

    def _file_of(self, pictures: Any) -> Path:
        if isinstance(self._daemon, Endpoint):
            raise InputError(
                "An array of patterns cannot be sent to another machine. Save it in that bench's "
                "data folder with numpy.save, and give the file's name."
            )
        return self._daemon.keep_array(np.asarray(pictures))

    def status(self) -> dict[str, Any]:
        return self.request("status").result

    def check(self) -> dict[str, Any]:
        """Try every device, and report all that is wrong."""
        return self.request("check").result

    def estimate(self, plan: AnyPlan) -> dict[str, Any]:
        """The plan's shots, time and disk space. Nothing moves."""
        return self.request("estimate", plan=self._plan(plan)).result

    def submit(
        self,
        plan: AnyPlan,
        out: Path | str | None = None,
        *,
        kept: bool = True,
        once: str | None = None,
    ) -> Job:
        """Queue a plan and return at once. Without `out` it goes into the data folder.

        Calls with the same `once` queue one job between them.
        """
        params = {"plan": self._plan(plan), "out": self._path(out) if out else None, "kept": kept}
        return Job(**self.request("submit", once=once, **params).result)

    def submit_resume(self, take: Path | str, *, kept: bool = True) -> Job:
        """Queue what a take still lacks. A job that is already on that take goes on instead."""
        return Job(**self.request("submit_resume", take=self._path(take), kept=kept).result)

    def capture(
        self,
        plan: AnyPlan,
        out: Path | str | None = None,
        on_event: Callable[[Event], None] | None = None,
    ) -> Job:
        """Run a plan to its end. A failure is raised, and Ctrl-C aborts the run."""
        return self.wait(self.submit(plan, out, kept=False), on_event)

    def wait(self, job: Job, on_event: Callable[[Event], None] | None = None) -> Job:
        """Follow a job to its end, as `capture` does."""
        try:
            job = self._follow(job, on_event)
        except KeyboardInterrupt:
            job = self._follow(Job(**self.request("abort", job=job.id).result), None)
        job.raise_unless_finished()
        return job

    def _follow(self, job: Job, on_event: Callable[[Event], None] | None) -> Job:
        for event in () if job.ended else self.events(after=0):
            if event.get("job") != job.id:
                continue
            if on_event:
                on_event(event)
            if event["event"] == "job" and event["state"] in ENDED:
                return Job(**self.request("job", job=job.id).result)
        return job

    def jobs(self) -> list[Job]:
        """The queue, with the jobs that ended lately."""
        return [Job(**job) for job in self.request("jobs").result]

    def cancel(self, job: str) -> Job:
        """Take a job off the queue, aborting it if it runs."""
        return Job(**self.request("cancel", job=job).result)

    def pause(self) -> None:
        self.request("pause")

    def resume(self) -> None:
        """Go on after `pause`."""
        self.request("resume")

    def abort(self) -> Job | None:
        """Stop the running job, whose take stays and can be resumed, or end a hold or a check."""
        job = self.request("abort").result
        return job and Job(**job)

    def simulate(self, *faults: str, **changes: Any) -> dict[str, Any]:
        """Cause faults on a simulated bench, or change its `[simulation]` keys, even mid-run.

        Returns the value of every key that can be changed.
        """
        return self.request("simulate", faults=faults, changes=changes).result

    def hold(self) -> Hold:
        """Have the bench to yourself until the hold is released or this process ends."""
        return Hold(Connection(self._find, self._id), self.remote)

    def events(self, after: int | None = None) -> Iterator[Event]:
        """Every event once and in order, from now or after that number, for as long as you ask.

        Raises `NoDaemon` when the daemon ends.
        """
        status = self.status()
        return self._events(status["last_event"] if after is None else after, status["instance"])

    def _events(self, last: int, instance: str) -> Iterator[Event]:
        with closing(self._find().connect(zmq.SUB)) as socket:
            socket.subscribe(EVENT_TOPIC)
            heard: Event | None = None
            while True:
                if heard and (heard["number"], heard["instance"]) == (last + 1, instance):
                    fresh = [heard]
                else:
                    fresh = self.request("events", after=last, instance=instance).result
                for event in fresh:
                    last = event["number"]
                    yield event
                heard = json.loads(socket.recv_multipart()[1]) if socket.poll(_QUIET_MS) else None

    def watch(self, camera: Camera, hold: Hold | None = None) -> None:
        """Have an idle bench stream this camera's live view for the next few seconds."""
        self.request("watch", camera=camera, hold=hold.token if hold else None)

    def frames(
        self, camera: Camera | None = None, timeout_s: float = 10, hold: Hold | None = None
    ) -> Iterator[Picture]:
        """Live pictures, until none comes in time. A slow reader gets the newest.

        They come from the running plan, or on an idle bench from `camera` if given. While you
        hold the bench, pass that `hold`: live view then has its settings and its pattern.
        """
        with closing(self._find().connect(zmq.SUB)) as socket:
            socket.subscribe(FRAME_TOPIC)
            seen, asked = time.monotonic(), -float("inf")
            while time.monotonic() - seen < timeout_s:
                if camera and time.monotonic() - asked > 1:
                    self.watch(camera, hold)
                    asked = time.monotonic()
                newest = None
                while socket.poll(0 if newest else _QUIET_MS):
                    newest = socket.recv_multipart()
                if newest:
                    picture = Picture.from_wire(json.loads(newest[1]), newest[2])
                    if camera in (None, picture.facts["camera"]):
                        yield picture
                        seen = time.monotonic()

    def fetch(self, folder: Path | str, out: Path | str) -> None:
        """Copy a take or a result from the bench's data folder to a new folder here."""
        with staging(Path(out)) as copy:
            for name in self.request("files", folder=str(folder)).result:
                target = copy / name
                if not target.resolve().is_relative_to(copy.resolve()):
                    raise InputError(f"The daemon listed {name!r}, which is outside {folder}.")
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    path = f"{folder}/{name}"
                    while data := self.request("read", file=path, offset=file.tell()).parts[0]:
                        file.write(data)

    def close(self) -> None:
        """A private daemon ends too, once other clients' jobs are done."""
        if private := self._private:
            self._private, in_use = None, False
            with suppress(NoDaemon):
                in_use = self.status()["has_guests"]
            private.close(wait=not in_use)
        while self._idle:
            self._idle.pop().close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _are_pictures(value: object) -> bool:
    """Whether it is an array or a list of pictures."""
    first = value[0] if isinstance(value, list | tuple) and value else None
    return getattr(value, "ndim", 0) == 3 or getattr(first, "ndim", 0) == 2


def connect(bench_file: Path | str = DEFAULT_PATH, *, start: bool = True) -> Client:
    """A client of this bench's daemon. If none runs, `start` starts a private one."""
    client = Client(Home(Path(bench_file).resolve()))
    if start:
        load_bench(Path(bench_file))  # its mistakes are quicker found here
        client.start_daemon()
    return client


def connect_remote(key_file: Path | str) -> Client:
    """A client of the daemon on another machine, with a file that `station keys add` made."""
    try:
        return Client(Endpoint.model_validate_json(Path(key_file).read_bytes()))
    except ValueError:
        raise InputError(f"{key_file} is no key file. Make one with `station keys add`.") from None
