"""RAW files through LibRaw, as linear light in the camera's own primaries.

Every channel is balanced and then cut at the level where the first of them saturates. So all three
clip at white, a burnt highlight stays neutral, and any value below white was truly measured.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import rawpy

from capture_station.images import bayer
from capture_station.images.colour import CameraColour, Triple
from capture_station.images.gain_maps import GainMap, read_gain_maps
from capture_station.images.source import PictureSource, damaged, open_source
from station_reconstruction.blocks import block_means

_WHITE = 65535
_ORIENTATIONS = {3: 3, 5: 8, 6: 6}
_SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def raw_shape(source: PictureSource) -> tuple[int, int, int]:
    with _opened(source) as raw:
        return raw.sizes.height, raw.sizes.width, 3


def raw_colour(source: PictureSource) -> CameraColour:
    with _opened(source) as raw:
        return CameraColour(_white_balance(raw), tuple(map(tuple, _matrix(raw).tolist())))


def raw_tags(source: PictureSource) -> dict[str, Any]:
    """LibRaw's reading of a file whose EXIF is in its maker's own container, as exifread's."""
    with _opened(source) as raw:
        shot = raw.other
        return {
            "Orientation": [_ORIENTATIONS.get(raw.sizes.flip, 1)],
            "FNumber": [round(shot.aperture, 1)],
            "ExposureTime": [shot.shutter_speed],
            "ISOSpeedRatings": [shot.iso_speed],
            "FocalLength": [shot.focal_length],
            "DateTimeOriginal": shot.timestamp and f"{shot.timestamp:%Y:%m:%d %H:%M:%S}",
            "Artist": shot.artist,
            "LensModel": raw.lens.model,
        }


def decode_raw(source: PictureSource, colour: CameraColour | None, half_size: bool) -> np.ndarray:
    """uint16 (y, x, RGB), balanced by `colour` or else as shot."""
    of_mosaic, of_colours = read_gain_maps(source)
    with _opened(source) as raw:
        gains = colour.white_balance if colour else _white_balance(raw)
        if pattern := _bayer_pattern(raw):
            mosaic = _balanced_mosaic(raw, gains, of_mosaic)
            halved = half_size and not of_colours
            light = (bayer.bin_cells if halved else bayer.demosaic_along_edges)(mosaic, pattern)
        else:
            light, halved = _develop(raw, gains) / np.float32(_WHITE), False
            of_colours = of_mosaic * (raw.raw_pattern is None) + of_colours
    for gain_map in of_colours:
        gain_map.apply(light)
    pixels = cv2.multiply(light, (_WHITE,) * 4, dtype=cv2.CV_16U)
    return block_means(pixels, 2) if half_size and not halved else pixels


@contextmanager
def _opened(source: PictureSource) -> Iterator[rawpy.RawPy]:
    with open_source(source) as file, rawpy.RawPy() as raw:
        try:
            # Given a name, LibRaw reads only what it needs; but not every name reaches it intact.
            if isinstance(file, io.BytesIO) or not str(source).isascii():
                raw.open_buffer(file)
            else:
                raw.open_file(str(source))
            yield raw
        except rawpy.LibRawError as error:
            how = "a RAW file that is cut short, damaged or from a camera that LibRaw does not know"
            raise damaged(source, how) from error


def _white_balance(raw: rawpy.RawPy) -> Triple:
    for gains in (raw.camera_whitebalance[:3], raw.daylight_whitebalance[:3]):
        if (least := min(gains)) > 0:
            return gains[0] / least, gains[1] / least, gains[2] / least
    return 1, 1, 1


def _matrix(raw: rawpy.RawPy) -> np.ndarray:
    """A DNG carries its own matrix; for other files LibRaw has a table of cameras."""
    if raw.color_matrix.any():
        return raw.color_matrix[:, :3]
    if not raw.rgb_xyz_matrix.any():
        return np.eye(3)
    from_srgb = raw.rgb_xyz_matrix[:3] @ _SRGB_TO_XYZ
    return np.linalg.inv(from_srgb / from_srgb.sum(axis=1, keepdims=True))


def _saturation(raw: rawpy.RawPy) -> int:
    """Many Canons clip well below their largest code, and say so in the file."""
    return min([raw.white_level, *(raw.camera_white_level_per_channel or ())])


def _bayer_pattern(raw: rawpy.RawPy) -> str | None:
    if raw.raw_pattern is None or raw.raw_pattern.shape != (2, 2):
        return None
    pattern = "".join(chr(raw.color_desc[index]) for index in _cell_colours(raw).flat)
    return pattern if pattern in bayer.PATTERNS else None


def _cell_colours(raw: rawpy.RawPy) -> np.ndarray:
    """LibRaw's colour numbers for the top left 2x2 pixels inside the masked margins."""
    margins = raw.sizes.top_margin, raw.sizes.left_margin
    return np.roll(np.asarray(raw.raw_pattern), margins, (0, 1))


def _balanced_mosaic(raw: rawpy.RawPy, gains: Triple, gain_maps: list[GainMap]) -> np.ndarray:
    """float32 (y, x), black at 0 and clipping at 1."""
    mosaic = raw.raw_image_visible.astype(np.float32)
    saturation, blacks = _saturation(raw), raw.black_level_per_channel
    for (y, x), index in np.ndenumerate(_cell_colours(raw)):
        gain = gains["RGB".index(chr(raw.color_desc[index]))]
        sites = mosaic[y::2, x::2]
        sites -= blacks[index]
        sites *= gain / (saturation - blacks[index])
    for gain_map in gain_maps:
        gain_map.apply(mosaic[..., None])
    return np.minimum(mosaic, 1, out=mosaic)


def _develop(raw: rawpy.RawPy, gains: Triple) -> np.ndarray:
    """For files with no Bayer mosaic: X-Trans, small RAWs, linear DNGs, monochrome sensors."""
    pixels = raw.postprocess(
        gamma=(1, 1),
        no_auto_bright=True,
        output_bps=16,
        adjust_maximum_thr=0,
        user_wb=[*gains, gains[1]],
        output_color=rawpy.ColorSpace.raw,
        user_flip=0,
    )
    pixels = np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)))
    # LibRaw stretches or turns the pictures of some old sensors, whose pixels are not square.
    size = raw.sizes.width, raw.sizes.height
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size)
