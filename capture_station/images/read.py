"""Decoding. Pictures come in sensor orientation as (y, x, channel): grey or RGB, without alpha."""

from dataclasses import dataclass, replace

import cv2
import imagecodecs
import numpy as np

from capture_station.errors import InputError
from capture_station.images import icc
from capture_station.images.colour import CameraColour
from capture_station.images.header import Header, read_header
from capture_station.images.icc import Encoding
from capture_station.images.pixels import as_float, as_integers, linear_light
from capture_station.images.source import PictureSource, damaged, name_of, open_source
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Transfer, to_srgb

_OPAQUE = 0.98
_JPEG_REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


@dataclass(frozen=True)
class DecodedPicture:
    native: np.ndarray
    """uint8, uint16 or float32 as in the file. Integers clip at their type's largest value."""
    transfer: Transfer
    profile: bytes | None = None
    """ICC, where the colours or the curve are not just sRGB's or linear."""
    valid: np.ndarray | None = None
    """bool (y, x): False where transparent or not a number. None if all is valid."""

    def as_float(self) -> np.ndarray:
        """float32 on the same transfer curve, white at 1."""
        return as_float(self.native)

    def light(self) -> np.ndarray:
        """float32 linear light, white at 1. A profile's colours come in sRGB's primaries."""
        if self.profile:
            return icc.to_linear_srgb(self.as_float(), self.profile)
        return linear_light(self.native, self.transfer)

    def converted(self, encoding: Encoding) -> "DecodedPicture":
        if encoding == (self.transfer, self.profile):
            return self
        pixels = self.light()
        if encoding.profile:
            pixels = icc.from_linear_srgb(pixels, encoding.profile)
        elif encoding.transfer == "srgb":
            pixels = to_srgb(pixels)
        if self.native.dtype.kind == "u":
            pixels = as_integers(pixels, 16)
        return DecodedPicture(pixels, *encoding, self.valid)


def read_picture(
    source: PictureSource,
    *,
    shrink: int = 1,
    colour: CameraColour | None = None,
    header: Header | None = None,
) -> DecodedPicture:
    """Decodes any single picture that `read_header` accepts, whose answer may be passed on.

    `shrink` is a power of two by which both sides are divided, rounding up; for JPEG and RAW it
    saves most of the time. Give RAW shots that belong together the same `colour`: without it, each
    gets the white balance that it was shot with.
    """
    header, shrunk = header or read_header(source), 1
    if header.pages > 1:
        raise InputError(f"{name_of(source)} has several pages. Save each as its own file.")
    if header.format == "raw":
        from capture_station.images.raw import decode_raw

        shrunk = min(shrink, 2)
        pixels = decode_raw(source, colour, half_size=shrunk == 2)
    elif header.format == "tiff":
        from capture_station.images import tiff

        with open_source(source) as file, tiff.open_tiff(file) as opened:
            pixels = tiff.decode_planes(opened, tiff.planes_of(opened, source)[0], source)
    elif header.format == "jpeg" and shrink == 1:
        pixels = _decode_jpeg(source, header)
    else:
        shrunk = min(shrink, 8) if header.format == "jpeg" else 1
        pixels = _decode_with_opencv(source, header, _JPEG_REDUCTIONS[shrunk])
    picture = as_picture(pixels, header, name_of(source))
    if (rest := shrink // shrunk) == 1:
        return picture
    valid = None if picture.valid is None else block_means(picture.valid * np.float32(1), rest) == 1
    return replace(picture, native=block_means(picture.native, rest), valid=valid)


def as_picture(samples: np.ndarray, header: Header, name: str) -> DecodedPicture:
    """From (y, x, sample): the header's channels, then alpha if there is any."""
    pixels, valid = np.ascontiguousarray(samples[..., : header.channels]), None
    if samples.shape[2] > header.channels:
        # Some programs leave alpha at one value, even 0, and mean nothing by it.
        alpha = samples[..., header.channels]
        valid = alpha >= _OPAQUE * alpha.max()
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        finite = np.isfinite(pixels).all(axis=2)
        if not finite.any():
            raise InputError(f"{name} holds only values that are not finite numbers. Leave it out.")
        pixels = np.where(finite[..., None], pixels, np.float32(0))
        valid = finite if valid is None else finite & valid
    return DecodedPicture(pixels, *header.encoding, None if valid is None or valid.all() else valid)


def read_colour(source: PictureSource) -> CameraColour | None:
    """A RAW file's white balance and colour matrix. Other files need none."""
    if read_header(source).format != "raw":
        return None
    from capture_station.images.raw import raw_colour

    return raw_colour(source)


def _decode_jpeg(source: PictureSource, header: Header) -> np.ndarray:
    """imagecodecs takes half of OpenCV's time, but does not convert CMYK."""
    with open_source(source) as file:
        try:
            pixels = np.atleast_3d(imagecodecs.jpeg8_decode(file.read()))
        except imagecodecs.Jpeg8Error as error:
            raise damaged(source) from error
    return pixels if pixels.shape[2] == header.channels else _decode_with_opencv(source, header, 0)


def _decode_with_opencv(source: PictureSource, header: Header, flags: int) -> np.ndarray:
    flags |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    flags |= cv2.IMREAD_GRAYSCALE if header.channels == 1 else cv2.IMREAD_COLOR
    with open_source(source) as file:
        contents = np.frombuffer(file.read(), np.uint8)
    pixels = cv2.imdecode(contents, cv2.IMREAD_UNCHANGED if header.alpha else flags)
    if pixels is None:
        raise damaged(source)
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.shape[2] == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return pixels[..., [0, -1] if header.channels == 1 else [2, 1, 0, 3]]
