"""The little of Canon's CR3 container that neither exifread nor LibRaw exposes."""

import re
import struct
from typing import BinaryIO

_HEAD_BYTES = 1 << 18  # The index and the metadata come first, within some tens of kB.


def is_cr3(start: bytes) -> bool:
    return start[4:12] == b"ftypcrx "


def exif_blocks(file: BinaryIO) -> list[bytes]:
    """The TIFF-shaped blocks that describe the body (CMT1) and the shot (CMT2)."""
    return _boxes(file, b"CMT1")[:1] + _boxes(file, b"CMT2")[:1]


def data_end(file: BinaryIO) -> int:
    """How long the file must be to hold every picture that its index lists."""
    ends = [0]
    for sizes, offsets in zip(_boxes(file, b"stsz"), _boxes(file, b"co64"), strict=False):
        size = int.from_bytes(sizes[4:8], "big") or int.from_bytes(sizes[12:16], "big")
        ends.append(int.from_bytes(offsets[8:16], "big") + size)
    return max(ends)


def _boxes(file: BinaryIO, name: bytes) -> list[bytes]:
    """The contents of the boxes of that name in the index. A box is size, name, contents."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    (index_start,) = struct.unpack_from(">I", head)
    index = head[index_start:]
    index = index[: int.from_bytes(index[:4], "big")]
    return [
        index[found.end() : found.start() + int.from_bytes(found[1], "big")]
        for found in re.finditer(b"(\0...)" + name, index, re.DOTALL)
    ]
