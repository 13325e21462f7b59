"""A user's patterns: a folder of pictures, or one array. Grey levels are taken as they are."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from capture_station.errors import InputError
from capture_station.images.levels import grey_levels
from capture_station.storage.folders import natural_order

MOST_PATTERNS = 100_000
ARRAY_SUFFIX = ".npy"
_PICTURE_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".pbm", ".jpg", ".jpeg")


class PatternFiles:
    """`files` are pictures in playing order, or one .npy file of (pattern, y, x)."""

    def __init__(self, files: Sequence[Path], size_px: tuple[int, int]) -> None:
        self.files, self._size_px = files, size_px
        self._array = _open_array(files[0]) if files[0].suffix.lower() == ARRAY_SUFFIX else None
        count = len(files if self._array is None else self._array)
        if count > MOST_PATTERNS:
            raise InputError(f"{count:,} patterns are beyond the limit of {MOST_PATTERNS:,}.")
        self.names = [str(n) if self._array is not None else files[n].name for n in range(count)]

    @classmethod
    def at(cls, path: Path, size_px: tuple[int, int]) -> "PatternFiles":
        if path.is_file() and path.suffix.lower() == ARRAY_SUFFIX:
            return cls([path], size_px)
        if not path.is_dir():
            raise InputError(
                f"There is no folder of patterns at {path}. Name a folder of pictures, "
                f"or a {ARRAY_SUFFIX} file of (pattern, y, x)."
            )
        pictures = (file for file in path.iterdir() if file.suffix.lower() in _PICTURE_SUFFIXES)
        if not (files := [file for file in pictures if not file.name.startswith(".")]):
            raise InputError(f"{path} holds no pictures. Save the patterns as PNG, BMP or TIFF.")
        return cls(sorted(files, key=natural_order), size_px)

    def __len__(self) -> int:
        return len(self.names)

    def read(self, number: int) -> np.ndarray:
        """uint8 (y, x), of the panel's size."""
        picture = self._stored(number)
        source = (
            str(self.files[number]) if self._array is None else f"Pattern {number} of the array"
        )
        if picture.shape[::-1] != self._size_px:
            raise InputError(
                f"{source} is {picture.shape[1]}x{picture.shape[0]}, and the panel is "
                f"{self._size_px[0]}x{self._size_px[1]}. Make it that size, "
                "or correct size_px under [panel]."
            )
        try:
            return np.ascontiguousarray(self._levels(picture))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def _levels(self, picture: np.ndarray) -> np.ndarray:
        """Masks of 0 and 1 are binary in any type. One faint step of a sweep stays as it is."""
        if picture.dtype not in (np.uint8, np.uint16):
            return grey_levels(picture)
        full, peak = np.iinfo(picture.dtype).max, picture.max()
        if peak == 1 and self._peak == 1:
            return grey_levels(picture > 0)
        if full > 255 and 0 < peak <= 255 and self._peak <= 255:
            raise InputError(
                "No pattern exceeds 255 of its 16 bits' 65535, so all would be black. "
                "Save them with 8 bits, or scale them up."
            )
        return (
            grey_levels(picture / np.float32(full)) if peak <= full // 255 else grey_levels(picture)
        )

    def _stored(self, number: int) -> np.ndarray:
        return _read_picture(self.files[number]) if self._array is None else self._array[number]

    @cached_property
    def _peak(self) -> float:
        return max(float(self._stored(number).max()) for number in range(len(self)))


def _read_picture(path: Path) -> np.ndarray:
    """bool, uint8, uint16 or float32 (y, x)."""
    if not path.is_file():
        raise InputError(f"There is no picture at {path}. Correct its name.")
    try:
        with Image.open(path) as image:
            pages, mode = getattr(image, "n_frames", 1), image.mode
            plain = mode in ("1", "L", "F") or mode.startswith("I")
            pixels = np.asarray(image if plain else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read: {error}. Save it again as a PNG.") from None
    if pages > 1:
        raise InputError(f"{path} has {pages} pages. Save each pattern in a file of its own.")
    if pixels.ndim == 3 and (pixels != pixels[..., :1]).any():
        raise InputError(f"{path} is in colour, and the panel shows grey. Save it in grey.")
    pixels = pixels[..., 0] if pixels.ndim == 3 else pixels
    return pixels.astype(np.uint16) if mode.startswith("I") else pixels


def _open_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}. Write it with numpy.save.") from None
    if array.ndim != 3 or not array.size:
        raise InputError(f"The patterns have the shape {array.shape}. Give (pattern, y, x).")
    return array
