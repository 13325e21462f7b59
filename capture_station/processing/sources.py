"""Opening takes, plain folders and results without knowing their kind."""

from pathlib import Path

import numpy as np

from capture_station.images.read import read_picture
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.snaps import is_sensor_snap, snap_light
from capture_station.processing.stack import StackResult
from capture_station.storage.folders import find_table
from capture_station.storage.records import Shot, Snap
from capture_station.storage.result import read_manifest
from capture_station.storage.take import Take, is_take


def kind_of(source: Path) -> str:
    """The kind of a take, or of a plain folder or file by the tables that come with it."""
    if is_take(source):
        return Take(source).manifest.kind
    folder = source.parent if source.is_file() else source
    coded = find_table(folder, "frames") or find_table(folder, "codes")
    return "lightfield" if coded else "stack"


def open_result(path: Path | str) -> StackResult | LightFieldResult:
    is_stack = read_manifest(Path(path)).kind == "stack"
    return StackResult(path) if is_stack else LightFieldResult(path)


def read_photo(take: Take, record: Shot | Snap) -> np.ndarray:
    """A saved picture, verified: float32 (y, x, channel) in 0..1, as the sensor lies.

    A JPEG is in sRGB, and a RAW file in the camera's own colours and linear light. A video
    camera's snap is linear light, demosaiced.
    """
    if isinstance(record, Snap) and is_sensor_snap(record):
        return snap_light(take, record).clip(0, 1)
    return read_picture(take.read_file(record.files[0])).as_float()
