"""The `station` command. Commands import what is heavy only when they run."""

import importlib
import logging
import pkgutil
import signal
import sys

from capture_station.cli.output import remark
from capture_station.cli.tree import app
from capture_station.errors import explain


def main() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    logging.basicConfig(format="%(message)s")
    # Also in a background job, and on `kill`, a command tidies up as it does for Ctrl-C.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="station")
    except Exception as error:
        if (known := explain(error)) is None:
            raise
        remark(f"error: {known}")
        sys.exit(known.exit_status)
