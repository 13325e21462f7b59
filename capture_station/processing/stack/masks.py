"""Where each stored shot really saw the scene, a bit for each block of pixels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from capture_station.errors import DamageError
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region

_FILE = "valid.npy"
_MOST_BLOCKS = 1 << 20


def block_side(height: int, width: int) -> int:
    """1 for small pictures, and a power of two that keeps the masks of large ones small."""
    return 1 << (((height * width - 1) // _MOST_BLOCKS).bit_length() + 1) // 2


def packed(valid: np.ndarray) -> np.ndarray:
    """From uint8 (y, x), 255 where valid. A block is valid only if all its pixels are."""
    for _ in range(block_side(*valid.shape).bit_length() - 1):
        valid = block_means(valid, 2)
    return np.packbits(valid == 255, axis=1)


def write_masks(pictures: Path, masks: Sequence[np.ndarray | None]) -> None:
    """Each is `packed`, or None if all of that shot is valid."""
    if some := [mask for mask in masks if mask is not None]:
        whole = np.full_like(some[0], 255)
        np.save(pictures / _FILE, [whole if mask is None else mask for mask in masks])


def stored_masks(pictures: Path, shape: tuple[int, ...]) -> "StoredMasks | None":
    """`shape` is (shot, y, x)."""
    return StoredMasks(pictures / _FILE, shape) if (pictures / _FILE).exists() else None


class StoredMasks:
    """`Photos` of one channel: 1 where valid."""

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        count, height, width = shape
        self.shape, self._side = (count, height, width, 1), block_side(height, width)
        *_, columns, rows = Region(0, 0, width, height).shrunk(self._side)
        try:
            self._bits = np.load(path).view(np.uint8).reshape(count, rows, -(-columns // 8))
        except (OSError, ValueError, EOFError) as error:
            raise DamageError(f"{path} is damaged. Reconstruct again.") from error

    def read(
        self, region: Region, shrink: int = 1, shots: Sequence[int] | None = None
    ) -> np.ndarray:
        chosen = range(self.shape[0]) if shots is None else shots
        return np.stack([self._read(shot, region, shrink) for shot in chosen])[..., None]

    def _read(self, shot: int, region: Region, shrink: int) -> np.ndarray:
        side, small = self._side, region.shrunk(shrink)
        top, bottom = region.y // side, -(-(region.y + region.height) // side)
        left, right = region.x // side, -(-(region.x + region.width) // side)
        blocks = np.unpackbits(self._bits[shot, top:bottom], axis=1)[:, left:right]
        if blocks.all():
            return np.ones((small.height, small.width), np.float32)
        if shrink >= side:
            return block_means(blocks.astype(np.float32), shrink // side)
        grow = side // shrink
        pixels = cv2.resize(blocks, None, fx=grow, fy=grow, interpolation=cv2.INTER_NEAREST)
        within = small._replace(x=small.x - left * grow, y=small.y - top * grow)
        return pixels[within.slices].astype(np.float32)
