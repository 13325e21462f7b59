"""What a camera says about a shot in its file."""

import io
import logging
import re
import struct
from dataclasses import dataclass
from typing import Any, BinaryIO

import exifread

from capture_station.images import cr3
from capture_station.images.source import PictureSource, is_named_raw, open_source

SIMULATED_MAKE = "Station"
"""The maker that the simulated cameras write into their files."""

_MALFORMED = (struct.error, LookupError, ValueError, TypeError, ArithmeticError)
"""What exifread raises on offsets and counts that lead nowhere."""
_TIME = re.compile(r"[12]\d{3}:\d\d:\d\d \d\d:\d\d:\d\d")

# It would print a line for every file that has no EXIF, which is no fault.
logging.getLogger("exifread").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Exif:
    """None stands for what the file does not say. Manual lenses report no f-number."""

    f_number: float | None = None
    exposure_s: float | None = None
    iso: float | None = None
    focal_length_mm: float | None = None
    lens: str | None = None
    camera: str | None = None
    orientation: int = 1
    """EXIF's code, 1 to 8, for how to turn the stored picture upright."""
    make: str | None = None
    taken: str | None = None
    """As "2024:05:01 10:00:00", with a decimal fraction if known. It sorts by time."""
    artist: str | None = None
    copyright: str | None = None
    damaged: bool = False
    """Whether the file has EXIF that cannot be parsed. Its pixels may still be good."""

    @property
    def simulated(self) -> bool:
        return self.make == SIMULATED_MAKE and (self.camera or "").startswith("Simulated")

    def credits(self) -> dict[str, str | float]:
        """What exports keep, by EXIF name: never a position or a serial number."""
        tags = {
            "Make": self.make,
            "Model": self.camera,
            "LensModel": self.lens,
            "FocalLength": self.focal_length_mm,
            "DateTimeOriginal": self.taken and self.taken.partition(".")[0],
            "Artist": self.artist,
            "Copyright": self.copyright,
        }
        return {name: value for name, value in tags.items() if value}


def read_exif(source: PictureSource) -> Exif:
    """Reads only the file's metadata, and gives an empty answer if there is none."""
    with open_source(source) as file:
        try:
            tags = _tags_of(file)
        except _MALFORMED:
            return Exif(damaged=True)
    if not tags and is_named_raw(source):
        from capture_station.images.raw import raw_tags

        tags = raw_tags(source)
    orientation = _positive(tags.get("Orientation"))
    taken = _TIME.match(_text(tags.get("DateTimeOriginal")) or "")
    fraction = _text(tags.get("SubSecTimeOriginal")) or ""
    return Exif(
        f_number=_positive(tags.get("FNumber")),
        exposure_s=_positive(tags.get("ExposureTime")),
        iso=_positive(tags.get("ISOSpeedRatings")),
        focal_length_mm=_positive(tags.get("FocalLength")),
        lens=_text(tags.get("LensModel")),
        camera=_text(tags.get("Model")),
        orientation=int(orientation) if orientation and 1 <= orientation <= 8 else 1,
        make=_text(tags.get("Make")),
        taken=taken[0] + f".{fraction}" * fraction.isdecimal() if taken else None,
        artist=_text(tags.get("Artist")),
        copyright=_text(tags.get("Copyright")),
    )


def _tags_of(file: BinaryIO) -> dict[str, Any]:
    """Values by tag name, from the main picture's directory and the EXIF directory."""
    start = file.read(12)
    blocks: list[BinaryIO] = [file]
    if cr3.is_cr3(start):
        blocks = [io.BytesIO(block) for block in cr3.exif_blocks(file)]
    elif start[8:] == b"WEBP":
        from PIL.WebPImagePlugin import WebPImageFile

        file.seek(0)
        block = WebPImageFile(file).info.get("exif", b"")
        blocks = [io.BytesIO(block.removeprefix(b"Exif\0\0"))]
    tags: dict[str, Any] = {}
    for block in blocks:
        found = exifread.process_file(block, details=False, extract_thumbnail=False)
        named = ((key.partition(" "), tag) for key, tag in found.items())
        tags |= {name: tag.values for (group, _, name), tag in named if group in ("Image", "EXIF")}
    return tags


def _positive(values: Any) -> float | None:
    try:
        # exifread wraps a float, which some editors write, in a tuple of its own.
        number = float(values[0][0] if isinstance(values[0], tuple) else values[0])
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return None
    return number if 0 < number < float("inf") else None


def _text(values: Any) -> str | None:
    return (values.strip() or None) if isinstance(values, str) else None
