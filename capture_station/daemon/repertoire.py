"""A bench's running orders, as the file that its modulator is loaded with."""

from dataclasses import replace
from pathlib import Path

from capture_station.acquisition.drawing import cell_layout
from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder, repertoire
from capture_station.config.panel import Panel
from capture_station.errors import InputError
from capture_station.storage.files import replacing
from station_drivers.drawing import CellLayout
from station_drivers.errors import Unsupported
from station_drivers.forthdd.repertoire import write_repz

_MAX_SEQUENCE_BYTES = 1_000_000


def write_repertoire(bench: Bench, out: Path, sequence: Path | None = None) -> list[RunningOrder]:
    """`sequence` takes the place of the one in the bench file."""
    panel, orders = bench.panel, repertoire(bench)
    sequence = sequence or (panel.sequence and bench.locate(panel.sequence))
    if sequence is None:
        raise InputError(
            "A repertoire needs one of the sequence files (.seq3) that came with the board. "
            f'Name it under [panel] in {bench.path} as sequence = "...", or with --sequence.'
        )
    if sequence.suffix.lower() != ".seq3" or not 0 < sequence.stat().st_size < _MAX_SEQUENCE_BYTES:
        raise InputError(f"{sequence} is no sequence file. Name a .seq3 that came with the board.")
    drawn = {order.name: (order.codes, layout_of(panel, order)) for order in orders}
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(out) as temporary:
            write_repz(temporary, drawn, sequence, finish=panel.stepping == "trigger_finish")
    except Unsupported as error:
        raise InputError(str(error)) from None
    return orders


def layout_of(panel: Panel, order: RunningOrder) -> CellLayout:
    layout = cell_layout(panel, order.codes.shape[1:], order.whole_panel)
    return replace(layout, white_is_open=True) if getattr(order, "pictures", False) else layout
