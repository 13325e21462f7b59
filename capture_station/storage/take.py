"""Reading and verifying a take."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from capture_station.errors import DamageError, InputError
from capture_station.storage.files import read_versioned
from capture_station.storage.records import (
    FORMAT,
    LINE,
    End,
    Frame,
    Gap,
    Phase,
    Record,
    Reference,
    Remark,
    Segment,
    Shot,
    Snap,
    StoredFile,
    TakeManifest,
)

MANIFEST = "take.json"
INDEX = "index.jsonl"
Kind = TypeVar("Kind")


def is_take(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


class Take:
    """A take as it stood when first read. It may still be growing."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not is_take(self.path):
            raise InputError(
                f"{self.path} is not a take: it has no {MANIFEST}. "
                "Name a folder that `station capture` wrote."
            )
        self.manifest = read_versioned(self.path / MANIFEST, TakeManifest, FORMAT)

    @cached_property
    def records(self) -> list[Record]:
        index = self.path / INDEX
        if not index.exists():
            if any(self.path.glob("*_[0-9]*.*")):
                raise DamageError(f"{index} is missing. Restore it from a backup.")
            return []
        with index.open("rb") as lines:
            # A last line with no end was torn by a crash, and its frame never counted as saved.
            whole = (line for line in lines if line.endswith(b"\n"))
            return [self._parse(line, number) for number, line in enumerate(whole, 1)]

    def _parse(self, line: bytes, number: int) -> Record:
        try:
            return LINE.validate_json(line)
        except ValidationError as error:
            raise DamageError(
                f"Line {number} of {self.path / INDEX} is damaged. Restore it from a backup."
            ) from error

    def all(self, kind: type[Kind]) -> list[Kind]:
        """The records of one kind, in the order written."""
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def complete(self) -> bool:
        return any(end.reason == "finished" for end in self.all(End))

    @property
    def calibration_file(self) -> Path | None:
        return self.path / self.manifest.calibration if self.manifest.calibration else None

    @cached_property
    def shots(self) -> list[Shot]:
        return sorted(self.all(Shot), key=lambda shot: shot.number)

    @cached_property
    def frames(self) -> dict[int, Frame]:
        """The saved video frames by number."""
        return {frame.number: frame for frame in self.all(Frame)}

    @property
    def saved(self) -> int:
        return len(self.shots) + len(self.frames) + len(self.all(Snap))

    @property
    def filmed(self) -> int:
        """How many frame numbers are used up, by saved frames or by gaps."""
        return max([max(self.frames, default=-1) + 1, *(gap.stop for gap in self.all(Gap))])

    @property
    def segments(self) -> list[tuple[Segment, range]]:
        """Each stretch of unbroken filming with its frame numbers."""
        starts = self.all(Segment)
        stops = [*(segment.first for segment in starts[1:]), self.filmed]
        spans = [(s, range(s.first, stop)) for s, stop in zip(starts, stops, strict=False)]
        return [(segment, span) for segment, span in spans if span]

    @property
    def codes(self) -> np.ndarray:
        """uint8 (code, row, column), 1 where open."""
        return np.array(self.manifest.codes, np.uint8)

    @cached_property
    def labels(self) -> np.ndarray:
        """int (frame number,): the proven code of each frame, or -1 if lost or unproven."""
        proven = np.full(self.filmed, -1)
        for phase in self.all(Phase):
            span = proven[phase.first : phase.stop]
            if phase.code is None:
                span[:] = -1
            else:
                span[:] = (phase.code + np.arange(len(span))) % len(self.manifest.codes)
        return np.where(np.isin(np.arange(self.filmed), list(self.frames)), proven, -1)

    def read_frame(self, number: int) -> np.ndarray:
        """The sensor's own uint8 or uint16 values, (y, x) or (y, x, RGB), verified."""
        if number not in self.frames:
            raise InputError(f"{self.path} has no frame {number}. `station inspect` lists gaps.")
        frame = self.frames[number]
        dtype = np.dtype(frame.dtype).newbyteorder("<")
        size = math.prod(frame.shape) * dtype.itemsize
        data = self._read(frame.file, frame.offset, size, frame.crc32, f"frame {number} in ")
        return np.frombuffer(data, dtype).reshape(frame.shape)

    def read_file(self, file: StoredFile) -> bytes:
        """A camera file as delivered, verified."""
        return self._read(file.name, 0, -1, file.crc32)

    def _read(self, name: str, offset: int, size: int, crc32: int, part: str = "") -> bytes:
        path = self.path / name
        if not path.is_file():
            raise DamageError(f"{path} is missing. Restore it from a backup.")
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
        if zlib.crc32(data) != crc32:
            raise DamageError(f"The checksum of {part}{path} is wrong. Restore it from a backup.")
        return data

    def damage(self) -> Iterator[str]:
        """Read every picture, and say what does not match the index."""
        for record in self.records:
            try:
                if isinstance(record, Frame):
                    self.read_frame(record.number)
                elif isinstance(record, Shot | Reference | Snap):
                    for file in record.files:
                        self.read_file(file)
            except DamageError as error:
                yield str(error)
        if self.calibration_file and not self.calibration_file.is_file():
            yield f"{self.calibration_file} is missing. Restore it from a backup."
        listed = Counter(r.number for r in self.records if isinstance(r, Shot | Frame))
        if doubled := [number for number, times in listed.items() if times > 1]:
            yield f"{self.path / INDEX} lists frame {doubled[0]} twice. Restore it from a backup."
        lost = sum(gap.stop - gap.first for gap in self.all(Gap))
        if self.complete and len(listed) + lost < self.manifest.planned:
            yield f"{self.path / INDEX} has lost some of its lines. Restore it from a backup."

    def summary(self) -> dict[str, Any]:
        """What the manifest and the index say, as JSON values."""
        ends = self.all(End)
        summary = {
            "state": "complete" if self.complete else "partial",
            "kind": self.manifest.kind,
            "planned": self.manifest.planned,
            "frames": self.saved,
            "simulated": self.manifest.simulated,
            "calibrated": self.manifest.calibration is not None,
            "created": self.manifest.created,
            "name": self.manifest.plan.get("name", ""),
            "notes": self.manifest.plan.get("notes", ""),
            "remarks": [remark.text for remark in self.all(Remark)],
            "stopped_by": (ends[-1].message or None) if ends else None,
        }
        if self.manifest.kind == "lightfield":
            summary["segments"] = len(self.segments)
            summary["gaps"] = [
                {"first": gap.first, "stop": gap.stop, "cause": gap.cause} for gap in self.all(Gap)
            ]
            summary["unlabelled"] = len(self.frames) - int((self.labels >= 0).sum())
        return summary
