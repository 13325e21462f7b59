"""The repertoire: the running orders that a bench's modulator holds, in the board's order."""

import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from capture_station.config.bench import Bench
from capture_station.config.markers import CODE_MARKER_FRAMES, MARKER, after_marker, marker_for
from capture_station.config.tables import read_code_table, read_code_weights
from capture_station.config.validation import nearest
from capture_station.errors import InputError
from station_reconstruction.lightfield.signature import LEAST_STRENGTH, signature_strength

DEFAULT_CODES = Path(__file__).with_name("default_codes.csv")
FORMER_DEFAULT_CODES = Path(__file__).with_name("former_default_codes.csv")
DEFAULT_GRID = (5, 5)

CELL_PROBE, PANEL_PROBE, OPEN = "cells", "panel", "open"
PANEL_STRIPS = 16
RELOAD = "load the file that `station repertoire` writes"


@dataclass(frozen=True)
class RunningOrder:
    name: str
    codes: np.ndarray
    """(code, row, column) as a board plays them, from 0 where closed to 1 where open."""
    marker: tuple[int, ...] = ()
    """The marker frames with which `codes` begin, if any."""
    whole_panel: bool = False
    """The cells divide the whole panel instead of the aperture."""
    probe: bool = False
    """For calibration: frames of unknown brightness, in either polarity."""
    pictures: bool = False
    """A user's patterns, in which white is white whichever passes light."""
    former: np.ndarray | None = None
    """What a board that an earlier release loaded holds in place of `codes`."""
    reload: str = RELOAD
    """The remedy for a board that shows something else."""

    @property
    def added(self) -> int:
        """How many of `codes` are there only for the proof. A probe measures its markers too."""
        return 0 if self.probe else len(self.marker)

    @property
    def own_codes(self) -> np.ndarray:
        return self.codes[self.added :]


def repertoire(bench: Bench) -> list[RunningOrder]:
    tables = {name: bench.locate(path) for name, path in bench.panel.codes.items()}
    grid = bench.panel.grid
    if "default" not in tables and grid != DEFAULT_GRID:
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
        code_set(name, _read_codes(path, grid))
        for name, path in {"default": DEFAULT_CODES, **tables}.items()
    ]
    if "default" not in tables:
        code_sets[0] = replace(code_sets[0], former=read_code_table(FORMER_DEFAULT_CODES))
    wide_open = [] if OPEN in tables else [RunningOrder(OPEN, np.ones((1, *grid), np.uint8))]
    return [*code_sets, cell_probe(grid), panel_probe(), *wide_open]


def _read_codes(path: Path, grid: tuple[int, int]) -> np.ndarray:
    """uint8, or float32 if any cell is grey."""
    codes = read_code_weights(path, grid).astype(np.float32)
    return codes if (codes % 1).any() else codes.astype(np.uint8)


def code_set(name: str, codes: np.ndarray) -> RunningOrder:
    """With marker frames, unless its brightness spells a signature or it has only one code."""
    if len(codes) == 1 or has_signature(codes):
        return RunningOrder(name, codes)
    marker = marker_for(codes.mean(axis=(1, 2)), zlib.crc32(codes.tobytes()), CODE_MARKER_FRAMES)
    return RunningOrder(name, after_marker(marker, codes), marker)


def has_signature(codes: np.ndarray, rate_hz: float = 25.0) -> bool:
    return _strength(tuple(codes.sum(axis=(1, 2)).tolist()), rate_hz) >= LEAST_STRENGTH


@lru_cache(64)
def _strength(open_counts: tuple[float, ...], rate_hz: float) -> float:
    return signature_strength(np.array(open_counts), rate_hz)


def cell_probe(grid: tuple[int, int]) -> RunningOrder:
    """Each cell alone, row by row."""
    alone = np.eye(grid[0] * grid[1], dtype=np.uint8).reshape(-1, *grid)
    return RunningOrder(CELL_PROBE, after_marker(MARKER, alone), MARKER, probe=True)


def panel_probe() -> RunningOrder:
    """Each strip of the panel alone: columns from the left, then rows from the top."""
    columns = np.eye(PANEL_STRIPS, dtype=np.uint8)[:, None, :].repeat(PANEL_STRIPS, axis=1)
    strips = after_marker(MARKER, np.concatenate([columns, columns.transpose(0, 2, 1)]))
    return RunningOrder(PANEL_PROBE, strips, MARKER, whole_panel=True, probe=True)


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
