"""The repertoire: the running orders that a bench's modulator holds, in the board's order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.config.bench import Bench
from capture_station.config.tables import read_code_table
from capture_station.config.validation import nearest
from capture_station.errors import InputError

DEFAULT_CODES = Path(__file__).with_name("default_codes.csv")
DEFAULT_GRID = (5, 5)


@dataclass(frozen=True)
class RunningOrder:
    name: str
    codes: np.ndarray
    """uint8 (code, row, column), 1 where open."""
    whole_panel: bool = False
    """The cells divide the whole panel instead of the aperture."""


def repertoire(bench: Bench) -> list[RunningOrder]:
    tables = {name: bench.locate(path) for name, path in bench.panel.codes.items()}
    if "default" not in tables and bench.panel.grid != DEFAULT_GRID:
        raise InputError(
            f"{bench.path}: the shipped codes are 5x5. Make a set for this grid with "
            '`station design codes`, and name it under [panel.codes] as default = "codes.csv".'
        )
    return [
        RunningOrder(name, read_code_table(path, bench.panel.grid))
        for name, path in {"default": DEFAULT_CODES, **tables}.items()
    ]


def find_order(bench: Bench, name: str) -> tuple[int, RunningOrder]:
    """A running order with its number on the board."""
    orders = repertoire(bench)
    for number, order in enumerate(orders):
        if order.name == name:
            return number, order
    raise InputError(
        f"The bench has no code set {name!r}. {nearest(name, [o.name for o in orders])} "
        "Further sets are named under [panel.codes] in the bench file."
    )
