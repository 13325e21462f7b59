"""A take for notebooks: its records as a table, and a card that shows it."""

import base64
import html
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, get_args

from capture_station.config.validation import nearest
from capture_station.errors import InputError, StationError
from capture_station.storage.records import Frame, Record, Shot, Snap

if TYPE_CHECKING:
    import pandas as pd

    from capture_station.storage.take import Take

_TYPES = {kind.__name__.lower(): kind for kind in get_args(Record)}


def table(take: "Take", record_type: str | None) -> "pd.DataFrame":
    import pandas as pd

    if record_type is not None and record_type not in _TYPES:
        raise InputError(
            f"A take has no records of type {record_type!r}. {nearest(record_type, list(_TYPES))}"
        )
    wanted = _TYPES[record_type] if record_type else (Shot, Frame, Snap)
    rows = []
    for record in (record for record in take.records if isinstance(record, wanted)):
        row = asdict(record)
        if files := row.pop("files", None):
            row["file"] = files[0]["name"]
        if isinstance(record, Frame) and take.cycle:
            row["label"] = take.labels[record.number]
        rows.append(row)
    found = pd.json_normalize(rows)
    if "time" in found:
        found["time"] = pd.to_datetime(found["time"], unit="s", utc=True)
    return found


def card(take: "Take") -> str:
    """HTML with the take's summary and its middle picture."""
    picture = ""
    with suppress(StationError):
        if jpeg := _middle_picture(take):
            picture = f'<img src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    summary = take.summary()
    lines = [take.describe(), summary["name"], summary["notes"], *summary["remarks"][:10]]
    return "".join(f"<div>{html.escape(line)}</div>" for line in lines if line) + picture


def _middle_picture(take: "Take") -> bytes | None:
    from capture_station.images.glance import glance
    from capture_station.images.read import read_picture

    if numbers := list(take.frames):
        return glance(take.read_frame(numbers[len(numbers) // 2]), asdict(take.segments[0][0]))
    if not (photos := [*take.shots, *take.all(Snap)]):
        return None
    middle = photos[len(photos) // 2]
    file = take.read_file(middle.files[0])
    if isinstance(middle, Snap) and "white" in middle.settings:
        return glance(read_picture(file).native.squeeze(), middle.settings)
    return glance(file, {})
