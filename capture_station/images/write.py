"""Encoding. Every file says where it came from, and what its values mean.

Pixels are (y, x) or (y, x, channel), grey or RGB: floats with white at 1, uint8 or uint16.
"""

import io
import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import imagecodecs
import numpy as np

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.images.pixels import as_float, as_integers
from station_reconstruction.common import Transfer, to_srgb

if TYPE_CHECKING:
    from PIL import Image

MOST_BITS = {".png": 16, ".tif": 32, ".tiff": 32, ".jpg": 8, ".jpeg": 8}
SOFTWARE = f"station {__version__}"
JPEG_QUALITY = 95

Provenance = Mapping[str, Any]
"""JSON values, such as source, method and whether the bench was simulated."""
ExifTags = Mapping[str, Any]
"""By EXIF's names, and `dpi`. Only those below are written, so no position or serial number is."""

_MAIN_TAGS = {"Make": 271, "Model": 272, "Artist": 315, "Copyright": 33432}
_SHOT_TAGS = {"DateTimeOriginal": 36867, "LensModel": 42036}
_DESCRIPTION, _SOFTWARE, _EXIF_DIRECTORY = 270, 305, 34665
_COLOUR_SPACE, _FOCAL_LENGTH = 40961, 37386
_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT, _INCH = 282, 283, 296, 2
_SRGB, _UNCALIBRATED = 1, 0xFFFF
_PNG_HEADER_BYTES = 33


def write_picture(
    path: Path,
    pixels: np.ndarray,
    transfer: Transfer | None,
    *,
    bits: int | None = None,
    provenance: Provenance | None = None,
    profile: bytes | None = None,
    tags: ExifTags | None = None,
) -> None:
    """Writes PNG, TIFF or JPEG by the suffix. An existing file is replaced.

    `transfer` declares the pixels' curve, or is None for a map such as depth. An ICC `profile`
    stands in for sRGB. `bits` is 8 or 16, or 32 for a float TIFF, which clips nothing; by default
    PNG has 8 and TIFF 32.
    """
    most, about = most_bits(path), (provenance, profile, tags)
    if most == 32:
        contents = encode_tiff(pixels, transfer, bits or 32, *about)
    elif most == 16:
        contents = encode_png(pixels, transfer, min(bits or 8, 16), *about)
    else:
        contents = encode_jpeg(pixels, transfer, JPEG_QUALITY, *about)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def most_bits(path: Path) -> int:
    """What a picture of this name can hold. It lets a command refuse a name before the work."""
    if path.suffix.lower() not in MOST_BITS:
        raise InputError(f"{path} names no picture format. End the name in .png, .tif or .jpg.")
    return MOST_BITS[path.suffix.lower()]


def encode_png(
    pixels: np.ndarray,
    transfer: Transfer | None,
    bits: int = 8,
    provenance: Provenance | None = None,
    profile: bytes | None = None,
    tags: ExifTags | None = None,
) -> bytes:
    chunks = [
        (b"tEXt", b"Software\0" + SOFTWARE.encode()),
        (b"tEXt", b"Description\0" + description(transfer, provenance).encode()),
    ]
    if profile:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)))
    elif transfer == "srgb":
        chunks.append((b"sRGB", b"\0"))
    elif transfer == "linear":
        chunks.append((b"gAMA", struct.pack(">I", 100_000)))
    if tags:
        chunks.append((b"eXIf", _exif(tags).tobytes().removeprefix(b"Exif\0\0")))
    if tags and "dpi" in tags:
        per_metre = round(tags["dpi"] / 0.0254)
        chunks.append((b"pHYs", struct.pack(">IIB", per_metre, per_metre, 1)))
    pixels, png = _plain(as_integers(pixels, bits)), imagecodecs.PNG
    if (bits, transfer) == (16, "linear"):
        # Its low byte is noise. Compressing takes ten times as long, and saves a tenth.
        file = memoryview(imagecodecs.png_encode(pixels, 0, filter=png.FILTER.NONE))
    else:
        # On photos, runs alone compress as well as the quickest search for matches does.
        quick = {"strategy": png.STRATEGY.RLE, "filter": png.FILTER.UP}
        file = memoryview(imagecodecs.png_encode(pixels, 1, **quick))
    metadata = (png_chunk(*chunk) for chunk in chunks)
    return b"".join([file[:_PNG_HEADER_BYTES], *metadata, file[_PNG_HEADER_BYTES:]])


