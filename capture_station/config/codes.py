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

CELL_PROBE, PANEL_PROBE = "cells", "panel"
PANEL_STRIPS = 16
MARKER = (1, 1, 0, 0, 1, 0, 1)
"""All open or all closed. No shift matches two open frames, so brightness gives the phase."""


@dataclass(frozen=True)
class RunningOrder:
    name: str
    codes: np.ndarray
    """uint8 (code, row, column), 1 where open."""
    whole_panel: bool = False
    """The cells divide the whole panel instead of the aperture."""
    probe: bool = False
    """For calibration: `MARKER`, then dim frames of unknown brightness, in either polarity."""


def repertoire(bench: Bench) -> list[RunningOrder]:
    tables = {name: bench.locate(path) for name, path in bench.panel.codes.items()}
    if "default" not in tables and bench.panel.grid != DEFAULT_GRID:
        raise InputError(
            f"{bench.path}: the shipped codes are 5x5. Make a set for this grid with "
            '`station design codes`, and name it under [panel.codes] as default = "codes.csv".'
        )
    if taken := tables.keys() & {CELL_PROBE, PANEL_PROBE}:
        raise InputError(
            f"{bench.path}: calibration uses the name {min(taken)!r}. "
            "Give that set under [panel.codes] another."
        )
    code_sets = [
        RunningOrder(name, read_code_table(path, bench.panel.grid))
        for name, path in {"default": DEFAULT_CODES, **tables}.items()
    ]
    return [*code_sets, cell_probe(bench.panel.grid), panel_probe()]


def cell_probe(grid: tuple[int, int]) -> RunningOrder:
    """Each cell alone, row by row."""
    alone = np.eye(grid[0] * grid[1]).reshape(-1, *grid)
    return RunningOrder(CELL_PROBE, _after_marker(alone), probe=True)


def panel_probe() -> RunningOrder:
    """Each strip of the panel alone: columns from the left, then rows from the top."""
    columns = np.eye(PANEL_STRIPS)[:, None, :].repeat(PANEL_STRIPS, axis=1)
    strips = np.concatenate([columns, columns.transpose(0, 2, 1)])
    return RunningOrder(PANEL_PROBE, _after_marker(strips), whole_panel=True, probe=True)


def _after_marker(codes: np.ndarray) -> np.ndarray:
    marker = np.multiply.outer(MARKER, np.ones(codes.shape[1:]))
    return np.concatenate([marker, codes]).astype(np.uint8)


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
