"""Encoding. Every file says where it came from, and whether it is sRGB or linear.

Pixels are (y, x) or (y, x, channel), grey or RGB: floats with white at 1, uint8 or uint16.
"""

import io
import json
import os
import struct
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.images.pixels import as_float, as_integers, upright
from station_reconstruction.common import Transfer, to_srgb

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
SOFTWARE = f"station {__version__}"

Provenance = Mapping[str, Any]
"""JSON values, such as source, method and whether the bench was simulated."""

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_FILTER_UP = 2
_EXIF_DIRECTORY, _EXIF_COLOUR_SPACE, _EXIF_DESCRIPTION, _EXIF_SOFTWARE = 34665, 40961, 270, 305


def write_picture(
    path: Path,
    pixels: np.ndarray,
    transfer: Transfer | None,
    *,
    bits: int | None = None,
    orientation: int = 1,
    provenance: Provenance | None = None,
) -> None:
    """Writes PNG, TIFF or JPEG by the suffix, turned upright. The file appears whole or not at all.

    `transfer` declares the pixels' curve, or is None for a map such as depth. `bits` is 8 or 16,
    or 32 for a float TIFF, which clips nothing; by default PNG has 8 and TIFF 32. An existing file
    is replaced.
    """
    check_suffix(path)
    pixels = upright(pixels, orientation)
    match path.suffix.lower():
        case ".png":
            contents = encode_png(pixels, transfer, min(bits or 8, 16), provenance)
        case ".tif" | ".tiff":
            contents = encode_tiff(pixels, transfer, bits or 32, provenance)
        case _:
            contents = encode_jpeg(pixels, transfer, provenance=provenance)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def check_suffix(path: Path) -> None:
    """Lets a command refuse a name before it does the work."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path} names no picture format. End the name in .png, .tif or .jpg.")


def encode_png(
    pixels: np.ndarray,
    transfer: Transfer | None,
    bits: int = 8,
    provenance: Provenance | None = None,
) -> bytes:
    """Put together here because libdeflate is three times as quick as libpng with zlib."""
    pixels = _plain(as_integers(pixels, bits))
    height, width = pixels.shape[:2]
    colour_type = 2 if pixels.ndim == 3 else 0
    chunks = [
        _png_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bits, colour_type)),
        _png_chunk(b"tEXt", b"Software\0" + SOFTWARE.encode()),
        _png_chunk(b"tEXt", b"Description\0" + _description(transfer, provenance).encode()),
    ]
    if transfer == "srgb":
        chunks.append(_png_chunk(b"sRGB", b"\0"))
    elif transfer == "linear":
        chunks.append(_png_chunk(b"gAMA", struct.pack(">I", 100_000)))
    data = imagecodecs.deflate_encode(_png_rows(pixels).tobytes(), level=1)
    return b"".join([_PNG_SIGNATURE, *chunks, _png_chunk(b"IDAT", data), _png_chunk(b"IEND", b"")])


def encode_tiff(
    pixels: np.ndarray,
    transfer: Transfer | None,
    bits: int = 32,
    provenance: Provenance | None = None,
) -> bytes:
    import tifffile

    pixels = _plain(as_float(pixels) if bits == 32 else as_integers(pixels, bits))
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        description=_description(transfer, provenance),
        software=SOFTWARE,
        metadata=None,
    )
    return file.getvalue()


def encode_jpeg(
    pixels: np.ndarray,
    transfer: Transfer | None,
    quality: int = 95,
    provenance: Provenance | None = None,
) -> bytes:
    """Linear light is put on the sRGB curve, because every viewer takes a JPEG for sRGB."""
    from PIL import Image

    if transfer == "linear":
        pixels = to_srgb(as_float(pixels))
    exif = Image.Exif()
    exif[_EXIF_DESCRIPTION] = _description("srgb", provenance)
    exif[_EXIF_SOFTWARE] = SOFTWARE
    exif[_EXIF_DIRECTORY] = {_EXIF_COLOUR_SPACE: 1}
    file = io.BytesIO()
    picture = Image.fromarray(_plain(as_integers(pixels, 8)))
    picture.save(file, "JPEG", quality=quality, subsampling=0, exif=exif)
    return file.getvalue()


def read_provenance(path: Path) -> dict[str, Any]:
    """What `write_picture` recorded in a file, `software` and `transfer` included."""
    if path.suffix.lower() in (".tif", ".tiff"):
        import tifffile

        try:
            return json.loads(tifffile.tiffcomment(path) or "{}")
        except tifffile.TiffFileError as error:  # a ValueError only in newer releases
            raise ValueError(error) from error
    from PIL import Image

    with Image.open(path) as picture:
        return json.loads(picture.info.get("Description") or picture.getexif()[_EXIF_DESCRIPTION])


def _plain(pixels: np.ndarray) -> np.ndarray:
    """Grey without its channel axis, as encoders want it."""
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _description(transfer: Transfer | None, provenance: Provenance | None) -> str:
    return json.dumps({**(provenance or {}), "software": SOFTWARE, "transfer": transfer})


def _png_rows(pixels: np.ndarray) -> np.ndarray:
    """Each row as its filter's number, then its big-endian bytes less those of the row above."""
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    plain = big_endian.reshape(len(pixels), -1).view(np.uint8)
    rows = np.empty((len(plain), 1 + plain.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = _PNG_FILTER_UP, plain[0]
    np.subtract(plain[1:], plain[:-1], out=rows[1:, 1:])
    return rows


def _png_chunk(name: bytes, data: bytes | bytearray) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(name))
    return b"".join([struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)])