def encode_tiff(
    pixels: np.ndarray,
    transfer: Transfer | None,
    bits: int = 32,
    provenance: Provenance | None = None,
    profile: bytes | None = None,
    tags: ExifTags | None = None,
) -> bytes:
    """The shot's tags stand in the main directory, as in TIFF/EP."""
    import tifffile

    tags, texts = tags or {}, (_MAIN_TAGS | _SHOT_TAGS).items()
    extra: list[Any] = [
        (code, "s", 0, tags[name].encode(), True) for name, code in texts if name in tags
    ]
    if "FocalLength" in tags:
        extra.append((_FOCAL_LENGTH, "2I", 1, (round(100 * tags["FocalLength"]), 100), True))
    pixels = _plain(as_float(pixels) if bits == 32 else as_integers(pixels, bits))
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        description=description(transfer, provenance),
        software=SOFTWARE,
        metadata=None,
        iccprofile=profile,
        resolution=(tags["dpi"],) * 2 if "dpi" in tags else None,
        extratags=extra,
    )
    return file.getvalue()


def encode_jpeg(
    pixels: np.ndarray,
    transfer: Transfer | None,
    quality: int = JPEG_QUALITY,
    provenance: Provenance | None = None,
    profile: bytes | None = None,
    tags: ExifTags | None = None,
) -> bytes:
    """Linear light is put on the sRGB curve, because every viewer takes a JPEG for sRGB."""
    from PIL import Image

    if transfer == "linear":
        pixels = to_srgb(as_float(pixels))
    tags = tags or {}
    exif = _exif(tags, {_COLOUR_SPACE: _UNCALIBRATED if profile else _SRGB})
    exif[_DESCRIPTION] = description("srgb", provenance)
    about = {"exif": exif, "icc_profile": profile, "dpi": (tags.get("dpi", 0),) * 2}
    file = io.BytesIO()
    picture = Image.fromarray(_plain(as_integers(pixels, 8)))
    picture.save(file, "JPEG", quality=quality, subsampling=0, **about)
    return file.getvalue()


def description(transfer: Transfer | None, provenance: Provenance | None) -> str:
    """The JSON text that a file carries."""
    return json.dumps({**(provenance or {}), "software": SOFTWARE, "transfer": transfer})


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
        return json.loads(picture.info.get("Description") or picture.getexif()[_DESCRIPTION])


def png_chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(f">I4s{len(data)}sI", len(data), name, data, zlib.crc32(name + data))


def _plain(pixels: np.ndarray) -> np.ndarray:
    """Contiguous, and grey without its channel axis, as encoders want it."""
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _exif(tags: ExifTags, more_of_shot: Mapping[int, int] | None = None) -> "Image.Exif":
    from PIL import Image

    exif = Image.Exif()
    exif[_SOFTWARE] = SOFTWARE
    exif.update({code: tags[name].encode() for name, code in _MAIN_TAGS.items() if name in tags})
    if dpi := tags.get("dpi"):
        exif.update({_X_RESOLUTION: dpi, _Y_RESOLUTION: dpi, _RESOLUTION_UNIT: _INCH})
    of_shot = _SHOT_TAGS | {"FocalLength": _FOCAL_LENGTH}
    shot = {code: tags[name] for name, code in of_shot.items() if name in tags}
    if shot or more_of_shot:
        exif[_EXIF_DIRECTORY] = {**shot, **(more_of_shot or {})}
    return exif
