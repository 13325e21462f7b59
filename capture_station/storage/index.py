"""The lines of a take's index. Each ends with a check of itself and of all before it."""

import hashlib
import json
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from capture_station.errors import BenchError, DamageError
from capture_station.storage.records import (
    LINE,
    End,
    Frame,
    Gap,
    Phase,
    Record,
    Reference,
    Remark,
    Retake,
    Segment,
    Shot,
    TakeManifest,
)

_CHECK = re.compile(rb',"check":"([0-9a-f]{8})"}\r?\n')
_CHECKED_KEYS = ("kind", "planned", "shots", "focus_counts", "codes", "patterns", "attachments")


class Index(NamedTuple):
    records: list[Record]
    """Without what a retake has made void."""
    size: int
    """The bytes of its whole lines."""
    check: int
    """Of its last whole line."""
    digest: bytes
    """Of the manifest, and of the lines that say what the pictures are."""


def read_index(path: Path, manifest_path: Path, manifest: TakeManifest) -> Index:
    stored = manifest_path.read_bytes()
    records: list[Record] = []
    size, check, digest = 0, _first_check(json.loads(stored)), hashlib.sha256(stored)
    if not path.exists():
        attached = {file.name for file in manifest.attachments}
        if any(file.name not in attached for file in path.parent.glob("*_[0-9]*.*")):
            raise DamageError(f"{path} is missing. Restore it from a backup.")
        return Index(records, size, check, digest.digest())
    with path.open("rb") as lines:
        # A last line with no end was torn by a crash, and its frame never counted as saved.
        for number, line in enumerate((line for line in lines if line.endswith(b"\n")), 1):
            try:
                record, check = _from_line(line, check, required=manifest.format > 1)
                _require_possible(record, manifest)
            except ValueError as error:
                also = f", or {manifest_path.name} is" * (number == 1)
                raise DamageError(
                    f"Line {number} of {path} is damaged{also}. Restore it from a backup."
                ) from error
            size += len(line)
            if not isinstance(record, End | Remark | Reference):
                digest.update(line)
            if isinstance(record, Retake):
                records = _before(record.first, records)
            records.append(record)
    return Index(records, size, check, digest.digest())


def _require_possible(record: Record, manifest: TakeManifest) -> None:
    """Lines of format 1 have only this to show that they are damaged."""
    most = 10 * manifest.planned + 10_000  # marker frames may add to those planned
    match record:
        case Frame():
            possible = record.number < most
        case Shot():
            possible = record.number < manifest.planned and (
                record.focus < len(manifest.focus_counts)
            )
        case Gap() | Phase():
            possible = record.first <= record.stop <= most
        case Segment():
            possible = record.first <= most and record.black < record.white
        case Retake():
            possible = record.first <= most
        case _:
            possible = True
    if not possible:
        raise ValueError("the line does not fit the manifest")


def _before(first: int, records: list[Record]) -> list[Record]:
    """The records that still hold once the frames from `first` on are void."""
    kept: list[Record] = []
    for record in records:
        match record:
            case Frame() if record.number >= first:
                pass
            case Segment() | Gap() | Phase() if record.first >= first:
                pass
            case Gap() | Phase():
                kept.append(replace(record, stop=min(record.stop, first)))
            case End(reason="finished"):
                pass
            case _:
                kept.append(record)
    return kept


def _first_check(manifest: dict[str, Any]) -> int:
    """The chain starts from the keys of the manifest that give the records their meaning."""
    return zlib.crc32(json.dumps([manifest.get(key) for key in _CHECKED_KEYS]).encode())


def to_line(record: Record, check: int) -> tuple[bytes, int]:
    """The line that follows one with this check, and its own check."""
    body = LINE.dump_json(record)[:-1]
    try:  # One line that cannot be read back would cost the whole take.
        LINE.validate_json(body + b"}")
    except ValidationError as error:
        problem = error.errors()[0]
        raise BenchError(
            f"The {record.type}'s {problem['loc'][-1]} is {problem['input']!r:.80}, which no take "
            "can record. Check the device's settings and its driver."
        ) from None
    check = zlib.crc32(body, check)
    return b'%b,"check":"%08x"}\n' % (body, check), check


def _from_line(line: bytes, check: int, required: bool) -> tuple[Record, int]:
    """The reverse of `to_line`, or a `ValueError`. Lines of format 1 have no check."""
    if found := _CHECK.search(line, max(len(line) - 23, 0)):
        check = zlib.crc32(line[: found.start()], check)
    if int(found[1], 16) != check if found else required:
        raise ValueError("the line does not match its check")
    return LINE.validate_json(line), check
