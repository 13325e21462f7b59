"""Writing a take. Pixels reach the disk before their index line, and no line ever changes."""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import filelock
import numpy as np

from capture_station.errors import Busy
from capture_station.storage.files import empty, filling, sync_folder, write_durably
from capture_station.storage.records import (
    LINE,
    Frame,
    Record,
    Shot,
    Snap,
    StoredFile,
    TakeManifest,
)
from capture_station.storage.take import INDEX, MANIFEST, Take
from capture_station.storage.tiff_pages import TiffPages

COMMIT_INTERVAL_S = 0.5
_LOCK = ".lock"


def create_take(folder: Path, manifest: TakeManifest, calibration: Path | None = None) -> None:
    """Start a take with no frames in an unused folder."""
    with filling(folder):
        if calibration:
            name = f"calibration{calibration.suffix}"
            write_durably(folder / name, calibration.read_bytes())
            manifest = manifest.model_copy(update={"calibration": name})
        write_durably(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())
        sync_folder(folder.parent)


class TakeWriter:
    """The one writer of a take, used from one thread at a time.

    Records wait until `commit`, which makes them and their pixels survive a power cut. Only then
    do they count in `saved`. `take` is what the take held when the writer opened.
    """

    def __init__(self, folder: Path) -> None:
        self.take = Take(folder)
        with ExitStack() as held:
            lock = filelock.FileLock(folder / _LOCK, blocking=False, thread_local=False)
            try:
                held.enter_context(lock)
            except filelock.Timeout:
                raise Busy(f"{folder} is being written. Wait for that run, or abort it.") from None
            self.saved = self.take.saved
            self._index = held.enter_context((folder / INDEX).open("a+b", buffering=0))
            self._index.seek(0)
            self._index_bytes = self._index.readall().rfind(b"\n") + 1
            sync_folder(folder)
            self._held = held.pop_all()
        self._waiting: list[Record] = []
        self._video: TiffPages | None = None
        self._committed_at = time.monotonic()

    def store(self, stem: str, files: Iterable[tuple[str, bytes]]) -> tuple[StoredFile, ...]:
        """Write (suffix, data) files for a record to name."""
        stored = []
        for suffix, data in files:
            path = self._unused(stem, suffix)
            write_durably(path, data)
            stored.append(StoredFile(path.name, len(data), zlib.crc32(data)))
        return tuple(stored)

    def add_frame(
        self, number: int, camera_id: int, timestamp_s: float, pixels: np.ndarray
    ) -> None:
        """`pixels` are the sensor's uint8 or uint16 values, (y, x) or (y, x, RGB)."""
        pixels = np.ascontiguousarray(pixels)
        if self._video is None or not self._video.has_room_for(pixels):
            self._close_video()
            self._video = TiffPages(self._unused(f"video_{number:07d}", ".tif"))
            sync_folder(self.take.path)
        offset = self._video.append(pixels)
        place = self._video.name, offset, pixels.shape, pixels.dtype.name
        self.add(Frame(number, camera_id, timestamp_s, *place, zlib.crc32(pixels.data)))  # type: ignore[arg-type]

    def add(self, record: Record) -> None:
        self._waiting.append(record)

    def commit_if_due(self) -> bool:
        due = time.monotonic() - self._committed_at >= COMMIT_INTERVAL_S
        if due:
            self.commit()
        return due

    def commit(self, *records: Record) -> None:
        self._waiting.extend(records)
        self._committed_at = time.monotonic()
        if not self._waiting:
            return
        if self._video:
            self._video.sync()
        lines = b"".join(LINE.dump_json(record) + b"\n" for record in self._waiting)
        self._index.truncate(self._index_bytes)  # drops what a crash or a full disk tore
        written = 0
        while written < len(lines):
            written += self._index.write(lines[written:])
        os.fsync(self._index.fileno())
        self._index_bytes += len(lines)
        self.saved += sum(isinstance(record, Shot | Frame | Snap) for record in self._waiting)
        self._waiting.clear()

    def close(self) -> None:
        """Let go of the take. What was not committed is dropped."""
        with self._held:
            self._close_video()

    def discard(self) -> None:
        """Remove a take that saved nothing, so that its folder can be used again."""
        self.close()
        if not self.saved:
            empty(self.take.path)
            self.take.path.rmdir()

    def _close_video(self) -> None:
        video, self._video = self._video, None
        if video:
            try:
                video.sync()
            finally:
                video.close()

    def _unused(self, stem: str, suffix: str) -> Path:
        """A crash may have left a file that the index never named. It stays as it is."""
        path, again = self.take.path / f"{stem}{suffix}", 1
        while path.exists():
            again += 1
            path = path.with_name(f"{stem}-{again}{suffix}")
        return path
