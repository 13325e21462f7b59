"""The `station` command. Commands import what is heavy only when they run."""

import atexit
import gc
import importlib
import logging
import os
import signal
import sys

import typer

from capture_station.cli.output import remark
from capture_station.cli.tree import app
from capture_station.errors import explain

_MODULES = (
    *("demo", "console", "capture", "takes", "add_shot", "daemon", "queue", "keys"),
    *(
        "bench",
        "targets",
        "calibrate",
        "stack",
        "export",
        "evaluate",
        "lightfield",
        "lightfield_design",
    ),
)
"""Those with commands, in the order of the help text."""


def commands() -> typer.Typer:
    for module in _MODULES:
        importlib.import_module(f"{__name__}.{module}")
    return app


def main() -> None:
    # Searching what numba and others import for garbage would only slow a command down.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or its idle threads spin for 0.1 s
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    # Also in a background job, and on `kill`, a command tidies up as it does for Ctrl-C.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        commands()(prog_name="station")
    except Exception as error:
        if (known := explain(error)) is None:
            raise
        remark(f"error: {known}")
        sys.exit(known.exit_status)
