"""Reading and verifying a take."""

import hashlib
import math
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from capture_station.errors import DamageError, InputError, StationError
from capture_station.storage import overview
from capture_station.storage.files import read_versioned
from capture_station.storage.index import Index, read_index
from capture_station.storage.records import (
    FORMAT,
    Choice,
    Codes,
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

if TYPE_CHECKING:
    import pandas as pd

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
        if self.manifest.focus_counts and not self.manifest.shots:
            for choice in self.all(Choice):
                self.adopt(choice)

    def describe(self) -> str:
        """One line."""
        manifest = self.manifest
        state = ("complete" if self.complete else "partial") + ", simulated" * manifest.simulated
        frames = f"{self.saved}{f' of {manifest.planned}' * bool(manifest.planned)} frames"
        unusable = f", {self.unusable} unusable" * bool(self.unusable)
        return f"{self.path}: {state} {manifest.kind} take, {frames}{unusable}"

    def __repr__(self) -> str:
        try:
            return f"<Take {self.describe()}>"
        except DamageError:
            return f"<Take {self.path}: damaged>"

    def _repr_html_(self) -> str:
        """For Jupyter."""
        plan, remarks = self.manifest.plan, [remark.text for remark in self.all(Remark)]
        lines = [self.describe(), plan.name, plan.notes, *remarks[:10]]
        with suppress(StationError):
            if numbers := list(self.frames):
                pixels = self.read_frame(numbers[len(numbers) // 2])
                return overview.card(lines, pixels, asdict(self.segments[0][0]))
            if photos := [r for r in self.records if isinstance(r, Shot | Snap)]:
                middle = photos[len(photos) // 2]
                sensor = middle.settings if isinstance(middle, Snap) else {}
                return overview.card(lines, self.read_file(middle.files[0]), sensor)
        return overview.card(lines, None, {})

    def table(self, record_type: str | None = None) -> "pd.DataFrame":
        """A row for each picture, or for each record of one `type`. Nested keys are dotted."""
        return overview.table(self.records, self.labels if self.cycle else None, record_type)

    def adopt(self, choice: Choice) -> None:
        """Present the shots that the run chose as the manifest's."""
        chosen = {"shots": list(choice.shots), "focus_counts": list(choice.focus_counts)}
        self.manifest = self.manifest.model_copy(update={**chosen, "planned": len(choice.shots)})

    @cached_property
    def index(self) -> Index:
        return read_index(self.path / INDEX, self.path / MANIFEST, self.manifest)

    @property
    def records(self) -> list[Record]:
        """In the order written, without what a retake has made void."""
        return self.index.records

    @cached_property
    def identity(self) -> str:
        """A digest of all that a result depends on. Copying keeps it, and more frames change it."""
        calibration = self.calibration_file
        known = calibration.read_bytes() if calibration and calibration.is_file() else b""
        return hashlib.sha256(self.index.digest + known).hexdigest()

    def all(self, kind: type[Kind]) -> list[Kind]:
        """The records of one kind, in the order written."""
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def complete(self) -> bool:
        return self._finished and self.unproven_tail is None

    @property
    def _finished(self) -> bool:
        return any(end.reason == "finished" for end in self.all(End))

    @property
    def cycle(self) -> int:
        """How many codes or patterns are shown in turn; 0 if frames need no label."""
        manifest = self.manifest
        return 0 if manifest.plan.capped else len(manifest.codes) or len(manifest.patterns)

    @cached_property
    def _unproven(self) -> np.ndarray:
        """The numbers of the saved frames that need a label and have none. Markers need none."""
        needing = np.zeros(self.filmed, bool)
        needing[list(self.frames)] = bool(self.cycle)
        for phase in self.all(Phase):
            if phase.code is None and phase.proof == "markers":
                needing[phase.first : phase.stop] = False
        return np.flatnonzero(needing & (self.labels < 0))

    @property
    def unusable(self) -> int:
        """How many of the frames filmed so far were lost, or have no proven label."""
        return self.filmed - len(self.frames) + len(self._unproven)

    @property
    def unproven_tail(self) -> int | None:
        """The first frame that filming stopped before judging, if any was saved from there on."""
        first = max((phase.stop for phase in self.all(Phase)), default=0)
        return first if (self._unproven >= first).any() else None

    @property
    def proofs(self) -> dict[str, int]:
        """How many frames have their label by each kind of evidence."""
        phases = self.all(Phase)
        source = np.zeros(self.filmed, int)
        for number, phase in enumerate(phases):
            source[phase.first : phase.stop] = number
        counts: Counter[str] = Counter()
        for number, frames in enumerate(np.bincount(source[self.labels >= 0])):
            counts[phases[number].proof] += int(frames)
        return dict(+counts)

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

    @cached_property
    def filmed(self) -> int:
        """How many frame numbers are used up, by saved frames or by gaps."""
        return max([max(self.frames, default=-1) + 1, *(gap.stop for gap in self.all(Gap))])

    @property
    def segments(self) -> list[tuple[Segment, range]]:
        """Each stretch of unbroken filming with its frame numbers."""
        starts = self.all(Segment)
        if self.frames and not (starts and starts[0].first <= min(self.frames)):
            raise DamageError(
                f"{self.path / INDEX} has lost a `segment` line. Restore it from a backup."
            )
        stops = [*(segment.first for segment in starts[1:]), self.filmed]
        spans = [(s, range(s.first, stop)) for s, stop in zip(starts, stops, strict=False)]
        return [(segment, span) for segment, span in spans if span]

    @property
    def codes(self) -> np.ndarray:
        """(code, row, column), 1 where open: uint8, or float32 if any cell is grey."""
        codes = np.array([self.manifest, *self.all(Codes)][-1].codes, np.float32)  # type: ignore[attr-defined]
        return codes if (codes % 1).any() else codes.astype(np.uint8)

    @cached_property
    def labels(self) -> np.ndarray:
        """int (frame number,): each frame's proven code or pattern, or -1 if it has none."""
        proven = np.full(self.filmed, -1)
        cycle = len(self.codes) or len(self.manifest.patterns)
        for phase in self.all(Phase):
            span = proven[phase.first : phase.stop]
            if phase.code is None or not cycle:
                span[:] = -1
            else:
                span[:] = (phase.code + np.arange(len(span))) % cycle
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

    def read_attachment(self, name: str) -> bytes:
        """A file that the take was begun with, verified."""
        for file in self.manifest.attachments:
            if file.name == name:
                return self.read_file(file)
        raise InputError(f"{self.path} has no attachment {name!r}.")

    def _read(self, name: str, offset: int, size: int, crc32: int, part: str = "") -> bytes:
        path = self.path / name
        if not path.is_file():
            raise DamageError(f"{path} is missing. Restore it from a backup.")
        with path.open("rb") as file:
            length = os.fstat(file.fileno()).st_size
            file.seek(min(offset, length))
            data = file.read(min(size, length))
        if zlib.crc32(data) != crc32 or len(data) < size:
            raise DamageError(f"The checksum of {part}{path} is wrong. Restore it from a backup.")
        return data

    def damage(self) -> Iterator[str]:
        """Read every picture, and say what does not match the index."""
        having_files = (r for r in self.records if isinstance(r, Choice | Shot | Reference | Snap))
        files = [*self.manifest.attachments, *(f for r in having_files for f in r.files)]
        reads: list[Callable[[], object]] = [partial(self.read_file, file) for file in files]
        for read in reads + [partial(self.read_frame, number) for number in self.frames]:
            try:
                read()
            except DamageError as error:
                yield str(error)
        if self.calibration_file and not self.calibration_file.is_file():
            yield f"{self.calibration_file} is missing. Restore it from a backup."
        listed = Counter(r.number for r in self.records if isinstance(r, Shot | Frame))
        if doubled := [number for number, times in listed.items() if times > 1]:
            yield f"{self.path / INDEX} lists frame {doubled[0]} twice. Restore it from a backup."
        lost = sum(gap.stop - gap.first for gap in self.all(Gap))
        if self._finished and len(listed) + lost < self.manifest.planned:
            yield f"{self.path / INDEX} has lost some of its lines. Restore it from a backup."

    def summary(self) -> dict[str, Any]:
        """What the manifest and the index say, as JSON values."""
        ends = self.all(End)
        summary: dict[str, Any] = {
            "state": "complete" if self.complete else "partial",
            "kind": self.manifest.kind,
            "planned": self.manifest.planned,
            "frames": self.saved,
            "unusable": self.unusable,
            "simulated": self.manifest.simulated,
            "calibrated": self.manifest.calibration is not None,
            "created": self.manifest.created,
            "name": self.manifest.plan.name,
            "notes": self.manifest.plan.notes,
            "metadata": self.manifest.plan.metadata,
            "remarks": [remark.text for remark in self.all(Remark)],
            "stopped_by": (ends[-1].message or None) if ends else None,
        }
        if self.cycle or self.frames:
            summary["segments"] = len(self.segments)
            summary["gaps"] = [
                {"first": gap.first, "stop": gap.stop, "cause": gap.cause} for gap in self.all(Gap)
            ]
            summary["unlabelled"] = len(self._unproven)
            summary["proofs"] = self.proofs
        return summary
