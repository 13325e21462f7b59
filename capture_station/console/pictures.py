"""Pictures for the page: upright, sRGB, and (y, x, channel)."""

import cv2
import numpy as np

from capture_station.errors import InputError
from capture_station.images.bayer import demosaic
from capture_station.images.exif import read_exif
from capture_station.images.header import read_header
from capture_station.images.pixels import as_integers, block_means, upright
from capture_station.images.read import read_colour, read_picture
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import OutputTransform, for_screen
from capture_station.processing.stack import StackResult
from capture_station.storage.records import Shot, Snap
from capture_station.storage.take import Take

THUMBNAIL_WIDTH = 320
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 92),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def jpeg(pixels: np.ndarray) -> bytes:
    """For the screen only: unlike an export, it does not say where it came from."""
    blue_first = np.ascontiguousarray(as_integers(pixels, 8)[..., ::-1])
    return cv2.imencode(".jpg", blue_first, _JPEG)[1].tobytes()


def sensor_light(pixels: np.ndarray, bayer: str | None, black: int, white: int) -> np.ndarray:
    """A video frame's own values as linear float32 with white at 1."""
    light = np.subtract(pixels, black, dtype=np.float32) / (white - black)
    return demosaic(light, bayer) if bayer else np.atleast_3d(light)


def develop(file: bytes, least_width: int | None = None) -> np.ndarray:
    """A camera's file as uint8, at full size or shrunk towards `least_width`."""
    shrink = _shrink(read_header(file).width, least_width) if least_width else 1
    picture = read_picture(file, shrink=shrink)
    pixels = OutputTransform(picture.transfer, "srgb", 8, read_colour(file)).apply(
        picture.as_float()
    )
    return upright(pixels, read_exif(file).orientation)


def take_thumbnail(take: Take, index: int | None) -> np.ndarray:
    """Of the saved picture with that place in the take, or else of the middle one."""
    saved: list[Shot | Snap | int] = [*take.shots, *take.all(Snap), *take.frames]
    index = len(saved) // 2 if index is None else index
    if not 0 <= index < len(saved):
        raise InputError(f"{take.path.name} has {len(saved)} pictures, so none is number {index}.")
    if not isinstance(record := saved[index], int):
        return develop(take.read_file(record.files[-1]), THUMBNAIL_WIDTH)
    segment = next(segment for segment, span in take.segments if record in span)
    light = sensor_light(take.read_frame(record), segment.bayer, segment.black, segment.white)
    return for_screen(block_means(light, _shrink(light.shape[1], THUMBNAIL_WIDTH)))


def result_thumbnail(result: StackResult | LightFieldResult) -> np.ndarray:
    if isinstance(result, StackResult):
        return result.sharp(shrink=result.shrink_for(THUMBNAIL_WIDTH), bits=8, colours="screen")
    shrink = _shrink(result.shape[1], THUMBNAIL_WIDTH)
    return for_screen(result.photo(result.middle, aperture=1, shrink=shrink))


def _shrink(width: int, least_width: int) -> int:
    return 1 << max((width // least_width).bit_length() - 1, 0)
