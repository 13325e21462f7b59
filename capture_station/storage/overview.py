"""A take for notebooks: its records as a table, and a card that shows it."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from capture_station.config.validation import nearest
from capture_station.errors import InputError
from capture_station.storage.records import Frame, Record, Shot, Snap

if TYPE_CHECKING:
    import pandas as pd

_TYPES = {kind.__name__.lower(): kind for kind in get_args(Record)}


def table(
    records: Sequence[Record], labels: np.ndarray | None, record_type: str | None
) -> "pd.DataFrame":
    import pandas as pd

    if record_type is not None and record_type not in _TYPES:
        raise InputError(
            f"A take has no records of type {record_type!r}. {nearest(record_type, list(_TYPES))}"
        )
    wanted = _TYPES[record_type] if record_type else (Shot, Frame, Snap)
    rows = []
    for record in (record for record in records if isinstance(record, wanted)):
        row = asdict(record)
        if files := row.pop("files", None):
            row["file"] = files[0]["name"]
        if isinstance(record, Frame) and labels is not None:
            row["label"] = labels[record.number]
        rows.append(row)
    found = pd.json_normalize(rows)
    if "time" in found:
        found["time"] = pd.to_datetime(found["time"], unit="s", utc=True)
    return found


def card(
    lines: Iterable[str], content: np.ndarray | bytes | None, sensor: Mapping[str, Any]
) -> str:
    """HTML with the lines and a picture: a camera's file, or counts that `sensor` describes."""
    from capture_station.images.glance import glance

    text = "".join(f"<div>{html.escape(line)}</div>" for line in lines if line)
    if content is None:
        return text
    jpeg = base64.b64encode(glance(content, sensor)).decode()
    return f'{text}<img src="data:image/jpeg;base64,{jpeg}">'
