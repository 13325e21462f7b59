"""What a picture file holds, and whether it is whole, found without decoding it."""

import io
import json
import mmap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from capture_station.errors import InputError
from capture_station.images import cr3
from capture_station.images.icc import Encoding, adobe_rgb, encoding_of, named_encoding
from capture_station.images.source import PictureSource, damaged, is_named_raw, name_of, open_source
from station_reconstruction.common import Transfer

if TYPE_CHECKING:
    from PIL.Image import Image
    from tifffile import TiffFile

MAX_PIXELS = 160_000_000
MAX_SIDE = 32_000
MIN_SIDE = 16

Format = Literal["jpeg", "png", "webp", "bmp", "tiff", "raw", "video", "array"]

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_RAW_STARTS = (b"FUJIFILM", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"II\x1a\0", b"\0MRM", b"FOVb")
_EXIF_DIRECTORY, _EXIF_INTEROPERABILITY = 34665, 40965
_EXIF_DESCRIPTION, _EXIF_COLOUR_SPACE = 270, 40961


@dataclass(frozen=True)
class Header:
    """A picture as decoding will give it: in sensor orientation, and without alpha."""

    format: Format
    height: int
    width: int
    channels: int
    bits: int
    """8 or 16 for unsigned integers. All other numbers are decoded to floats, and count as 32."""
    declared: Encoding | None = None
    """What the file says its values mean, if it does."""
    alpha: bool = False
    dpi: float | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """What one of our own files records."""
    pages: int = 1

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def encoding(self) -> Encoding:
        """As declared, or else as is usual for its kind of number."""
        return self.declared or Encoding("linear" if self.bits == 32 else "srgb")

    @property
    def transfer(self) -> Transfer:
        return self.encoding.transfer

    @property
    def simulated(self) -> bool:
        return self.provenance.get("simulated") is True

    def assuming(self, curve: str | None) -> "Header":
        """With a curve that `named_encoding` knows, unless the file declares its own."""
        assumed = named_encoding(curve, self.channels) if curve else None
        return replace(self, declared=self.declared or assumed)


def read_header(source: PictureSource) -> Header:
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
    return within_limits(header, name_of(source))


def within_limits(header: Header, name: str) -> Header:
    if header.width * header.height > MAX_PIXELS or max(header.shape) > MAX_SIDE:
        raise InputError(
            f"{name} is {_size(header)}, beyond the limit of {MAX_PIXELS // 10**6} "
            f"megapixels and {MAX_SIDE} pixels a side. Crop it or scale it down."
        )
    return header


def common_header(names: Sequence[str], headers: Sequence[Header]) -> Header:
    """Checks pictures that belong together. Gives the most bits, and the usual encoding."""
    for describe, remedy in (
        (_size, "All must be the same size, and stored the same way up."),
        (_kind, "Use files of one kind."),
    ):
        descriptions = [describe(header) for header in headers]
        [(usual, _)] = Counter(descriptions).most_common(1)
        for name, description in zip(names, descriptions, strict=True):
            if description != usual:
                other = names[descriptions.index(usual)]
                raise InputError(f"{name} is {description}, but {other} is {usual}. {remedy}")
    [(declared, _)] = Counter(header.declared for header in headers).most_common(1)
    header = replace(max(headers, key=lambda header: header.bits), declared=declared)
    if min(header.height, header.width) < MIN_SIDE:
        raise InputError(
            f"{names[0]} is only {_size(header)}. Use pictures of at least {MIN_SIDE} a side."
        )
    return header


def read_common_header(paths: Sequence[PictureSource]) -> Header:
    return common_header([name_of(path) for path in paths], [read_header(p) for p in paths])


def _size(header: Header) -> str:
    return f"{header.width}x{header.height} pixels"


def _kind(header: Header) -> str:
    if header.format == "raw":
        return "RAW"
    curve = "linear " if header.transfer == "linear" else ""
    return f"a {curve}{'grey' if header.channels == 1 else 'colour'} picture"


def _reader_for(start: bytes, source: PictureSource) -> Callable[[BinaryIO, PictureSource], Header]:
    if not start:
        raise damaged(source, "empty")
    if start.startswith(b"\xff\xd8"):
        return _jpeg
    if start.startswith(b"\x89PNG"):
        return _png
    if start[8:] == b"WEBP":
        return _webp
    if start.startswith(b"BM"):
        return _bmp
    if start.startswith(_TIFF_STARTS):
        return _tiff
    if cr3.is_cr3(start):
        return _cr3
    if start.startswith(_RAW_STARTS) or is_named_raw(source):
        return lambda _, source: _raw(source)
    raise InputError(
        f"{name_of(source)} is not a JPEG, PNG, WebP, BMP, TIFF or RAW picture. "
        "Save it as one of these."
    )


