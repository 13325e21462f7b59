"""The daemon's life: take the bench's lock, answer requests, and close the devices at the end."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler
from typing import NamedTuple

import filelock
import zmq

from capture_station.client.address import Home
from capture_station.client.protocol import VERSION, encode
from capture_station.config.bench import Bench
from capture_station.daemon.events import Publisher
from capture_station.daemon.jobs import Queue
from capture_station.daemon.keys import Keys
from capture_station.daemon.listeners import Listener, open_listeners
from capture_station.daemon.methods import Station
from capture_station.daemon.requests import Dispatcher, Pending
from capture_station.daemon.worker import Worker
from capture_station.errors import Busy

log = logging.getLogger(__name__)

_PING_S = 0.5
_OWNER_POLL_S = 0.05
_FAREWELL_S = 1.5
"""For other clients to hear how their jobs ended."""


@dataclass(frozen=True)
class Owner:
    """The client of a private daemon."""

    client: str
    gone: Callable[[], bool]
    keeps_queue: bool


class _Peer(NamedTuple):
    listener: Listener
    identity: bytes

    def send(self, parts: list[bytes]) -> bool:
        """Whether the peer is still connected. What it has no room for is dropped."""
        try:
            self.listener.requests.send_multipart([self.identity, *parts], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        return True


def serve(bench: Bench, on_ready: Callable[[], None], owner: Owner | None = None) -> None:
    """Run until SIGINT, SIGTERM or `shutdown`, or until a private daemon's owner has gone."""
    home = Home(bench.path)
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock(timeout_s=1))
        except filelock.Timeout:
            raise Busy(
                f"A daemon is already running for {bench.path}. `station status` shows it."
            ) from None
        stack.enter_context(_logging_to(home))
        publisher = Publisher()
        keeps_queue = owner is None or owner.keeps_queue
        queue = Queue(home.state / "queue.json" if keeps_queue else None, publisher)
        worker = Worker(bench, queue, publisher)
        errands = stack.enter_context(ThreadPoolExecutor(2, "errand"))
        station = Station(bench, publisher, queue, worker, errands, owner.client if owner else None)
        network = Keys.of(bench) if bench.network and owner is None else None
        listeners = stack.enter_context(open_listeners(home, network))
        publisher.use([listener.events for listener in listeners])
        stack.callback(publisher.use, [])
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: station.stop.set())
        if keeps_queue:
            worker.do(worker.open_devices)
        worker.start()
        log.info("Serving %s", bench.path)
        on_ready()
        _Loop(station, listeners, owner).run()
        log.info("Stopped")


@contextmanager
def _logging_to(home: Home) -> Iterator[None]:
    root = logging.getLogger()
    handler = RotatingFileHandler(home.log_file, "a", 2_000_000, backupCount=5, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for package in ("capture_station", "station_drivers"):
        logging.getLogger(package).setLevel(logging.INFO)
    with closing(handler):
        root.addHandler(handler)
        yield
        root.removeHandler(handler)


class _Loop:
    def __init__(
        self,
        station: Station,
        listeners: list[Listener],
        owner: Owner | None,
    ) -> None:
        self._station, self._listeners, self._owner = station, listeners, owner
        self._dispatcher = Dispatcher(station)
        self._poller = zmq.Poller()
        for listener in listeners:
            self._poller.register(listener.requests, zmq.POLLIN)
        self._owed: dict[tuple[_Peer, str | None], Pending] = {}
        self._holder: _Peer | None = None
        self._pinged_at = 0.0
        self._had_guests = self._owner_gone = False
        self._owner_asked_at = 0.0

    def run(self) -> None:
        station = self._station
        while not (station.stop.is_set() or self._deserted() or station.worker.stopped):
            self._turn()
        station.closing = True
        station.worker.stop()
        while not station.worker.stopped:
            self._turn()
        farewell = time.monotonic() + _FAREWELL_S * self._had_guests
        while time.monotonic() < farewell:
            self._turn()

    def _deserted(self) -> bool:
        """A private daemon outlives its owner only to finish what others asked of it."""
        station = self._station
        if self._owner is None:
            return False
        self._had_guests |= station.has_guests
        if not self._owner_gone and time.monotonic() - self._owner_asked_at > _OWNER_POLL_S:
            self._owner_gone, self._owner_asked_at = self._owner.gone(), time.monotonic()
        if not self._owner_gone:
            return False
        for job in station.queue.unfinished():
            if job.client == station.owner and not job.kept:
                station.worker.abort(job)
        return not station.has_guests

    def _turn(self) -> None:
        ready = dict(self._poller.poll(2 if self._owed or self._station.closing else 100))
        for listener in self._listeners:
            if listener.requests in ready:
                identity, *parts = listener.requests.recv_multipart()
                pending = self._dispatcher.accept(parts, listener.remote)
                self._owed[_Peer(listener, identity), pending.id] = pending
        for key, pending in list(self._owed.items()):
            if pending.outcome.done():
                del self._owed[key]
                key[0].send(self._dispatcher.reply(pending))
                if pending.method == "hold" and not pending.outcome.exception():
                    self._holder = key[0]
        self._check_on_holder()

    def _check_on_holder(self) -> None:
        if self._holder and self._station.worker.hold and time.time() - self._pinged_at > _PING_S:
            self._pinged_at = time.time()
            if not self._holder.send([encode({"v": VERSION, "id": None, "ping": True})]):
                self._station.worker.revoke_hold()
