"""A result's file for one frame: an `.npy` record with the field `views` and one for each map.

It is uncompressed, so that writing keeps up with the methods and a viewer can map just the views
that it shows.
"""

import math
from pathlib import Path

import cv2
import numpy as np

from capture_station.errors import DamageError
from capture_station.storage.files import replacing
from station_reconstruction.lightfield.film import LightField

WHITE = 16384
"""Views are int16 with room on both sides, or clipped noise and highlights would bias photos."""
MOST_MAPS = 3
FOLDER = "frames"


def frame_path(result: Path, number: int) -> Path:
    return result / FOLDER / f"{number:06d}.npy"


def frame_bytes(grid: tuple[int, ...], shape: tuple[int, int, int]) -> int:
    """The most that one file takes."""
    height, width, channels = shape
    return height * width * (2 * math.prod(grid) * channels + 4 * MOST_MAPS) + 4096


def numbers_in(result: Path) -> list[int]:
    """The frames that have a file, in order."""
    names = (path.stem for path in (result / FOLDER).glob("*.npy"))
    return sorted(int(name) for name in names if name.isdecimal())


def write_frame(path: Path, field: LightField, vignetting: np.ndarray | None = None) -> None:
    """The file appears whole or not at all, even if two workers write it at once.

    The views are divided by `vignetting`, (row, column, y, x, 1).
    """
    layout = [("views", "<i2", field.views.shape)]
    layout += [(name, "<f4", values.shape) for name, values in field.maps.items()]
    header = {"descr": layout, "fortran_order": False, "shape": ()}
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for cell in np.ndindex(field.views.shape[:2]):
            view = field.views[cell] if vignetting is None else field.views[cell] / vignetting[cell]
            file.write(_quantise(view).data)
        for values in field.maps.values():
            file.write(np.ascontiguousarray(values, "<f4").data)


def map_frame(path: Path) -> np.ndarray:
    """The file's record, mapped into memory."""
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise DamageError(
            f"{path} is cut short or damaged. Run the same `station reconstruct` again to mend it."
        ) from error


def is_whole(path: Path) -> bool:
    """False also for a file that a power cut left short."""
    try:
        map_frame(path)
    except (FileNotFoundError, DamageError):
        return False
    return True


def remove_unfinished(result: Path) -> None:
    """Clear away what killed writers left."""
    for path in (result / FOLDER).glob(".unfinished*"):
        path.unlink(missing_ok=True)


def _quantise(view: np.ndarray) -> np.ndarray:
    """(y, x, channel) as contiguous int16, rounded and saturated."""
    if view.flags.c_contiguous:
        return _to_int16(view.reshape(len(view), -1))
    return cv2.merge([_to_int16(plane) for plane in np.moveaxis(view, -1, 0)])


def _to_int16(plane: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(plane, WHITE, plane, 0, 0, dtype=cv2.CV_16S)
