"""An ordinary multi-page TIFF that is whole after every page.

A page is linked into the file only once its pixels are written, so that a crash or a full disk
leaves at worst some unreferenced bytes at the end.
"""

import os
import struct
import sys
from pathlib import Path

import numpy as np

MAX_BYTES = 2**31 - 1  # some readers take offsets as signed
_SHORT, _LONG = 3, 4
_PAGE_HEADER_BYTES = 144
_FLUSH_BYTES = 8_000_000


class TiffPages:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._file = path.open("xb", buffering=0)
        self._link = 4  # where the offset of the next page belongs
        self._end, self._flushing = 8, 0
        self._write(0, b"II*\0\0\0\0\0")

    def has_room_for(self, pixels: np.ndarray) -> bool:
        return self._end + _PAGE_HEADER_BYTES + pixels.nbytes < MAX_BYTES

    def append(self, pixels: np.ndarray) -> int:
        """Add contiguous (y, x) or (y, x, RGB) pixels, and return their offset."""
        page, offset = self._end, self._end + _PAGE_HEADER_BYTES
        directory, extra = _directory(pixels, page, offset)
        self._write(page, (directory + extra).ljust(_PAGE_HEADER_BYTES, b"\0"))
        self._write(offset, pixels.data.cast("B"))
        self._write(self._link, struct.pack("<I", page))
        self._link = page + len(directory) - 4
        self._end = offset + pixels.nbytes + pixels.nbytes % 2
        if self._end - self._flushing > _FLUSH_BYTES and sys.platform == "linux":
            # This starts the disk on these bytes without waiting, so that `sync` finds little left.
            length = self._end - self._flushing
            os.posix_fadvise(self._file.fileno(), self._flushing, length, os.POSIX_FADV_DONTNEED)
            self._flushing = self._end
        return offset

    def _write(self, offset: int, data: bytes | memoryview) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def _directory(pixels: np.ndarray, page: int, offset: int) -> tuple[bytes, bytes]:
    """A page's tags, and the three bit depths that a colour page keeps behind them."""
    height, width = pixels.shape[:2]
    samples, bits = (3 if pixels.ndim == 3 else 1), 8 * pixels.itemsize
    behind_tags = page + 2 + 10 * 12 + 4
    tags = [
        (256, _LONG, 1, width),
        (257, _LONG, 1, height),
        (258, _SHORT, samples, bits if samples == 1 else behind_tags),
        (259, _SHORT, 1, 1),  # no compression
        (262, _SHORT, 1, 1 if samples == 1 else 2),  # grey or RGB
        (273, _LONG, 1, offset),
        (277, _SHORT, 1, samples),
        (278, _LONG, 1, height),
        (279, _LONG, 1, pixels.nbytes),
        (339, _SHORT, 1, 3 if pixels.dtype.kind == "f" else 1),
    ]
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return struct.pack("<H", len(tags)) + entries + bytes(4), struct.pack("<3H", *[bits] * 3)
