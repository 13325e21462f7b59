"""A DNG's GainMap opcodes, in which phones state their lens shading. LibRaw leaves them out."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from capture_station.images.source import PictureSource, damaged, open_source

_OPCODE_LISTS = (51009, 51022)
_GAIN_MAP = 9
_OPCODE = struct.Struct(">4I")
_FIELDS = struct.Struct(">10I4dI")


@dataclass(frozen=True)
class GainMap:
    area: tuple[slice, slice, slice]
    """Rows, columns and planes."""
    gains: np.ndarray
    """(point down, point across, plane)"""
    origin: tuple[float, float]
    spacing: tuple[float, float]
    """Both are down, then across, as shares of the picture's sides."""

    def apply(self, light: np.ndarray) -> None:
        """Multiplies float32 (y, x, plane) in place."""
        down, across = (self._weights(axis, light.shape[axis]) for axis in (0, 1))
        for plane, values in enumerate(np.moveaxis(light[self.area], 2, 0)):
            values *= down @ self.gains[..., min(plane, self.gains.shape[2] - 1)] @ across.T

    def _weights(self, axis: int, side: int) -> np.ndarray:
        """(pixel, point): linear interpolation, level beyond the outer points."""
        shares = (np.arange(side)[self.area[axis]] + 0.5) / side
        points = np.arange(self.gains.shape[axis])
        places = ((shares - self.origin[axis]) / (self.spacing[axis] or 1)).clip(0, points[-1])
        return np.maximum(1 - abs(places[:, None] - points), 0).astype(np.float32)


def read_gain_maps(source: PictureSource) -> tuple[list[GainMap], list[GainMap]]:
    """Those for the sensor's values, and those for demosaiced colours. Other files have none."""
    from tifffile import TiffFile

    with open_source(source) as file:
        if file.read(4) not in (b"II*\0", b"MM\0*"):
            return [], []
        file.seek(0)
        with TiffFile(file) as tiff:
            first = tiff.pages.first
            pages = [first, *(page.aspage() for page in first.pages or ())] if first.is_dng else []
            main = next((page for page in pages if not page.is_reduced), None)
            lists = [main.tags.valueof(tag, b"") if main else b"" for tag in _OPCODE_LISTS]
    try:
        before, after = (list(_gain_maps(bytes(opcodes))) for opcodes in lists)
    except (struct.error, ValueError) as error:
        raise damaged(source, "a DNG whose lens shading is damaged") from error
    return before, after


def _gain_maps(opcodes: bytes) -> Iterator[GainMap]:
    start = 4
    for _ in range(int.from_bytes(opcodes[:4], "big")):
        kind, _, _, size = _OPCODE.unpack_from(opcodes, start)
        start += _OPCODE.size
        if kind == _GAIN_MAP:
            yield _gain_map(opcodes[start : start + size])
        start += size


def _gain_map(data: bytes) -> GainMap:
    fields = _FIELDS.unpack_from(data)
    top, left, bottom, right, plane, planes, row_pitch, column_pitch = fields[:8]
    gains = np.frombuffer(data, ">f4", offset=_FIELDS.size).reshape(*fields[8:10], fields[14])
    if not (gains.size and row_pitch and column_pitch and np.isfinite(gains).all()):
        raise ValueError("no usable gains")
    area = np.s_[top:bottom:row_pitch, left:right:column_pitch, plane : plane + planes]
    return GainMap(area, gains.astype(np.float32), fields[12:14], fields[10:12])
