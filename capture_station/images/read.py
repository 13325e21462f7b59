"""Decoding. Pictures come in sensor orientation as (y, x, channel): grey or RGB, without alpha."""

from dataclasses import dataclass

import cv2
import numpy as np

from capture_station.images.colour import CameraColour
from capture_station.images.header import Header, read_header
from capture_station.images.pixels import as_float, block_means
from capture_station.images.source import Source, damaged, open_source
from station_reconstruction.common import Transfer

_JPEG_REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


@dataclass(frozen=True)
class Picture:
    native: np.ndarray
    """uint8, uint16 or float32 as in the file. Integers clip at their type's largest value."""
    transfer: Transfer

    def as_float(self) -> np.ndarray:
        """float32 on the same transfer curve, white at 1."""
        return as_float(self.native)


def read_picture(source: Source, *, shrink: int = 1, colour: CameraColour | None = None) -> Picture:
    """Decodes any picture that `read_header` accepts.

    `shrink` is a power of two by which both sides are divided, rounding up; for JPEG and RAW it
    saves most of the time. Give RAW shots that belong together the same `colour`: without it, each
    gets the white balance that it was shot with.
    """
    header = read_header(source)
    if header.format == "raw":
        from capture_station.images.raw import decode_raw

        shrunk = min(shrink, 2)
        pixels = decode_raw(source, colour, half_size=shrunk == 2)
    elif header.format == "tiff":
        shrunk = 1
        pixels = _decode_tiff(source, header)
    else:
        shrunk = min(shrink, 8) if header.format == "jpeg" else 1
        pixels = _decode_jpeg_or_png(source, header, _JPEG_REDUCTIONS[shrunk])
    return Picture(block_means(pixels, shrink // shrunk), header.transfer)


def read_colour(source: Source) -> CameraColour | None:
    """A RAW file's white balance and colour matrix. Other files need none."""
    if read_header(source).format != "raw":
        return None
    from capture_station.images.raw import raw_colour

    return raw_colour(source)


def _decode_jpeg_or_png(source: Source, header: Header, flags: int) -> np.ndarray:
    flags |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    flags |= cv2.IMREAD_GRAYSCALE if header.channels == 1 else cv2.IMREAD_COLOR
    with open_source(source) as file:
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
    if pixels is None:
        raise damaged(source)
    if header.channels == 1:
        return pixels[..., None]
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _decode_tiff(source: Source, header: Header) -> np.ndarray:
    from tifffile import TiffFile, TiffFileError

    with open_source(source) as file, TiffFile(file) as tiff:
        page = tiff.pages.first
        try:
            pixels = page.asarray(squeeze=False)
        except (TiffFileError, ValueError, RuntimeError) as error:
            raise damaged(source) from error
    # The axes are (plane, depth, y, x, sample), and channels lie along the first or the last.
    pixels = np.moveaxis(pixels[:, 0], 0, -1).reshape(header.height, header.width, -1)
    pixels = np.ascontiguousarray(pixels[..., : header.channels])
    if header.bits == 32:
        if not np.isfinite(pixels).all():
            raise damaged(source, "holding values that are not finite numbers")
        return as_float(pixels)
    # Instrument cameras pack 10, 12 or 14 bits.
    return pixels << (header.bits - page.bitspersample) if page.bitspersample % 8 else pixels
