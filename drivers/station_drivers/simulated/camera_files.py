"""JPEG and DNG files as a camera writes them."""

import io
from fractions import Fraction

import numpy as np
import tifffile
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from station_drivers.interfaces import Exposure
from station_drivers.simulated.sensor import Levels
from station_drivers.simulated.stage import FOCAL_LENGTH_MM

MAKE, MODEL, LENS = "Station", "Simulated DSLR", "Simulated 50mm f/1.4"
RAW_LEVELS = Levels(black=1024, white=16383)
NEUTRAL = np.array([0.5, 1.0, 0.625], np.float32)
"""The sensor's response to white. Once balanced, its primaries are those of sRGB."""

_XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)
_LIGHT = np.linspace(0, 1, 65536)
_SRGB = np.where(_LIGHT < 0.0031308, 12.92 * _LIGHT, 1.055 * _LIGHT ** (1 / 2.4) - 0.055)
_SRGB_BYTES = np.round(255 * _SRGB).astype(np.uint8)
_D65 = 21
_CFA_PATTERN = 33422  # Pillow gives this name to another tag.
_Tag = ExifTags.Base


def jpeg(light: np.ndarray, exposure: Exposure | None = None) -> bytes:
    """`light` is linear (y, x, RGB), white at 1. Live view has no exposure, and so no EXIF."""
    exif = Image.Exif()
    if exposure:
        exif.update({_Tag.Make: MAKE, _Tag.Model: MODEL, _Tag.Orientation: 1})
        exif[ExifTags.IFD.Exif] = {
            _Tag.ExposureTime: IFDRational(*_rationals(exposure.exposure_s)),
            _Tag.FNumber: IFDRational(*_rationals(exposure.f_number)),
            _Tag.ISOSpeedRatings: exposure.iso,
            _Tag.FocalLength: IFDRational(*_rationals(FOCAL_LENGTH_MM)),
            _Tag.LensModel: LENS,
        }
    file = io.BytesIO()
    pixels = _SRGB_BYTES[Levels(0, 65535).digitise(light)]
    Image.fromarray(pixels).save(file, "JPEG", quality=95, subsampling="4:2:2", exif=exif)
    return file.getvalue()


def dng(sites: np.ndarray, exposure: Exposure) -> bytes:
    """`sites` is the RGGB mosaic (y, x), which saturates at 1."""
    tags = [
        (_Tag.Make, "s", 0, MAKE),
        (_Tag.Model, "s", 0, MODEL),
        (_Tag.Orientation, "H", 1, 1),
        (_Tag.ExposureTime, "2I", 1, _rationals(exposure.exposure_s)),
        (_Tag.FNumber, "2I", 1, _rationals(exposure.f_number)),
        (_Tag.ISOSpeedRatings, "H", 1, exposure.iso),
        (_Tag.FocalLength, "2I", 1, _rationals(FOCAL_LENGTH_MM)),
        (_Tag.LensModel, "s", 0, LENS),
        (_Tag.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (_Tag.UniqueCameraModel, "s", 0, MODEL),
        (_Tag.CFARepeatPatternDim, "H", 2, (2, 2)),
        (_CFA_PATTERN, "B", 4, (0, 1, 1, 2)),
        (_Tag.BlackLevel, "H", 1, RAW_LEVELS.black),
        (_Tag.WhiteLevel, "H", 1, RAW_LEVELS.white),
        (_Tag.ColorMatrix1, "2i", 9, _rationals(*(NEUTRAL[:, None] * _XYZ_TO_SRGB).flat)),
        (_Tag.CalibrationIlluminant1, "H", 1, _D65),
        (_Tag.AsShotNeutral, "2I", 3, _rationals(*NEUTRAL)),
    ]
    file = io.BytesIO()
    counts = RAW_LEVELS.digitise(sites)
    extra = [(*tag, True) for tag in tags]
    tifffile.imwrite(file, counts, photometric="cfa", extratags=extra, metadata=None)
    return file.getvalue()


def _rationals(*values: float) -> list[int]:
    fractions = (Fraction(float(value)).limit_denominator(100_000) for value in values)
    return [part for fraction in fractions for part in fraction.as_integer_ratio()]
