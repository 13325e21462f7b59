"""Pictures for the page: upright, sRGB, and (y, x, channel)."""

import cv2
import numpy as np

from capture_station.errors import InputError
from capture_station.images.exif import read_exif
from capture_station.images.header import read_header
from capture_station.images.pixels import as_integers, upright
from capture_station.images.read import read_colour, read_picture
from capture_station.processing.export.frames import frame_reader
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import OutputTransform, for_screen
from capture_station.processing.snaps import is_sensor_snap, snap_light
from capture_station.processing.stack import StackResult
from capture_station.storage.records import Shot, Snap
from capture_station.storage.take import Take
from station_reconstruction.blocks import block_means

THUMBNAIL_WIDTH = 320
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 92),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def jpeg(pixels: np.ndarray) -> bytes:
    """For the screen only: unlike an export, it does not say where it came from."""
    blue_first = np.ascontiguousarray(as_integers(pixels, 8)[..., ::-1])
    return cv2.imencode(".jpg", blue_first, _JPEG)[1].tobytes()


def develop(file: bytes, least_width: int | None = None) -> np.ndarray:
    """A camera's file as uint8, at full size or shrunk towards `least_width`."""
    shrink = _shrink(read_header(file).width, least_width) if least_width else 1
    picture = read_picture(file, shrink=shrink)
    transform = OutputTransform(picture.transfer, "srgb", 8, read_colour(file), picture.profile)
    return upright(transform.apply(picture.as_float()), read_exif(file).orientation)


def take_thumbnail(take: Take, index: int | None) -> np.ndarray:
    """Of the saved picture with that place in the take, or else of the middle one."""
    saved: list[Shot | Snap | int] = [*take.shots, *take.all(Snap), *take.frames]
    index = len(saved) // 2 if index is None else index
    if not 0 <= index < len(saved):
        raise InputError(f"{take.path.name} has {len(saved)} pictures, so none is number {index}.")
    if isinstance(record := saved[index], int):
        light = frame_reader(take)(record)
    elif isinstance(record, Snap) and is_sensor_snap(record):
        light = snap_light(take, record)
    else:
        return develop(take.read_file(record.files[-1]), THUMBNAIL_WIDTH)
    return for_screen(block_means(light, _shrink(light.shape[1], THUMBNAIL_WIDTH)))


def result_thumbnail(result: StackResult | LightFieldResult) -> np.ndarray:
    if isinstance(result, StackResult):
        return result.sharp(shrink=result.shrink_for(THUMBNAIL_WIDTH), bits=8, colours="screen")
    shrink = _shrink(result.shape[1], THUMBNAIL_WIDTH)
    return for_screen(result.photo(result.middle, aperture=1, shrink=shrink))


def _shrink(width: int, least_width: int) -> int:
    return 1 << max((width // least_width).bit_length() - 1, 0)
