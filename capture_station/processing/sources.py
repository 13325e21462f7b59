"""Opening takes, plain folders and results without knowing their kind.

Each function imports what it needs, so that a command loads no more than that.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from capture_station.storage.result import read_manifest

if TYPE_CHECKING:
    import numpy as np

    from capture_station.processing.lightfield import LightFieldResult
    from capture_station.processing.stack import StackResult
    from capture_station.storage.records import Shot, Snap
    from capture_station.storage.take import Take


def kind_of(source: Path) -> str:
    """The kind of a take, or of a plain folder or file by the tables that come with it."""
    from capture_station.storage.folders import find_table
    from capture_station.storage.take import Take, is_take

    if is_take(source):
        return Take(source).manifest.kind
    folder = source.parent if source.is_file() else source
    coded = find_table(folder, "frames") or find_table(folder, "codes")
    return "lightfield" if coded else "stack"


def open_result(path: Path | str) -> StackResult | LightFieldResult:
    if read_manifest(Path(path)).kind == "stack":
        from capture_station.processing.stack import StackResult

        return StackResult(path)
    from capture_station.processing.lightfield import LightFieldResult

    return LightFieldResult(path)


def read_photo(take: Take, record: Shot | Snap) -> np.ndarray:
    """A saved picture, verified: float32 (y, x, channel) in 0..1, as the sensor lies.

    A JPEG is in sRGB, and a RAW file in the camera's own colours and linear light. A video
    camera's snap is linear light, demosaiced.
    """
    from capture_station.images.read import read_picture
    from capture_station.processing.snaps import is_sensor_snap, snap_light
    from capture_station.storage.records import Snap

    if isinstance(record, Snap) and is_sensor_snap(record):
        return snap_light(take, record).clip(0, 1)
    return read_picture(take.read_file(record.files[0])).as_float()
