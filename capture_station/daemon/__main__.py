"""A private daemon, as `client.private` starts it.

It greets its owner with one line: `{}` when ready, or else the error that stopped it.
"""

import json
import os
import sys
import threading
from pathlib import Path

from capture_station.config.bench import load_bench
from capture_station.daemon.server import Owner, serve
from capture_station.errors import explain


def main() -> None:
    bench_file, client, *options = sys.argv[1:]
    owner = Owner(client, threading.Event(), "--keep-queue" in options)
    # Vendor libraries print to the standard streams, and one closes them.
    lifeline, greeting = os.dup(0), os.dup(1)
    os.dup2(2, 1)

    def await_owner() -> None:
        os.read(lifeline, 1)
        owner.gone.set()

    def greet(error: dict[str, str]) -> None:
        os.write(greeting, json.dumps(error).encode() + b"\n")

    threading.Thread(target=await_owner, daemon=True).start()
    try:
        serve(load_bench(Path(bench_file)), lambda: greet({}), owner)
    except Exception as cause:
        if (error := explain(cause)) is None:
            raise
        greet({"code": error.code, "message": str(error)})
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main()
