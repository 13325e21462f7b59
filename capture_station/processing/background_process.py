"""The process behind `background`: a source's path in, lines of JSON out."""

import _thread
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from capture_station.errors import Busy, StationError, as_station_errors
from capture_station.storage.data_folder import result_folder
from capture_station.storage.result import Occupied, is_result, read_manifest
from station_reconstruction.common import Progress

LOOK_EVERY_S = 0.1


def reconstruct_beside(source: Path, progress: Progress) -> Path:
    """Find, finish or make this very source's result. A result of anything else is passed over."""
    from capture_station.processing import lightfield, sources, stack

    reconstruct: Callable[..., Any] = (
        lightfield.reconstruct if sources.kind_of(source) == "lightfield" else stack.reconstruct
    )
    first = result_folder(source)
    for number in count(1):
        out = first.with_name(first.name + f"-{number}" * (number > 1))
        while _may_be_ours(out):
            try:
                return reconstruct(source, out, progress=progress).path
            except Occupied:
                break
            except Busy:
                progress("Waiting for another run", 0, 0)
                time.sleep(1)
    raise AssertionError("count() does not end")


def _may_be_ours(out: Path) -> bool:
    try:
        return not out.is_symlink() and (not is_result(out) or bool(read_manifest(out)))
    except StationError:
        return False


def main(source: str) -> None:
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a library prints must not pass for a report.

    def report(**facts: object) -> None:
        with suppress(OSError):
            print(json.dumps(facts), file=reports)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    threading.Thread(target=_interrupt_when_told, daemon=True).start()
    try:
        with as_station_errors():
            out = reconstruct_beside(
                Path(source), lambda stage, done, total: report(stage=stage, done=done, total=total)
            )
        report(result=out.name)
    except StationError as error:
        report(problem=str(error))


def _interrupt_when_told() -> None:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # There, a thread that is blocked on standard input hangs the loading of native libraries.
        with suppress(OSError):
            while _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0)):
                time.sleep(LOOK_EVERY_S)
        _thread.interrupt_main()
    else:
        os.read(0, 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(sys.argv[1])
