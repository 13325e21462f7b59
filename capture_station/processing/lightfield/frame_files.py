"""A result's file for each frame: compact, or exact.

An exact frame is an uncompressed `.npy` record with the field `views` and one for each map. A
compact one is an `.npz`. If little has changed since an earlier key frame, it holds only the blocks
that have, so no frame needs more than one other file.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache

from capture_station.errors import DamageError
from capture_station.processing.lightfield import compact
from capture_station.processing.lightfield.details import LightFieldDetails
from capture_station.storage.files import replacing
from station_reconstruction.blocks import block_means
from station_reconstruction.lightfield.film import LightField
from station_reconstruction.npz import read_npz

WHITE = 16384
"""Exact views are int16 with room on both sides, or clipped noise would bias photos."""
FOLDER = "frames"
UNFINISHED = f"{FOLDER}/.unfinished*"
"""What killed writers leave."""
MOST_CHANGED = 0.7
"""A frame in which more of the blocks have changed becomes a key frame."""
UNCHANGED, MOVING = 1 / 16, 2
"""A block's RMS change in steps: far below the codec's own error, and more than noise explains."""
COARSER_IF_MOVING = 1.15
"""Views of what moves are less accurate to begin with, so the same loss allows a larger step."""


def frame_path(result: Path, number: int, exact: bool) -> Path:
    return result / FOLDER / f"{number:06d}.np{'y' if exact else 'z'}"


def numbers_in(result: Path) -> list[int]:
    """The frames that have a file, in order."""
    names = (path.stem for path in (result / FOLDER).glob("*.np[yz]"))
    return sorted(int(name) for name in names if name.isdecimal())


def remove_unfinished(result: Path) -> None:
    for path in result.glob(UNFINISHED):
        path.unlink(missing_ok=True)


class _Key(NamedTuple):
    number: int
    checksum: int
    probe: np.ndarray


class FrameWriter:
    """Call it with rising frames. A file appears whole or not at all, even if two write it.

    `steps` has each segment's frames and quantiser step. With none, frames are exact. No frame
    builds on one outside its `chain`, so files do not depend on how the work is shared out.
    `stored_keys` has the checksums of key frames whose files stay, and are only built on.
    """

    def __init__(
        self,
        result: Path,
        steps: Sequence[tuple[range, float]] | None,
        chain: int,
        stored_keys: Mapping[int, int],
    ) -> None:
        self._result, self._steps, self._chain = result, steps, chain
        self._stored_keys = stored_keys
        self._key: _Key | None = None

    def __call__(self, field: LightField) -> None:
        if field.number in self._stored_keys:
            probe = compact.probe(compact.as_planes(field.views))
            self._key = _Key(field.number, self._stored_keys[field.number], probe)
            return
        path = frame_path(self._result, field.number, self._steps is None)
        with replacing(path) as unfinished, unfinished.open("wb") as file:
            if self._steps is None:
                layout = [("views", "<i2", field.views.shape)]
                layout += [(name, "<f4", values.shape) for name, values in field.maps.items()]
                header = {"descr": layout, "fortran_order": False, "shape": ()}
                np.lib.format.write_array_header_1_0(file, header)
                for cell in np.ndindex(field.views.shape[:2]):
                    file.write(_as_int16(field.views[cell]).data)
                for values in field.maps.values():
                    file.write(np.ascontiguousarray(values, "<f4").data)
            else:
                span, step = next(each for each in self._steps if field.number in each[0])
                start = field.number - (field.number - span.start) % self._chain
                if self._key and not start <= self._key.number < field.number:
                    self._key = None
                np.savez(file, **self._compact(field, step))  # type: ignore[arg-type]

    def _compact(self, field: LightField, step: float) -> dict[str, np.ndarray]:
        planes, key = compact.as_planes(field.views), self._key
        probe = compact.probe(planes)
        if not np.isfinite(probe.sum()):
            planes = np.nan_to_num(planes, posinf=2, neginf=-2)
        blocks = np.ones([side // compact.BLOCK for side in planes.shape[1:]], bool)
        if key:
            changes = compact.block_changes(probe, key.probe) / step
            changed = ~(changes <= UNCHANGED)
            blocks = changed if changed.mean() <= MOST_CHANGED else blocks
            if blocks.any() and np.median(changes[blocks]) > MOVING:
                step *= COARSER_IF_MOVING
        arrays = compact.encode(planes, step, blocks)
        if key is None or blocks.all():
            key = self._key = _Key(field.number, zlib.crc32(arrays["levels"].data), probe)
        for name, values in field.maps.items():
            arrays |= compact.encode_map(name, values)
        return arrays | {"key": np.array([key.number, key.checksum], np.int64)}


def _as_int16(view: np.ndarray) -> np.ndarray:
    """(y, x, channel) as contiguous int16, rounded and saturated."""

    def scaled(plane: np.ndarray) -> np.ndarray:
        return cv2.addWeighted(plane, WHITE, plane, 0, 0, dtype=cv2.CV_16S)

    if view.flags.c_contiguous:
        return scaled(view.reshape(len(view), -1))
    return cv2.merge([scaled(plane) for plane in np.moveaxis(view, -1, 0)])


def _damaged(path: Path) -> DamageError:
    return DamageError(
        f"{path} is cut short or damaged. Run the same `station reconstruct` again to mend it."
    )


class ExactFrames:
    """Views are float32 (y, x, channel), white at 1, with both sides divided by `shrink`."""

    def __init__(self, result: Path, details: LightFieldDetails) -> None:
        self._result, self._details = result, details

    def path(self, number: int) -> Path:
        return frame_path(self._result, number, exact=True)

    def check(self, number: int) -> None:
        self._record(number)

    def view(
        self, number: int, shrink: int, row: int, column: int, alone: bool = False
    ) -> np.ndarray:
        stored = block_means(np.asarray(self._record(number)["views"][row, column]), shrink)
        return np.multiply(stored, np.float32(1 / self._details.white), dtype=np.float32)

    def maps(self, number: int) -> dict[str, np.ndarray]:
        record = self._record(number)
        return {name: np.array(record[name]) for name in (record.dtype.names or ())[1:]}

    def _record(self, number: int) -> np.ndarray:
        grid, shape = self._details.grid, self._details.shape
        try:
            record = np.lib.format.open_memmap(self.path(number), "r")
        except FileNotFoundError:
            raise
        except Exception as error:  # A damaged header can fail in any way that parsing can.
            raise _damaged(self.path(number)) from error
        maps = [(name, "<f4", shape[:2]) for name in (record.dtype.names or ())[1:]]
        if record.shape or record.dtype.descr != [("views", "<i2", (*grid, *shape)), *maps]:
            raise _damaged(self.path(number))
        return record


class CompactFrames:
    """As `ExactFrames`. A frame decodes as a whole, so the last few are kept."""

    def __init__(self, result: Path, details: LightFieldDetails) -> None:
        self._result, self._details = result, details
        self._decoded: LRUCache[tuple[int, int, int | None], np.ndarray] = LRUCache(2)
        self._decoded_alone: LRUCache[tuple[int, int, int | None], np.ndarray] = LRUCache(2)
        self._files: LRUCache[tuple[int, int, int], compact.Arrays] = LRUCache(2)
        self._lock = Lock()

    def path(self, number: int) -> Path:
        return frame_path(self._result, number, exact=False)

    def check(self, number: int) -> None:
        with self._lock:
            self._stored(number)

    def view(
        self, number: int, shrink: int, row: int, column: int, alone: bool = False
    ) -> np.ndarray:
        """`alone` says that no other view of this frame is wanted, which saves most of the work."""
        (height, width, channels), in_codec = self._details.shape, math.gcd(shrink, compact.BLOCK)
        rows, columns = self._details.grid
        first = channels * (row % rows * columns + column % columns)
        with self._lock:
            self._stored(number)
            if alone and (number, in_codec, None) not in self._decoded:
                planes = self._planes(number, in_codec, first)
            else:
                planes = self._planes(number, in_codec, None)[first : first + channels]
        view = cv2.merge(list(planes[:, : -(-height // in_codec), : -(-width // in_codec)]))
        return block_means(np.atleast_3d(view), shrink // in_codec)

    def maps(self, number: int) -> dict[str, np.ndarray]:
        with self._lock:
            stored = self._stored(number)
        try:
            return compact.decode_maps(stored, self._details.shape[:2])
        except compact.FAILURES as error:
            raise _damaged(self.path(number)) from error

    def key_of(self, number: int) -> tuple[int, int]:
        """The number of its key frame, which may be itself, and that one's checksum."""
        with self._lock:
            key, checksum = self._stored(number)["key"].tolist()
        return key, checksum

    def _planes(self, number: int, shrink: int, first: int | None) -> np.ndarray:
        """All of them, or those of one view from `first` on."""
        cache = self._decoded if first is None else self._decoded_alone
        if (number, shrink, first) not in cache:
            stored = self._file(number)
            if (key := int(stored["key"][0])) == number:
                count = len(stored["basis"]) if first is None else self._details.shape[2]
                sides = (blocks * compact.BLOCK // shrink for blocks in stored["blocks"].shape)
                planes = np.empty((count, *sides), np.float32)
            else:
                planes = self._planes(key, shrink, first).copy()
            try:
                compact.decode(stored, planes, shrink, first or 0)
            except compact.FAILURES as error:
                raise _damaged(self.path(number)) from error
            cache[number, shrink, first] = planes
        return cache[number, shrink, first]

    def _stored(self, number: int) -> compact.Arrays:
        """The frame's arrays, if its key frame is still the one that it was coded against."""
        stored = self._file(number)
        key = int(stored["key"][0])
        if not self.path(key).is_file():
            raise DamageError(
                f"{self.path(key)} is missing, and frame {number} needs it. "
                "Run the same `station reconstruct` again to mend it."
            )
        of_key = self._file(key)
        if not np.array_equal(of_key["key"], stored["key"]) or not of_key["blocks"].all():
            raise _damaged(self.path(number))
        return stored

    def _file(self, number: int) -> compact.Arrays:
        path, (height, width, channels) = self.path(number), self._details.shape
        status = path.stat()
        if (stamp := (number, status.st_mtime_ns, status.st_size)) not in self._files:
            stored, count = read_npz(path) or {}, math.prod(self._details.grid) * channels
            blocks = -(-height // compact.BLOCK), -(-width // compact.BLOCK)
            if (
                "key" not in stored
                or stored["key"].shape != (2,)
                or stored["key"].dtype.kind != "i"
            ):
                raise _damaged(path)
            if not compact.is_sound(stored, count, blocks):
                raise _damaged(path)
            for cache in (self._decoded, self._decoded_alone):
                for stale in [decoded for decoded in cache if decoded[0] == number]:
                    del cache[stale]
            self._files[stamp] = stored
        return self._files[stamp]


def open_frames(
    result: Path, details: LightFieldDetails, exact: bool
) -> ExactFrames | CompactFrames:
    return (ExactFrames if exact else CompactFrames)(result, details)


def is_whole(frames: ExactFrames | CompactFrames, number: int) -> bool:
    """False also for a file that a power cut left short."""
    try:
        frames.check(number)
    except (FileNotFoundError, DamageError):
        return False
    return True
