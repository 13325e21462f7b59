"""The frames around a wanted one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import cv2
import numpy as np

from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield.film import Film
from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.mosaic import demosaiced

MARGIN = 16
_LOBES = 4
_FEWEST_FRAMES, _MOST_FRAMES = 16, 81
HALF_BAND = (np.sinc(np.arange(-7, 8) / 2) * np.sinc(np.arange(-7, 8) / 8)).astype(np.float32)
HALF_BAND /= HALF_BAND.sum()
"""A four-lobe Lanczos filter that passes the lower half of the frequencies."""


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
    exposure_share: float
    shaken: bool = False
    """Whether the frames were shifted to undo the camera's vibration."""

    @property
    def reference(self) -> int:
        """That frame's number in the film."""
        return self.number + int(self.times[0])

    @property
    def centres(self) -> np.ndarray:
        """Of the codes, as (frame, [column, row])."""
        rows, columns = np.indices(self.codes.shape[1:])
        return np.tensordot(self.codes, np.dstack([columns, rows]), 2)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the frames without their margins."""
        channels, height, width = self.frames[0].shape
        return channels, height - 2 * MARGIN, width - 2 * MARGIN


class Windows:
    """A film's. Each holds whole cycles of codes, so a still scene gives the same one at any phase.

    Those that are in use at the same time share their frames.
    """

    def __init__(self, film: Film) -> None:
        cycle = int(film.codes.any((1, 2)).sum())  # frames through a closed aperture count as lost
        self._film, self._count = film, min(cycle * -(-_FEWEST_FRAMES // cycle), _MOST_FRAMES)
        self._light = film.codes.sum((1, 2)).clip(1e-6)
        self._frames, self._greys = (WeakValueDictionary[int, np.ndarray]() for _ in range(2))

    def around(self, number: int) -> Window:
        film, used = self._film, self._film.nearest(number, self._count)
        loaded = {n: (self._frames.get(n), self._greys.get(n)) for n in sorted(used.tolist())}
        new = [n for n, (frame, grey) in loaded.items() if frame is None or grey is None]
        for n, both in zip(
            new, in_threads(self._load, ((n, film.read(n)) for n in new)), strict=True
        ):
            self._frames[n], self._greys[n] = loaded[n] = both
        frames, greys = ([kept[n] for n in used] for kept in (self._frames, self._greys))
        labels = film.labels[used]
        light, order = self._light[labels], np.argsort(labels, kind="stable")
        codes, whole = film.codes[labels] / light[:, None, None], len(used) == self._count
        timing = used - number, light, codes, order, whole
        return Window(number, frames, greys, *timing, film.exposure_share)

    def _load(self, read: tuple[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        film, frame = self._film, np.asarray(read[1], np.float32)
        planes = demosaiced(frame[..., 0], film.bayer) if film.bayer else np.moveaxis(frame, 2, 0)
        return _prepared(planes, self._light[film.labels[read[0]]], self._light.max())


def halved_window(window: Window, box: tuple[slice, ...]) -> Window:
    """These rows and columns at half the size, rounded up, with half the parallax and motion."""
    frames = (frame[:, MARGIN:-MARGIN, MARGIN:-MARGIN] for frame in window.frames)
    return _with_frames(window, (halved(frame[:, box[0], box[1]]) for frame in frames))


def shifted_window(window: Window, shifts: np.ndarray) -> Window:
    """Each px is taken from `shifts` (frame, [right, down]) px away, by a Lanczos filter."""

    def shifted(frame: np.ndarray, shift: np.ndarray) -> np.ndarray:
        reach = _LOBES + int(abs(shift).max())
        offsets = np.arange(-reach, reach + 1) - shift[:, None]
        taps = np.sinc(offsets) * np.sinc(offsets / _LOBES) * (abs(offsets) < _LOBES)
        planes = [cv2.sepFilter2D(each, -1, *(taps / taps.sum(1)[:, None])) for each in frame]
        return np.array(planes)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    return _with_frames(replace(window, shaken=True), map(shifted, window.frames, shifts))


def _with_frames(window: Window, frames: Iterable[np.ndarray]) -> Window:
    both = [_prepared(*each, window.light.max()) for each in zip(frames, window.light, strict=True)]
    return replace(window, frames=[each[0] for each in both], greys=[each[1] for each in both])


def halved(planes: np.ndarray) -> np.ndarray:
    """Every other pixel of float32 (plane, y, x), without the frequencies that would alias."""
    smooth = (cv2.sepFilter2D(plane, -1, HALF_BAND, HALF_BAND) for plane in planes)
    return np.array([plane[::2, ::2] for plane in smooth])


def _prepared(planes: np.ndarray, light: float, most_light: float) -> tuple[np.ndarray, np.ndarray]:
    """One of a window's frames and its grey.

    That clips where the brightest code does, or highlights would seem to change with the codes.
    """
    channels, height, width = planes.shape
    frame = np.empty((channels, height + 2 * MARGIN, width + 2 * MARGIN), np.float32)
    frame[:, MARGIN:-MARGIN, MARGIN:-MARGIN] = planes
    grey = buffer("grey", height, width)
    _pad_and_add(frame, np.float32(light / most_light), grey)
    taps = np.array([1, 4, 4, 1], np.float32) / 10
    smooth = cv2.sepFilter2D(grey, -1, taps / (channels * light), taps, anchor=(1, 1))
    return frame, smooth[::2, ::2].copy()


@kernel
def _pad_and_add(frame: np.ndarray, most: float, grey: np.ndarray) -> None:
    """Fills the margins of a frame, and `grey` with the sum of its channels, each up to `most`."""
    height, width = grey.shape
    for c, plane in enumerate(frame):
        for y in range(height):
            line, sums = plane[MARGIN + y], grey[y]
            line[:MARGIN], line[MARGIN + width :] = line[MARGIN], line[MARGIN + width - 1]
            for x in range(width):
                sums[x] = min(line[MARGIN + x], most) + (sums[x] if c else np.float32(0))
        for y in range(MARGIN):
            for x in range(plane.shape[1]):
                plane[y, x] = plane[MARGIN, x]
                plane[MARGIN + height + y, x] = plane[MARGIN + height - 1, x]
