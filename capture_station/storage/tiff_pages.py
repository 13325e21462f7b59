"""An ordinary multi-page TIFF that is whole at every instant.

New pages form a chain of their own, which `sync` ends and then links into the file. So a crash or a
full disk leaves at worst some unreferenced bytes at the end.
"""

import os
import struct
import sys
from pathlib import Path

import numpy as np

MAX_BYTES = 2**31 - 1  # some readers take offsets as signed
_ASCII, _SHORT, _LONG = 2, 3, 4
_PAGE_HEADER_BYTES = 144
_LINK = 2 + 11 * 12
"""Where a page, behind its eleven tags, holds the offset of the next."""
_FLUSH_BYTES = 8_000_000


class TiffPages:
    def __init__(self, path: Path, description: str) -> None:
        """Every page has the description, which is ASCII of four characters or more."""
        self._text = description.encode() + b"\0"
        self.name = path.name
        self._file = path.open("xb", buffering=0)
        self._link = 4  # where the offset of the first new page belongs
        self._new: tuple[int, int] | None = None  # that offset, and the last new page's link
        self._end, self._flushing = 8 + len(self._text) + len(self._text) % 2, 0
        self._write(0, b"II*\0\0\0\0\0", self._text)

    def has_room_for(self, pixels: np.ndarray) -> bool:
        return self._end + _PAGE_HEADER_BYTES + pixels.nbytes < MAX_BYTES

    def append(self, pixels: np.ndarray) -> int:
        """Add contiguous (y, x) or (y, x, RGB) pixels, and return their offset."""
        page, offset = self._end, self._end + _PAGE_HEADER_BYTES
        end = offset + pixels.nbytes + pixels.nbytes % 2
        header = _directory(pixels, page, offset, end, len(self._text)).ljust(
            _PAGE_HEADER_BYTES, b"\0"
        )
        self._write(page, header, pixels.data.cast("B"))
        self._new, self._end = (self._new[0] if self._new else page, page + _LINK), end
        if self._end - self._flushing > _FLUSH_BYTES and sys.platform == "linux":
            # The disk starts on new bytes, so that `sync` finds little left, and the memory of
            # those that it has is used again.
            os.posix_fadvise(self._file.fileno(), 0, self._end, os.POSIX_FADV_DONTNEED)
            self._flushing = self._end
        return offset

    def _write(self, offset: int, *parts: bytes | memoryview) -> None:
        """In one call where the system allows, since each lets other threads in."""
        done = 0
        if sys.platform != "win32":
            done = os.pwritev(self._file.fileno(), parts, offset)
        for part in parts:
            rest = memoryview(part)[max(done, 0) :]
            while rest:
                self._file.seek(offset + len(part) - len(rest))
                rest = rest[self._file.write(rest) :]
            offset, done = offset + len(part), done - len(part)

    def sync(self) -> None:
        if self._new:
            first, last_link = self._new
            self._write(last_link, bytes(4))
            self._write(self._link, struct.pack("<I", first))
            self._link, self._new = last_link, None
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def _directory(pixels: np.ndarray, page: int, offset: int, following: int, text: int) -> bytes:
    """A page's tags, and the three bit depths that a colour page keeps behind them."""
    height, width = pixels.shape[:2]
    samples, bits = (3 if pixels.ndim == 3 else 1), 8 * pixels.itemsize
    behind_tags = page + _LINK + 4
    tags = [
        (256, _LONG, 1, width),
        (257, _LONG, 1, height),
        (258, _SHORT, samples, bits if samples == 1 else behind_tags),
        (259, _SHORT, 1, 1),  # no compression
        (262, _SHORT, 1, 1 if samples == 1 else 2),  # grey or RGB
        (270, _ASCII, text, 8),  # the description, behind the file's header
        (273, _LONG, 1, offset),
        (277, _SHORT, 1, samples),
        (278, _LONG, 1, height),
        (279, _LONG, 1, pixels.nbytes),
        (339, _SHORT, 1, 3 if pixels.dtype.kind == "f" else 1),
    ]
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return struct.pack("<H", len(tags)) + entries + struct.pack("<I3H", following, *[bits] * 3)
