"""A private daemon, as `client.private` starts it.

It greets its owner with one line: `{}` when ready, or else the error that stopped it.
"""

import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import filelock

from capture_station.client.address import Home
from capture_station.config.bench import load_bench
from capture_station.daemon.server import Owner, serve
from capture_station.errors import explain


def _is_free(lock: filelock.BaseFileLock) -> bool:
    """Asked again and again: on Windows, a thread that waits on a pipe can hang library loading."""
    try:
        with lock:
            return True
    except filelock.Timeout:
        return False


def main() -> None:
    bench_file, client, *options = sys.argv[1:]
    lifeline = Home(Path(bench_file)).owner_lock(client)
    owner = Owner(client, partial(_is_free, lifeline), "--keep-queue" in options)
    # Vendor libraries print to the standard streams, and one closes them.
    greeting = os.dup(1)
    os.dup2(2, 1)

    def greet(error: dict[str, str]) -> None:
        os.write(greeting, json.dumps(error).encode() + b"\n")

    try:
        serve(load_bench(Path(bench_file)), lambda: greet({}), owner)
    except Exception as cause:
        if (error := explain(cause)) is None:
            raise
        greet(error.to_wire())
        sys.exit(error.exit_status)
    finally:
        with suppress(OSError):
            Path(lifeline.lock_file).unlink()


if __name__ == "__main__":
    main()
