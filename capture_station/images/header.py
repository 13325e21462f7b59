"""What a picture file holds, and whether it is whole, found without decoding it."""

import io
import json
import logging
import mmap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from capture_station.errors import InputError
from capture_station.images import cr3
from capture_station.images.source import Source, damaged, name_of, open_source
from station_reconstruction.common import Transfer

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

MAX_PIXELS = 160_000_000
MAX_SIDE = 32_000
MIN_SIDE = 16

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_GREY, _TIFF_RGB, _TIFF_YCBCR, _TIFF_MOSAIC = 1, 2, 6, 32803
_TIFF_JPEG = 7

# It would print its own account of the damage that we report.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Header:
    """A picture as decoding will give it: in sensor orientation, and without alpha."""

    format: Literal["jpeg", "png", "tiff", "raw"]
    height: int
    width: int
    channels: int
    bits: int
    """8 or 16 for integers, 32 for floats."""
    transfer: Transfer

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels


def read_header(source: Source) -> Header:
    """Refuses, by name, a file that is missing, empty, cut short, too large or no picture."""
    with open_source(source) as file:
        start = file.read(12)
        file.seek(0)
        try:
            header = _reader_for(start, source)(file, source)
        except (InputError, ImportError):
            raise
        except Exception as error:  # Each parser, and each of its versions, fails in its own ways.
            raise damaged(source) from error
    if header.width * header.height > MAX_PIXELS or max(header.shape) > MAX_SIDE:
        raise InputError(
            f"{name_of(source)} is {_size(header)}, beyond the limit of {MAX_PIXELS // 10**6} "
            f"megapixels and {MAX_SIDE} pixels a side. Crop it or scale it down."
        )
    return header


def read_common_header(paths: Sequence[Path]) -> Header:
    """Checks pictures that belong together, and gives the header of one with the most bits."""
    headers = [read_header(path) for path in paths]
    for describe, remedy in (
        (_size, "All must be the same size, and stored the same way up."),
        (_kind, "Use files of one kind."),
    ):
        descriptions = [describe(header) for header in headers]
        [(usual, _)] = Counter(descriptions).most_common(1)
        for path, description in zip(paths, descriptions, strict=True):
            if description != usual:
                other = paths[descriptions.index(usual)]
                raise InputError(f"{path} is {description}, but {other.name} is {usual}. {remedy}")
    header = max(headers, key=lambda header: header.bits)
    if min(header.height, header.width) < MIN_SIDE:
        raise InputError(
            f"{paths[0]} is only {_size(header)}. Use pictures of at least {MIN_SIDE} a side."
        )
    return header


def _size(header: Header) -> str:
    return f"{header.width}x{header.height} pixels"


def _kind(header: Header) -> str:
    if header.format == "raw":
        return "RAW"
    curve = "linear " if header.transfer == "linear" else ""
    return f"a {curve}{'grey' if header.channels == 1 else 'colour'} picture"


def _reader_for(start: bytes, source: Source) -> Callable[[BinaryIO, Source], Header]:
    if not start:
        raise damaged(source, "empty")
    if start.startswith(b"\xff\xd8"):
        return _jpeg
    if start.startswith(b"\x89PNG"):
        return _png
    if start.startswith(_TIFF_STARTS):
        return _tiff
    if cr3.is_cr3(start):
        return _cr3
    raise InputError(
        f"{name_of(source)} is not a JPEG, PNG, TIFF, CR2, CR3 or DNG picture. "
        "Save it as one of these."
    )


def _jpeg(file: BinaryIO, source: Source) -> Header:
    jpeg = JpegImageFile(file)
    if not _follows(file, b"\xff\xd9", source):
        raise damaged(source, "cut short")
    return Header("jpeg", jpeg.height, jpeg.width, 1 if jpeg.mode == "L" else 3, 8, "srgb")


def _png(file: BinaryIO, source: Source) -> Header:
    bits, colour_type = file.read(26)[24:]
    file.seek(0)
    png = PngImageFile(file)
    if not _follows(file, b"IEND\xaeB`\x82", source):
        raise damaged(source, "cut short")
    transfer: Transfer = "linear" if png.info.get("gamma") == 1 else "srgb"
    channels = 3 if colour_type & 2 else 1
    return Header("png", png.height, png.width, channels, max(bits, 8), transfer)


def _follows(file: BinaryIO, end_marker: bytes, source: Source) -> bool:
    """Whether the marker comes after the file's position. Some cameras append data beyond it."""
    if isinstance(source, bytes):
        return source.rfind(end_marker, file.tell()) >= 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return contents.rfind(end_marker, file.tell()) >= 0


def _cr3(file: BinaryIO, source: Source) -> Header:
    if cr3.data_end(file) > file.seek(0, io.SEEK_END):
        raise damaged(source, "a RAW file whose picture data is cut short")
    return _raw(source)


def _raw(source: Source) -> Header:
    from capture_station.images.raw import raw_shape

    return Header("raw", *raw_shape(source), bits=16, transfer="linear")


def _tiff(file: BinaryIO, source: Source) -> Header:
    """CR2 and DNG files are TIFFs too."""
    from tifffile import TiffFile

    is_cr2 = file.read(10)[8:] == b"CR"
    file.seek(0)
    with TiffFile(file) as tiff:
        pages = list(_pages(tiff))
        for page in pages:
            pieces = zip(page.dataoffsets, page.databytecounts, strict=False)
            if any(offset + count > tiff.filehandle.size for offset, count in pieces):
                raise damaged(source, "cut short")
        if is_cr2 or pages[0].is_dng or any(page.photometric == _TIFF_MOSAIC for page in pages):
            return _raw(source)
        if any(page.shape == pages[0].shape for page in pages[1:]):
            raise InputError(f"{name_of(source)} has several pages. Save each as its own file.")
        return _tiff_page(pages[0], source)


def _pages(tiff: "TiffFile") -> Iterator["TiffPage"]:
    for frame in tiff.pages[:8]:
        page = frame.aspage()
        yield page
        yield from (inner.aspage() for inner in page.pages or ())


def _tiff_page(page: "TiffPage", source: Source) -> Header:
    kind = page.dtype.name if page.dtype is not None else ""
    grey = page.photometric == _TIFF_GREY
    rgb = page.photometric == _TIFF_RGB or (
        page.photometric == _TIFF_YCBCR and page.compression == _TIFF_JPEG
    )
    if not (grey or rgb) or not kind.startswith(("uint8", "uint16", "float")):
        raise InputError(
            f"{name_of(source)} is a kind of TIFF that cannot be read. "
            "Save it as grey or RGB, with 8 or 16 unsigned bits or as floats."
        )
    bits = {"uint8": 8, "uint16": 16}.get(kind, 32)
    transfer = _marked_transfer(page.description) or ("linear" if bits == 32 else "srgb")
    return Header("tiff", page.imagelength, page.imagewidth, 1 if grey else 3, bits, transfer)


def _marked_transfer(description: str) -> Transfer | None:
    """The curve that one of our own TIFFs declares."""
    try:
        transfer = json.loads(description)["transfer"]
    except (ValueError, KeyError, TypeError):
        return None
    return transfer if transfer in ("srgb", "linear") else None
