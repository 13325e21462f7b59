"""A bench's running orders, as the file that its modulator is loaded with."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from capture_station.acquisition.drawing import cell_layout
from capture_station.acquisition.orders import board_orders
from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder
from capture_station.config.panel import Panel
from capture_station.errors import InputError
from capture_station.storage.files import replacing
from station_drivers.drawing import CellLayout
from station_drivers.errors import Unsupported
from station_drivers.forthdd.repertoire import ARCHIVE_SUFFIXES, write_repz

_MAX_SEQUENCE_BYTES = 1_000_000


def sequence_files(bench: Bench, named: Sequence[Path] = ()) -> list[Path]:
    """One balanced sequence, or a pair. Those `named` take the place of the bench file's."""
    if len(named) > 2:
        raise InputError("Name one balanced sequence, or a positive one and then its inverse.")
    if not named and bench.panel.sequence is None:
        raise InputError(
            "A repertoire needs one of the sequence files (.seq3 or .seq11) that came with the "
            f'board. Name it under [panel] in {bench.path} as sequence = "...", or with --sequence.'
        )
    listed = filter(None, (bench.panel.sequence, bench.panel.inverse_sequence))
    files = list(named or map(bench.locate, listed))
    for file in files:
        known = file.suffix.lower() in ARCHIVE_SUFFIXES and file.is_file()
        if not (known and 0 < file.stat().st_size < _MAX_SEQUENCE_BYTES):
            raise InputError(
                f"{file} is no sequence file. Name a .seq3 or .seq11 that came with the board."
            )
    return files


def write_repertoire(bench: Bench, out: Path, sequences: Sequence[Path]) -> list[RunningOrder]:
    panel, orders = bench.panel, board_orders(bench)
    drawn = {order.name: (order.codes, layout_of(panel, order)) for order in orders}
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(out) as temporary:
            write_repz(temporary, drawn, sequences, finish=panel.stepping == "trigger_finish")
    except Unsupported as error:
        raise InputError(str(error)) from None
    return orders


def layout_of(panel: Panel, order: RunningOrder) -> CellLayout:
    layout = cell_layout(panel, order.codes.shape[1:], order.whole_panel)
    return replace(layout, white_is_open=True) if order.pictures else layout
