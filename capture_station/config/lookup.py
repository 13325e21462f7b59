"""A panel's look-up table: the grey level to send for each level of a picture."""

from pathlib import Path

import numpy as np

from capture_station.config.tables import read_table
from capture_station.errors import InputError

_COLUMNS = {"input": ["in", "value", "wanted"], "output": ["out", "level", "grey", "gray"]}


def read_lookup_table(path: Path) -> np.ndarray:
    """uint8 (256,). Inputs between the listed ones are interpolated."""
    if not path.is_file():
        raise InputError(f"There is no look-up table {path}. Correct lookup under [panel].")
    outputs: dict[int, int] = {}
    for row in read_table(path, _COLUMNS):
        given, sent = row.whole_number("input"), row.whole_number("output")
        if max(given, sent) > 255:
            raise row.error(f"{max(given, sent)} is no 8-bit grey level. Scale to 0 to 255.")
        if outputs.setdefault(given, sent) != sent:
            raise row.error(f"the input {given} has two outputs. Keep one.")
    if not outputs.keys() >= {0, 255}:
        raise InputError(f"{path} must give outputs for the inputs 0 and 255. Add them.")
    inputs = sorted(outputs)
    return np.interp(range(256), inputs, [outputs[n] for n in inputs]).round().astype(np.uint8)
