"""Writing a take. Pixels reach the disk before their index line, and no line ever changes."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import filelock
import numpy as np
from imagecodecs import deflate_crc32 as crc32  # the same as zlib's, and several times as fast

from capture_station import __version__
from capture_station.errors import BenchError, Busy, InputError
from capture_station.storage.files import (
    remove_own,
    staging,
    sync_folder,
    unused_path,
    write_durably,
)
from capture_station.storage.index import to_line
from capture_station.storage.records import (
    Choice,
    Frame,
    Record,
    Retake,
    Segment,
    Shot,
    Snap,
    StoredFile,
    TakeManifest,
)
from capture_station.storage.take import INDEX, MANIFEST, Take
from capture_station.storage.tiff_pages import TiffPages

COMMIT_INTERVAL_S = 0.5
_LOCK = ".lock"


def create_take(
    folder: Path,
    manifest: TakeManifest,
    calibration: Path | None = None,
    attachments: Mapping[str, bytes | Path] | None = None,
) -> None:
    """Start a take with no frames in an unused folder."""
    manifest = manifest.model_copy(update={"attachments": []})
    with staging(folder, last=MANIFEST) as unfinished:
        if calibration:
            manifest.calibration = f"calibration{calibration.suffix}"
            write_durably(unfinished / manifest.calibration, calibration.read_bytes())
        for name, content in (attachments or {}).items():
            data = content.read_bytes() if isinstance(content, Path) else content
            write_durably(unfinished / name, data)
            manifest.attachments.append(StoredFile(name, len(data), crc32(data)))
        write_durably(unfinished / MANIFEST, manifest.model_dump_json(indent=1).encode())
    sync_folder(folder)
    sync_folder(folder.parent)


def file_mark(simulated: bool) -> dict[str, object]:
    """For a video file's description, which stays with it when it is copied out of its take."""
    return {"software": f"station {__version__}", "simulated": simulated}


class TakeWriter:
    """The one writer of a take, used from one thread at a time.

    Records wait until `commit`, which makes them and their pixels survive a power cut. Only then
    do they count in `saved`. `take` is what the take held when the writer opened, or at the
    last retake.
    """

    def __init__(self, folder: Path) -> None:
        Take(folder)  # so that no lock is left in a folder that is no take
        with ExitStack() as held:
            lock = filelock.FileLock(folder / _LOCK, blocking=False, thread_local=False)
            try:
                held.enter_context(lock)
            except filelock.Timeout:
                raise Busy(f"{folder} is being written. Wait for that run, or abort it.") from None
            self.take = Take(folder)
            self.saved = self.take.saved
            self._index = held.enter_context((folder / INDEX).open("a+b", buffering=0))
            self._index_bytes, self._check = self.take.index.size, self.take.index.check
            sync_folder(folder)
            self._held = held.pop_all()
        self._waiting: list[Record] = []
        self._made: list[str] = []
        self._video: TiffPages | None = None
        self._committed_at = time.monotonic()

    def store(self, stem: str, files: Iterable[tuple[str, bytes]]) -> tuple[StoredFile, ...]:
        """Write (suffix, data) files for a record to name."""
        stored = []
        for suffix, data in files:
            path = self._unused(stem, suffix)
            write_durably(path, data)
            stored.append(StoredFile(path.name, len(data), crc32(data)))
        return tuple(stored)

    def add_frame(
        self, number: int, camera_id: int, timestamp_s: float, pixels: np.ndarray
    ) -> None:
        """`pixels` are the sensor's uint8 or uint16 values or their float32 mean,
        (y, x) or (y, x, RGB)."""
        pixels = np.ascontiguousarray(pixels)
        if self._video is None or not self._video.has_room_for(pixels):
            self._close_video()
            description = json.dumps(file_mark(self.take.manifest.simulated))
            self._video = TiffPages(self._unused(f"video_{number:07d}", ".tif"), description)
            sync_folder(self.take.path)
        offset = self._video.append(pixels)
        place = self._video.name, offset, pixels.shape, pixels.dtype.name
        self.add(Frame(number, camera_id, timestamp_s, *place, crc32(pixels.data.cast("B"))))  # type: ignore[arg-type]

    def add(self, record: Record) -> None:
        if isinstance(record, Segment):
            self._require_alike(record)
        self._waiting.append(record)

    def commit_if_due(self) -> bool:
        due = time.monotonic() - self._committed_at >= COMMIT_INTERVAL_S
        if due:
            self.commit()
        return due

    def commit(self, *records: Record) -> None:
        for record in records:
            self.add(record)
        self._committed_at = time.monotonic()
        if not self._waiting:
            return
        if self._video:
            self._video.sync()
        lines, check = bytearray(), self._check
        for record in self._waiting:
            try:
                line, check = to_line(record, check)
            except BenchError:
                self._waiting.clear()
                raise
            lines += line
        self._index.truncate(self._index_bytes)  # drops what a crash or a full disk tore
        written = 0
        while written < len(lines):
            written += self._index.write(lines[written:])
        os.fsync(self._index.fileno())
        self._index_bytes, self._check = self._index_bytes + len(lines), check
        committed, self._waiting = self._waiting, []
        self.saved += sum(isinstance(record, Shot | Frame | Snap) for record in committed)
        if any(isinstance(record, Retake) for record in committed):
            self.take = Take(self.take.path)
            self.saved = self.take.saved
        for record in committed:
            if isinstance(record, Choice):
                self.take.adopt(record)

    def close(self) -> None:
        """Let go of the take. What was not committed is dropped."""
        with self._held:
            self._close_video()

    def discard(self) -> None:
        """Remove a take that saved nothing, so that its folder can be used again."""
        self.close()
        if not self.saved:
            manifest = self.take.manifest
            given = [manifest.calibration, *(file.name for file in manifest.attachments)]
            remove_own(self.take.path, [MANIFEST, INDEX, _LOCK, *filter(None, given), *self._made])

    def _require_alike(self, segment: Segment) -> None:
        then, now = (
            f"{s.region[2]}x{s.region[3]} at {s.region[:2]} in {s.pixel_format}"
            for s in ([*self.take.all(Segment), segment][0], segment)
        )
        if then != now:
            raise InputError(
                f"The take's frames are {then}, and the camera now gives {now}. "
                "Put the camera's settings back as they were, or capture a new take."
            )

    def _close_video(self) -> None:
        video, self._video = self._video, None
        if video:
            try:
                video.sync()
            finally:
                video.close()

    def _unused(self, stem: str, suffix: str) -> Path:
        """A crash may have left a file that the index never named. It stays as it is."""
        path = unused_path(self.take.path / f"{stem}{suffix}")
        self._made.append(path.name)
        return path
