"""A daemon that one client starts for itself, and that ends with that client."""

import json
import subprocess
import sys
from pathlib import Path

from capture_station.client.address import Home
from capture_station.errors import NoDaemon, error_with_code

_OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
"""Ctrl-C is for the client, which aborts in good order. Elsewhere a new session sees to that."""


class PrivateDaemon:
    """The daemon watches a lock, which the system releases even if this process is killed."""

    def __init__(self, bench_file: Path, owner: str, keeps_queue: bool) -> None:
        home = Home(bench_file)
        words = [str(bench_file.resolve()), owner, *["--keep-queue"] * keeps_queue]
        self._lifeline = home.owner_lock(owner)
        self._lifeline.acquire()
        with (home.state / "stderr.log").open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "capture_station.daemon", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=home.state,
                start_new_session=True,
                creationflags=_OWN_GROUP,
            )
        assert self._process.stdout
        with self._process.stdout as greeting:
            line = greeting.readline()
        if line == b"{}\n":
            return
        self.close()
        if line:
            raise error_with_code(**json.loads(line))
        raise NoDaemon(f"The daemon did not start. {errors.name} says why.")

    def close(self, wait: bool = True) -> None:
        self._lifeline.release()
        if wait:
            try:
                self._process.wait(60)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
