"""TIFF files: their kinds of pixel, and the pictures in multi-page, ImageJ and OME files."""

import html
import logging
import math
import re
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO, cast

import cv2
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffFileError, TiffPage

from capture_station.errors import InputError
from capture_station.images.source import PictureSource, damaged, name_of, open_source

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_THROUGH_PILLOW = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_UNITS_PER_INCH = {2: 1, 3: 2.54}

# It would print its own account of the damage that we report.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def open_tiff(file: BinaryIO) -> TiffFile:
    """An OME file that is one of a set stands for itself alone."""
    return TiffFile(file, _multifile=False)


def require_whole(tiff: TiffFile, source: PictureSource) -> None:
    for page in _first_pages(tiff):
        pieces = zip(page.dataoffsets, page.databytecounts, strict=False)
        if any(offset + count > tiff.filehandle.size for offset, count in pieces):
            raise damaged(source, "cut short")


def is_raw(tiff: TiffFile) -> bool:
    return any(page.is_dng or page.photometric == PHOTOMETRIC.CFA for page in _first_pages(tiff))


def _first_pages(tiff: TiffFile) -> Iterator[TiffPage]:
    for frame in tiff.pages[:8]:
        page = frame.aspage()
        yield page
        yield from (inner.aspage() for inner in page.pages or ())


def sample_layout(page: TiffPage, source: PictureSource) -> tuple[int, int, bool]:
    """Channels and bits as decoded, and whether there is alpha."""
    known = (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, *_THROUGH_PILLOW)
    if page.photometric not in known or page.dtype is None or page.dtype.kind not in "buif":
        raise InputError(
            f"{name_of(source)} is a kind of TIFF that cannot be read. Save it as grey or RGB."
        )
    if _needs_pillow(page):
        return 1 if page.photometric in _GREY else 3, 8, False
    if page.photometric == PHOTOMETRIC.PALETTE:
        return 3, 16, False
    bits = {"uint8": 8, "uint16": 16}.get(page.dtype.name, 32)
    alpha = bool(page.extrasamples) and page.extrasamples[0] in _ALPHA
    return 1 if page.photometric in _GREY else 3, bits, alpha


def dots_per_inch(page: TiffPage) -> float:
    over, under = page.tags.valueof("XResolution", (0, 1))[:2]
    return over / under * _UNITS_PER_INCH.get(page.resolutionunit, 0) if under else 0


def description(tiff: TiffFile) -> str:
    """An OME file has the picture's own description within its XML."""
    text = tiff.pages.first.description
    inner = re.search(r"<Description>([^<]*)", text) if tiff.is_ome else None
    return html.unescape(inner[1]) if inner else text


def planes_of(tiff: TiffFile, source: PictureSource) -> list[list[int]]:
    """For each picture its page's number, or the numbers of the pages that are its channels."""
    first = tiff.pages.first
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    # tifffile stops without a word where the chain of pages leads out of the file.
    tiff.filehandle.seek(cast(int, tiff.pages.next_page_offset))
    link = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    if struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size:
        raise damaged(source, "cut short")
    if stated == 1 == len(tiff.pages):
        return [[0]]
    if not (tiff.is_imagej or tiff.is_ome):
        pages = (frame.aspage() for frame in tiff.pages)
        full = [(n, page.shape) for n, page in enumerate(pages) if not (n and page.is_reduced)]
        planes = [[n] for n, shape in full if shape == first.shape]
        # A lone smaller page is a thumbnail, whether or not it says so.
        if len(full) - len(planes) > 1:
            raise InputError(f"{name_of(source)} has pages of several sizes. Make them one size.")
        return planes
    series = tiff.series[0]
    sizes = {a: n for a, n in zip(series.axes, series.shape, strict=True) if a not in "YXS"}
    numbers = np.arange(math.prod(sizes.values())).reshape(tuple(sizes.values()))
    if numbers.size < stated or (not series.is_truncated and None in series.pages):
        raise damaged(source, "cut short")
    coloured = "C" in sizes and sizes["C"] <= 3 and first.samplesperpixel == 1
    if coloured and (len(sizes) > 1 or tiff.is_ome):
        numbers = np.moveaxis(numbers, list(sizes).index("C"), -1)
    else:
        numbers = numbers[..., None]
    if numbers.ndim > 2:
        axes = " by ".join(f"{count} {axis}" for axis, count in sizes.items())
        raise InputError(
            f"{name_of(source)} holds {axes} pictures. "
            "Save one series of them, with at most 3 channels."
        )
    return np.atleast_2d(numbers).tolist()


def decode_planes(tiff: TiffFile, numbers: Sequence[int], source: PictureSource) -> np.ndarray:
    """(y, x, sample) uint8, uint16 or float32: the colours, then alpha if there is any."""
    try:
        planes = [_decoded(tiff, number, source) for number in numbers]
    except (TiffFileError, ValueError, RuntimeError, LookupError, OSError, SyntaxError) as error:
        raise damaged(source) from error
    if len(planes) == 2:
        planes.append(np.zeros_like(planes[0]))
    return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)


def _needs_pillow(page: TiffPage) -> bool:
    """tifffile neither converts these colours, nor does every version of it decode fax codes."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != COMPRESSION.JPEG and page.subsampling != (1, 1)
    return page.bitspersample == 1 or page.photometric in _THROUGH_PILLOW


def _decoded(tiff: TiffFile, number: int, source: PictureSource) -> np.ndarray:
    if number < len(tiff.pages):
        page = tiff.pages[number].aspage()
        if _needs_pillow(page):
            return _through_pillow(source, number)
        pixels = page.asarray(squeeze=False, maxworkers=1)
    else:  # Beyond 4 GB, ImageJ describes only the first page, and the rest follow it.
        page = tiff.pages.first
        tiff.filehandle.seek(page.dataoffsets[0] + number * page.nbytes)
        dtype = np.dtype(page.dtype).newbyteorder(tiff.byteorder)
        pixels = tiff.filehandle.read_array(dtype, page.size).reshape(page.shaped)
    # The axes are (plane, depth, y, x, sample), and channels lie along the first or the last.
    pixels = np.moveaxis(pixels[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return np.asarray(page.colormap).T[pixels[..., 0]]
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
        return cv2.cvtColor(np.ascontiguousarray(pixels[..., [0, 2, 1]]), cv2.COLOR_YCrCb2RGB)
    channels, bits, alpha = sample_layout(page, source)
    pixels = pixels[..., : channels + alpha]
    if bits == 32:
        pixels = pixels.astype(np.float32)
    elif page.bitspersample < bits:  # Instrument cameras pack 10, 12 or 14 bits, and old files 4.
        stretch = np.float32((2**bits - 1) / (2**page.bitspersample - 1))
        pixels = np.rint(pixels * stretch).astype(pixels.dtype)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = (1 if bits == 32 else 2**bits - 1) - pixels[..., 0]
    return pixels


def _through_pillow(source: PictureSource, number: int) -> np.ndarray:
    from PIL.TiffImagePlugin import TiffImageFile

    with open_source(source) as file:
        picture = TiffImageFile(file)
        picture.seek(number)
        picture.getexif().pop(274, None)  # Pillow would turn it upright.
        return np.atleast_3d(np.array(picture.convert("L" if picture.mode == "1" else "RGB")))
