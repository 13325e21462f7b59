"""Files that hold many pictures: multi-page TIFFs and videos."""

import threading
import weakref
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from capture_station.errors import InputError
from capture_station.images.header import Header, described, read_header, within_limits
from capture_station.images.read import DecodedPicture, as_picture
from capture_station.images.source import TIFF_SUFFIXES, VIDEO_SUFFIXES, damaged, open_source

if TYPE_CHECKING:
    from av import VideoFrame

_CURVES = {1: "bt709", 4: "2.2", 5: "2.8", 6: "bt709", 8: "linear", 13: "srgb", 14: "bt709"}
"""By the transfer characteristics of ITU-T H.273."""
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}
_RECENT_FRAMES = 8


class _Reader(Protocol):
    def __call__(self, page: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Pages:
    """`header.pages` pictures of one kind, which several threads may read in any order."""

    path: Path
    header: Header
    _reader: _Reader
    rate_hz: float | None = None
    orientation: int | None = None

    def name(self, page: int) -> str:
        return f"{self.path.name}[{page}]"

    def read(self, page: int, header: Header | None = None) -> DecodedPicture:
        """`header` is this file's own, with another encoding."""
        return as_picture(self._reader(page), header or self.header, self.name(page))


def open_pages(path: Path) -> Pages | None:
    """None for a file that is one picture."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return _Video(path).pages()
    if path.suffix.lower() not in TIFF_SUFFIXES or (header := read_header(path)).pages == 1:
        return None
    return Pages(path, header, _TiffPages(path))


class _TiffPages:
    def __init__(self, path: Path) -> None:
        from capture_station.images import tiff

        file = open_source(path)
        weakref.finalize(self, file.close)
        self._path, self._lock, self._tiff = path, threading.Lock(), tiff.open_tiff(file)
        self._planes = tiff.planes_of(self._tiff, path)

    def __call__(self, page: int) -> np.ndarray:
        from capture_station.images.tiff import decode_planes

        with self._lock:
            return decode_planes(self._tiff, self._planes[page], self._path)


class _Video:
    """Decodes onwards where it can, and else from the key frame before the one wanted."""

    def __init__(self, path: Path) -> None:
        import av

        self._path, self._lock, file = path, threading.Lock(), open_source(path)
        weakref.finalize(self, file.close)
        try:
            # A playlist under a video's name must not lead to other files or hosts.
            self._container = av.open(
                file, "r", metadata_errors="replace", options={"protocol_whitelist": "none"}
            )
            if not self._container.streams.video:
                raise InputError(f"{path} holds no pictures. Name a video.")
            self._stream = self._container.streams.video[0]
            packets = [
                ((packet.dts if packet.pts is None else packet.pts) or 0, packet.is_keyframe)
                for packet in self._container.demux(self._stream)
                if packet.size and not getattr(packet, "is_discard", False)
            ]
        except (av.FFmpegError, OSError) as error:
            raise damaged(path, "cut short, damaged or no video") from error
        if not packets:
            raise damaged(path, "a video with no frames")
        self._times = sorted(time for time, _ in packets)
        if self._is_cut_short():
            raise damaged(path, "cut short")
        # Only these containers are sure to give each frame its own time, and to seek exactly.
        exact = self._container.format.name.startswith(("mov", "matroska"))
        keys = [time for time, key in packets if key and exact]
        self._keys = sorted(bisect_left(self._times, key) for key in keys) or [0]
        self._recent: deque[tuple[int, VideoFrame]] = deque(maxlen=_RECENT_FRAMES)
        self._frames = self._from(0)

    def _is_cut_short(self) -> bool:
        """Whether the frames end well before the length that the file's header states."""
        stream, kind = self._stream, self._container.format.name
        if not (stream.average_rate and stream.time_base):
            return False
        if kind == "avi":
            stated = float(stream.frames / stream.average_rate)
        elif kind.startswith("matroska") and len(self._container.streams) == 1:
            stated = (self._container.duration or 0) / 1e6
        else:
            stated = float((stream.duration or 0) * stream.time_base) * kind.startswith("mov")
        found = float(self._times[-1] * stream.time_base + 1 / stream.average_rate)
        return found < 0.95 * stated - 0.5 / stream.average_rate

    def pages(self) -> Pages:
        context = self._stream.codec_context
        within_limits(Header("video", context.height, context.width, 3, 8), str(self._path))
        frame = self._frame(0)
        channels = 1 if frame.format.name.startswith("gray") else 3
        bits = 8 if frame.format.components[0].bits <= 8 else 16
        formats = {(1, 8): "gray", (1, 16): "gray16le", (3, 8): "rgb24", (3, 16): "rgb48le"}
        self._format = formats[channels, bits]
        header = Header("video", frame.height, frame.width, channels, bits, pages=len(self._times))
        header = header.assuming(_CURVES.get(getattr(context, "color_trc", 0)))
        header = described(header, None, 0, self._container.metadata.get("comment"))
        rate = self._stream.average_rate
        orientation = _ORIENTATIONS.get(round(getattr(frame, "rotation", 0)) % 360, 1)
        self._size = frame.width, frame.height
        return Pages(self._path, header, self, float(rate) if rate else None, orientation)

    def __call__(self, page: int) -> np.ndarray:
        with self._lock:
            frame = self._frame(page)
            if (frame.width, frame.height) != self._size:
                raise InputError(f"{self._path} changes size at frame {page}. Cut it there.")
            return np.atleast_3d(frame.to_ndarray(format=self._format))

    def _frame(self, page: int) -> "VideoFrame":
        import av

        if page in (recent := dict(self._recent)):
            return recent[page]
        key = self._keys[max(bisect_right(self._keys, page) - 1, 0)]
        if recent and not key - 1 <= max(recent) < page:
            self._recent.clear()
            self._frames = self._from(min(key, page))
        try:
            for number, frame in self._frames:
                self._recent.append((number, frame))
                if number == page:
                    return frame
        except av.FFmpegError as error:
            raise damaged(self._path, f"damaged at frame {page}") from error
        raise damaged(self._path, f"cut short before frame {page}")

    def _from(self, key: int) -> Iterator[tuple[int, "VideoFrame"]]:
        self._container.seek(self._times[key] if key else 0, stream=self._stream)
        frames = self._container.decode(self._stream)
        later = (frame for frame in frames if not key or (frame.pts or 0) >= self._times[key])
        yield from enumerate(later, key)
