"""The process behind `Reconstructions`: KIND TAKE OUT in, lines of JSON out."""

import json
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

from capture_station.errors import StationError, as_station_errors


def main(kind: str, take: str, out: str) -> None:
    if os.name == "posix":
        os.nice(19)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `out` is cleared away
    reconstruct = import_module(f"capture_station.processing.{kind}").reconstruct
    try:
        with as_station_errors():
            reconstruct(take, out, progress=_report_progress)
    except StationError as error:
        print(json.dumps({"problem": str(error)}))
        sys.exit(error.exit_status)


def _report_progress(stage: str, done: int, total: int) -> None:
    print(json.dumps({"stage": stage, "done": done, "total": total}), flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
