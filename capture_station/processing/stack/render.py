"""The one way to compute pictures: a region at a scale, tile by tile, here or on a cluster."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from capture_station.errors import DamageError
from capture_station.processing.cost import MOST_STACK_CORES
from capture_station.processing.parallel import on_cluster
from capture_station.processing.stack.details import FIT, Details, stored_burst
from station_reconstruction.common import Progress, Region, silent
from station_reconstruction.cores import in_threads
from station_reconstruction.npz import read_npz
from station_reconstruction.stack.burst import Stack
from station_reconstruction.stack.methods import METHODS, StackMethod

Draw = Callable[[Region, int], Sequence[np.ndarray]]
"""Gives the (y, x, ...) pictures of a region at a shrink. For a cluster it must pickle."""

LARGEST_TILE = 1024
TILE_STEP = 64
TILE_PIXELS = 2**24
"""In one tile of all the pictures that are read or made together."""


def render(
    draw: Draw,
    region: Region,
    shrink: int,
    pictures_in_hand: int,
    *,
    scheduler: str | None = None,
    shared: Sequence[Path] = (),
    stage: str = "Rendering",
    progress: Progress = silent,
) -> list[np.ndarray]:
    """What `draw(region, shrink)` would give, with memory for only a few tiles of work."""
    side = min(math.isqrt(TILE_PIXELS // pictures_in_hand), LARGEST_TILE)
    tiles = _tiles(region, max(side, TILE_STEP) * shrink, TILE_STEP * shrink)
    work, whole = partial(_draw_tile, draw, shrink), region.shrunk(shrink)
    if scheduler:
        drawn = on_cluster(work, tiles, scheduler, shared)
    else:
        drawn = in_threads(work, tiles, min(len(tiles), MOST_STACK_CORES))
    pictures: list[np.ndarray] = []
    for done, (tile, parts) in enumerate(zip(tiles, drawn, strict=True), 1):
        pictures = pictures or [
            np.empty((whole.height, whole.width, *part.shape[2:]), part.dtype) for part in parts
        ]
        place = tile._replace(x=tile.x - region.x, y=tile.y - region.y).shrunk(shrink)
        for picture, part in zip(pictures, parts, strict=True):
            picture[place.slices] = part
        progress(stage, done, len(tiles))
    return pictures


def _draw_tile(draw: Draw, shrink: int, tile: Region) -> Sequence[np.ndarray]:
    return draw(tile, shrink)


def _tiles(region: Region, most: int, step: int) -> list[Region]:
    def spans(start: int, length: int) -> list[tuple[int, int]]:
        even = length / math.ceil(length / most)
        size = math.ceil(even / step) * step
        return [(start + at, min(size, length - at)) for at in range(0, length, size)]

    columns, rows = spans(region.x, region.width), spans(region.y, region.height)
    return [Region(x, y, width, height) for y, height in rows for x, width in columns]


class FittedStack:
    """A method's `Stack`, restored from a result's folder on first use, on any machine."""

    def __init__(
        self, folder: Path, method: str | StackMethod, details: Details, stack: Stack | None = None
    ) -> None:
        self.folder, self._method, self._details = folder.resolve(), method, details
        self._stack, self._lock = stack, threading.Lock()

    def get(self) -> Stack:
        with self._lock:
            if self._stack is None:
                burst = stored_burst(self.folder, self._details)
                try:
                    self._stack = METHODS.load(self._method).restore(burst, self._arrays())
                except KeyError as error:
                    raise DamageError(
                        f"{self.folder / FIT} lacks {error}. Reconstruct again."
                    ) from error
            return self._stack

    def _arrays(self) -> dict[str, np.ndarray]:
        path = self.folder / FIT
        if not path.is_file() or (arrays := read_npz(path)) is None:
            raise DamageError(f"{path} is missing or damaged. Reconstruct again.")
        return arrays

    def __reduce__(self) -> tuple[Callable[..., "FittedStack"], tuple[object, ...]]:
        written = (self.folder / FIT).stat().st_mtime_ns
        method = METHODS.objects.get(METHODS.name_of(self._method), self._method)
        return _on_worker, (self.folder, method, self._details.model_dump_json(), written)


@cached(LRUCache(2), key=lambda folder, method, details, written: (folder, details, written))
def _on_worker(folder: Path, method: str | StackMethod, details: str, written: int) -> FittedStack:
    """A worker restores once for all its tiles, and again if the result was made anew."""
    return FittedStack(folder, method, Details.model_validate_json(details))
