"""Where a bench's daemon lives. All of it follows from the bench file's resolved path."""

import hashlib
import os
import stat
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
import platformdirs
import zmq
from pydantic import BaseModel

from capture_station.errors import Denied

_ARRAYS_KEPT_S = 30 * 86_400


class Endpoint(BaseModel):
    """All that a client needs to connect. It is secret if it holds keys."""

    requests: str
    events: str
    server_key: str | None = None
    public_key: str = ""
    secret_key: str = ""

    def connect(self, kind: int) -> zmq.Socket:
        """A DEALER for requests, or a SUB for events."""
        socket: zmq.Socket = zmq.Context.instance().socket(kind)
        socket.linger = 0
        socket.rcvhwm = 64
        if self.server_key:
            socket.curve_serverkey = self.server_key.encode()
            socket.curve_publickey = self.public_key.encode()
            socket.curve_secretkey = self.secret_key.encode()
        socket.connect(self.events if kind == zmq.SUB else self.requests)
        return socket


@dataclass(frozen=True)
class Home:
    """The folders of one bench's daemon, which only their owner can enter."""

    bench_file: Path

    @property
    def _name(self) -> str:
        return hashlib.sha256(os.fsencode(self.bench_file.resolve())).hexdigest()[:20]

    @property
    def state(self) -> Path:
        """For what outlives the daemon: its queue, its log and what it has learned."""
        folder = platformdirs.user_state_path("station") / self._name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    @property
    def log_file(self) -> Path:
        return self.state / "daemon.log"

    def keep_array(self, array: np.ndarray) -> Path:
        """A .npy file for a plan to name. It stays for a month, so that a queued plan finds it."""
        for old in self.state.glob("array-*.npy"):
            if time.time() - old.stat().st_mtime > _ARRAYS_KEPT_S:
                old.unlink(missing_ok=True)
        np.save(file := self.state / f"array-{uuid.uuid4().hex}.npy", array, allow_pickle=False)
        return file

    def owner_lock(self, owner: str) -> filelock.BaseFileLock:
        """Held by the client of a private daemon, which ends once it can take the lock itself."""
        return filelock.FileLock(self.state / f"owner-{owner}.lock", timeout=0, thread_local=False)

    def runtime(self, suffix: str) -> Path:
        """For sockets and the lock.

        The place ignores the environment: a service, a cron job and a shell must all agree on it,
        or two daemons would share one bench.
        """
        if sys.platform == "win32":
            return self.state / f"daemon{suffix}"
        folder = Path(f"/tmp/station-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise Denied(f"{folder} is not private to you. Have it removed, and try again.")
        return folder / f"{self._name}{suffix}"

    def lock(self, timeout_s: float) -> filelock.BaseFileLock:
        """Held by the daemon. The system releases it when the daemon dies, however it dies."""
        return filelock.FileLock(self.runtime(".lock"), timeout=timeout_s, thread_local=False)

    def occupied(self) -> bool:
        try:
            with self.lock(timeout_s=0):
                return False
        except filelock.Timeout:
            return True

    def endpoint(self) -> Endpoint | None:
        """Where the running daemon listens, if one does."""
        try:
            found = Endpoint.model_validate_json(self.runtime(".json").read_bytes())
        except FileNotFoundError:
            return None
        return found if self.occupied() else None