def _jpeg(file: BinaryIO, source: PictureSource) -> Header:
    from PIL.JpegImagePlugin import JpegImageFile

    jpeg = JpegImageFile(file)
    if not _follows(file, b"\xff\xd9", source):
        raise damaged(source, "cut short")
    exif, channels = jpeg.getexif(), 1 if jpeg.mode == "L" else 3
    shot, declared = exif.get_ifd(_EXIF_DIRECTORY), None
    if shot.get(_EXIF_COLOUR_SPACE) == 1:
        declared = Encoding("srgb")
    # This is how a camera that is set to Adobe RGB says so: it embeds no profile.
    elif _EXIF_INTEROPERABILITY in shot and exif.get_ifd(_EXIF_INTEROPERABILITY).get(1) == "R03":
        declared = encoding_of(adobe_rgb(), channels)
    header = Header("jpeg", jpeg.height, jpeg.width, channels, 8, declared)
    return _with_info(header, jpeg, exif.get(_EXIF_DESCRIPTION))


def _png(file: BinaryIO, source: PictureSource) -> Header:
    from PIL.PngImagePlugin import PngImageFile

    bits, colour_type = file.read(26)[24:]
    file.seek(0)
    png = PngImageFile(file)
    if not _follows(file, b"IEND\xaeB`\x82", source):
        raise damaged(source, "cut short")
    header = Header(
        "png",
        png.height,
        png.width,
        3 if colour_type & 2 else 1,
        max(bits, 8),
        alpha=bool(colour_type & 4 or (colour_type & 2 and "transparency" in png.info)),
    )
    if "srgb" in png.info:
        header = header.assuming("srgb")
    elif 0.1 <= (gamma := png.info.get("gamma", 0)) <= 10:
        header = header.assuming("linear" if gamma == 1 else f"{1 / gamma:.3f}")
    return _with_info(header, png, png.info.get("Description"))


def _webp(file: BinaryIO, source: PictureSource) -> Header:
    from PIL.WebPImagePlugin import WebPImageFile

    webp = WebPImageFile(file)
    return _with_info(Header("webp", webp.height, webp.width, 3, 8, alpha="A" in webp.mode), webp)


def _bmp(file: BinaryIO, source: PictureSource) -> Header:
    from PIL.BmpImagePlugin import BmpImageFile

    bmp = BmpImageFile(file)
    return Header("bmp", bmp.height, bmp.width, 1 if bmp.mode in ("1", "L") else 3, 8)


def _with_info(header: Header, picture: "Image", description: object = None) -> Header:
    dpi = picture.info.get("dpi", [0])[0]
    return described(header, picture.info.get("icc_profile"), dpi, description)


def described(header: Header, profile: bytes | None, dpi: float, description: object) -> Header:
    """With what a file's metadata add. A profile overrules any other mark of a curve."""
    provenance = _provenance(description)
    if provenance.get("transfer") in ("srgb", "linear"):
        header = header.assuming(provenance["transfer"])
    declared = (encoding_of(profile, header.channels) if profile else None) or header.declared
    known_dpi = round(float(dpi), 2) if 1 < dpi < 1e9 else None
    return replace(header, declared=declared, dpi=known_dpi, provenance=provenance)


def _provenance(description: object) -> dict[str, Any]:
    try:
        values = json.loads(description) if isinstance(description, str) else None
    except (ValueError, RecursionError):
        return {}
    ours = isinstance(values, dict) and str(values.get("software")).startswith("station")
    return values if ours else {}  # type: ignore[return-value]


def _follows(file: BinaryIO, end_marker: bytes, source: PictureSource) -> bool:
    """Whether the marker comes after the file's position. Some cameras append data beyond it."""
    if isinstance(source, bytes):
        return source.rfind(end_marker, file.tell()) >= 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return contents.rfind(end_marker, file.tell()) >= 0


def _cr3(file: BinaryIO, source: PictureSource) -> Header:
    if cr3.data_end(file) > file.seek(0, io.SEEK_END):
        raise damaged(source, "a RAW file whose picture data is cut short")
    return _raw(source)


def _raw(source: PictureSource) -> Header:
    from capture_station.images.raw import raw_shape

    return Header("raw", *raw_shape(source), bits=16, declared=Encoding("linear"))


def _tiff(file: BinaryIO, source: PictureSource) -> Header:
    """Most makers' RAW files are TIFFs too."""
    from capture_station.images import tiff

    is_cr2 = file.read(10)[8:] == b"CR"
    file.seek(0)
    with tiff.open_tiff(file) as opened:
        tiff.require_whole(opened, source)
        if is_cr2 or is_named_raw(source) or tiff.is_raw(opened):
            return _raw(source)
        return _tiff_header(opened, source)


def _tiff_header(opened: "TiffFile", source: PictureSource) -> Header:
    from capture_station.images import tiff

    page, planes = opened.pages.first, tiff.planes_of(opened, source)
    channels, bits, alpha = tiff.sample_layout(page, source)
    header = Header(
        "tiff",
        page.imagelength,
        page.imagewidth,
        3 if len(planes[0]) > 1 else channels,
        bits,
        alpha=alpha,
        pages=len(planes),
    )
    profile = page.tags.valueof("InterColorProfile")
    return described(header, profile, tiff.dots_per_inch(page), tiff.description(opened))
