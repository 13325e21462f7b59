"""What a camera says about a shot in its file: JPEG, CR2, CR3, DNG, TIFF or PNG."""

import io
import logging
from dataclasses import dataclass
from typing import Any, BinaryIO

import exifread

from capture_station.images import cr3
from capture_station.images.source import Source, open_source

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


def read_exif(source: Source) -> Exif:
    """Reads only the file's metadata, and gives an empty answer if there is none."""
    with open_source(source) as file:
        if cr3.is_cr3(file.read(12)):
            tags = {}
            for block in cr3.exif_blocks(file):
                tags.update(_tags(io.BytesIO(block)))
        else:
            tags = _tags(file)
    orientation = _positive(tags.get("Orientation"))
    return Exif(
        f_number=_positive(tags.get("FNumber")),
        exposure_s=_positive(tags.get("ExposureTime")),
        iso=_positive(tags.get("ISOSpeedRatings")),
        focal_length_mm=_positive(tags.get("FocalLength")),
        lens=_text(tags.get("LensModel")),
        camera=_text(tags.get("Model")),
        orientation=int(orientation) if orientation and 1 <= orientation <= 8 else 1,
    )


def _tags(file: BinaryIO) -> dict[str, Any]:
    """Values by tag name, from the main picture's directory and the EXIF directory."""
    try:
        found = exifread.process_file(file, details=False, extract_thumbnail=False)
    except Exception:  # Broken metadata fails in many ways, and the pixels may still be good.
        return {}
    named = ((key.partition(" "), tag) for key, tag in found.items())
    return {name: tag.values for (group, _, name), tag in named if group in ("Image", "EXIF")}


def _positive(values: Any) -> float | None:
    try:
        # exifread wraps a float, which some editors write, in a tuple of its own.
        number = float(values[0][0] if isinstance(values[0], tuple) else values[0])
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return None
    return number if number > 0 else None


def _text(values: Any) -> str | None:
    return (values.strip() or None) if isinstance(values, str) else None
