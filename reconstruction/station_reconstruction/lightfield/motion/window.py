"""The frames around a wanted one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from station_reconstruction.lightfield.film import Film

MARGIN = 16
_FEWEST_FRAMES, _MOST_FRAMES = 16, 81


@dataclass(frozen=True)
class Window:
    """Frames in order of distance from the wanted one. The first is the reference."""

    number: int
    frames: list[np.ndarray]
    """float32 (channel, y, x), as recorded, with the outermost px repeated `MARGIN` times."""
    greys: list[np.ndarray]
    """float32 (y, x): the brightness of each block of 2x2 px, over `light`."""
    times: np.ndarray
    """In frames after the wanted one. None is 0 if that frame was lost."""
    light: np.ndarray
    """How much light each frame's code passes."""
    codes: np.ndarray
    """float32 (frame, row, column), each summing to 1."""
    code_order: np.ndarray
    """The frames sorted by code. In this order all whole cycles have the same codes."""
    whole: bool
    """Whether the film was long enough for whole cycles."""

    @property
    def reference(self) -> int:
        """That frame's number in the film."""
        return self.number + int(self.times[0])

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the frames without their margins."""
        channels, height, width = self.frames[0].shape
        return channels, height - 2 * MARGIN, width - 2 * MARGIN


def windows(film: Film, wanted: Iterable[int]) -> Iterator[Window]:
    """Each holds whole cycles of codes, so that a still scene gives the same one at any phase."""
    cycle = len(film.codes)
    count = min(cycle * -(-_FEWEST_FRAMES // cycle), _MOST_FRAMES)
    light = film.codes.sum((1, 2)).clip(1e-6)
    codes = film.codes / light[:, None, None]

    @lru_cache(count + 2)
    def load(number: int) -> tuple[np.ndarray, np.ndarray]:
        frame = np.ascontiguousarray(film.read(number), np.float32)
        planes = np.pad(np.moveaxis(frame, 2, 0), [(0, 0), *[(MARGIN, MARGIN)] * 2], "edge")
        return np.ascontiguousarray(planes), _grey(frame, light[film.labels[number]], light.max())

    for number in wanted:
        used = film.nearest(number, count)
        loaded = {n: load(n) for n in sorted(used.tolist())}
        frames, greys = ([loaded[n][part] for n in used] for part in (0, 1))
        labels = film.labels[used]
        order = np.argsort(labels, kind="stable")
        times, whole = used - number, len(used) == count
        yield Window(number, frames, greys, times, light[labels], codes[labels], order, whole)


def _grey(frame: np.ndarray, light: float, most_light: float) -> np.ndarray:
    """Clipped where the brightest code clips, or highlights would seem to change with the codes."""
    clipped = np.minimum(frame, np.float32(light / most_light))
    grey = cv2.transform(clipped, np.full((1, frame.shape[2]), 1 / (frame.shape[2] * light)))
    taps = np.array([1, 4, 4, 1], np.float32) / 10
    return cv2.sepFilter2D(grey, -1, taps, taps, anchor=(1, 1))[::2, ::2]
