"""The `station` command. Commands import what is heavy only when they run."""

import importlib
import logging
import pkgutil
import sys

from capture_station.cli.output import remark
from capture_station.cli.tree import app
from capture_station.errors import explain


def main() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="station")
    except Exception as error:
        if (known := explain(error)) is None:
            raise
        remark(f"error: {known}")
        sys.exit(known.exit_status)
