"""Pictures on disk with smaller copies, so that any part reads quickly at any scale."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from capture_station.errors import DamageError
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region

LEVELS = (1, 4, 16)
_BAND_ROWS = 64


def write_pyramid(stem: Path, pixels: np.ndarray) -> None:
    """Store (y, x, channel) pixels: uint8, uint16, or float32 with white at 1."""
    for level in LEVELS:
        _save(_level_file(stem, level), pixels)
        pixels = _shrunk(pixels, 4)


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    """Block means, in bands that stay in the cache and by halves, which OpenCV does quickest."""

    def of_band(band: np.ndarray) -> np.ndarray:
        if band.dtype == np.uint8:  # A mean of many pixels is finer than 8 bits can hold.
            band = np.multiply(band, 257, dtype=np.uint16)
        return block_means(block_means(band, 2), side // 2)

    rows = max(_BAND_ROWS, side)
    return np.concatenate(
        [of_band(pixels[top : top + rows]) for top in range(0, len(pixels), rows)]
    )


def _save(path: Path, pixels: np.ndarray) -> None:
    # `np.save` reports a full disk without saying that it is full.
    pixels = np.ascontiguousarray(pixels)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(pixels))
        file.write(pixels.data)


def _level_file(stem: Path, level: int) -> Path:
    return stem.with_name(f"{stem.name}_{level}.npy")


class _Level:
    """Mapped only while it is read, so that memory does not fill with pages read long ago."""

    def __init__(self, path: Path) -> None:
        damage = DamageError(f"{path} is missing or damaged. Reconstruct again.")
        try:
            mapped = np.load(path, mmap_mode="r")
        except Exception as error:  # numpy parses the header as Python, which fails in many ways.
            raise damage from error
        whole = mapped.size and mapped.offset + mapped.nbytes == path.stat().st_size
        if not (whole and mapped.ndim == 3 and mapped.dtype.str in ("|u1", "<u2", "<f4")):
            raise damage
        self.shape: tuple[int, int, int] = mapped.shape
        self._path, self._dtype, self._offset = path, mapped.dtype, mapped.offset

    def map(self) -> np.ndarray:
        with self._path.open("rb", buffering=0) as file:
            contents = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(contents, self._dtype, offset=self._offset).reshape(self.shape)


class Pyramid:
    def __init__(self, stem: Path) -> None:
        self._levels = {level: _Level(_level_file(stem, level)) for level in LEVELS}
        self.shape = self._levels[1].shape

    def native(self) -> np.ndarray:
        """The whole picture as it was stored, read-only."""
        return self._levels[1].map()

    def read(self, region: Region, shrink: int = 1, out: np.ndarray | None = None) -> np.ndarray:
        """float32 (y, x, channel), as in `Photos.read`."""
        level = max(level for level in LEVELS if level <= shrink)
        rest = shrink // level
        blocks = Region(*(rest * side for side in region.shrunk(shrink)))
        part = self._levels[level].map()[blocks.slices]
        if rest > 1:
            part = _shrunk(part, rest)
        white = np.iinfo(part.dtype).max if part.dtype.kind == "u" else 1
        return np.divide(part, np.float32(white), out, dtype=np.float32)


class StoredPhotos:
    """The `Photos` whose pyramids have these stems."""

    def __init__(self, stems: Sequence[Path]) -> None:
        self.pyramids = [Pyramid(stem) for stem in stems]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.pyramids), *self.pyramids[0].shape

    def read(
        self, region: Region, shrink: int = 1, shots: Sequence[int] | None = None
    ) -> np.ndarray:
        chosen = self.pyramids if shots is None else [self.pyramids[shot] for shot in shots]
        small = region.shrunk(shrink)
        photos = np.empty((len(chosen), small.height, small.width, self.shape[3]), np.float32)
        for pyramid, photo in zip(chosen, photos, strict=True):
            pyramid.read(region, shrink, photo)
        return photos
