"""A source's shots decoded once, and the small copies that they are compared by."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import cv2
import numpy as np

from capture_station.images.number_range import NumberRange, brightest, number_range
from capture_station.images.pixels import as_float, linear_light
from capture_station.images.read import DecodedPicture
from capture_station.processing.stack.details import ShotDetails
from capture_station.processing.stack.shots import Source
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress, to_srgb
from station_reconstruction.cores import in_threads
from station_reconstruction.holes import filled
from station_reconstruction.stack.prepare.likeness import thumbnail
from station_reconstruction.stack.prepare.padding import border_depths, inside_borders

PIXELS_IN_HAND = 50_000_000
"""Whole photos being decoded or warped at once add up to this, whatever the number of cores."""
DECODED_BYTES, SMALL_BYTES = 500_000_000, 300_000_000
"""What may stay in memory."""
_SMALL_SIDE, _WORKING_SIDES = 960, (480, 800)
"""The longest side of the copies: for photos up to `_SMALL_SIDE`, and for larger ones."""
_COLOUR_SIDE = 400

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class SmallCopy(NamedTuple):
    """float32, and linear light unless said otherwise."""

    grey: np.ndarray
    """(y, x), in whole blocks of `Copies.shrink` pixels."""
    colour: np.ndarray
    """(y, x, channel), smaller again by `Copies.colour_shrink`."""
    shown: np.ndarray
    """(y, x) on the sRGB curve: twice as large as `grey` if the photos are small."""
    valid: np.ndarray | None
    """uint8 like `grey`, 255 where valid."""


class Copies:
    """`keep` holds on to the decoded shots, in `scratch` if they are many and slow to decode."""

    def __init__(
        self, source: Source, keep: bool, scratch: Path | None, progress: Progress
    ) -> None:
        self._source, header = source, source.header
        longest = max(header.height, header.width)
        self._small_photos = longest <= _SMALL_SIDE
        side = _WORKING_SIDES[not self._small_photos]
        self.shrink = 1 << ((longest - 1) // side).bit_length()
        while self.shrink > 1 and min(header.height, header.width) < 8 * self.shrink:
            self.shrink //= 2
        self.colour_shrink = 1 if longest // self.shrink <= _COLOUR_SIDE else 2
        costly = keep and (header.format == "raw" or source.corrections)
        self._decoded = _Shelf(DECODED_BYTES * keep, costly, scratch)
        self._small = _Shelf(SMALL_BYTES, True, scratch)
        self._brightest: dict[str, tuple[float, float]] = {}
        self.thumbnails: dict[str, np.ndarray] = {}
        self.range = NumberRange()
        shots = source.details.shots
        self._of_any_range = header.bits > 8 and header.format != "raw" and not source.corrections
        self._borders: dict[str, np.ndarray] = {}
        self._padded: set[str] = set()
        for_each_shot(source, self._take_in, shots, "Reading", progress)
        # A border that is the same in every shot is a frame, which alignment deals with.
        if not source.verified and np.ptp(list(self._borders.values()), axis=0).max() > 2:
            padded = [shot for shot in shots if self._borders[shot.name].any()]
            self._padded = {shot.name for shot in padded}
            for_each_shot(source, self._take_in, padded, "Reading", progress)
        if self._of_any_range:
            self.measure_range(shots)
            list(in_threads(lambda shot: self._finish(shot, *self._small.get(shot.name)), shots))

    def measure_range(self, shots: Sequence[ShotDetails]) -> None:
        if self._of_any_range:
            peaks, brights = np.array([self._brightest[shot.name] for shot in shots]).T
            self.range = number_range(peaks.max(), np.median(brights), self._source.header.bits)

    def decoded(self, shot: ShotDetails) -> DecodedPicture:
        picture = self._decoded.get(shot.name) or self._source.decode(shot)
        if shot.name not in self._padded:
            return picture
        inside = inside_borders(self._borders[shot.name], picture.native.shape)
        return replace(picture, valid=inside if picture.valid is None else inside & picture.valid)

    def small(self, shot: ShotDetails) -> SmallCopy:
        return self._small.get(shot.name)

    def forget_decoded(self) -> None:
        self._decoded.close()

    def close(self) -> None:
        self._decoded.close()
        self._small.close()

    def _take_in(self, shot: ShotDetails) -> None:
        picture = self.decoded(shot)
        if shot.name not in self._borders:
            self._decoded.put(shot.name, picture, picture.native.nbytes)
            opaque = picture.valid is None
            self._borders[shot.name] = border_depths(picture.native) * opaque
        whole = tuple(slice(side // self.shrink * self.shrink) for side in picture.native.shape[:2])
        pixels, valid = picture.native[whole], None
        if picture.valid is not None:
            valid = block_means(picture.valid[whole] * np.float32(1), self.shrink)
            valid = cv2.compare(valid, 0.999, cv2.CMP_GT)
        # The last halving is done on light, since a mean of sRGB values darkens sharp detail.
        for _ in range(self.shrink.bit_length() - 2):
            pixels = block_means(pixels, 2)
        if self._of_any_range:
            self._brightest[shot.name] = brightest(picture.native, picture.valid)
            self._small.put(shot.name, (pixels, valid), pixels.nbytes)
        else:
            self._finish(shot, pixels, valid)

    def _finish(self, shot: ShotDetails, pixels: np.ndarray, valid: np.ndarray | None) -> None:
        if self.range.gain != 1:
            pixels = as_float(pixels) * np.float32(self.range.gain)
        light = linear_light(pixels, self._source.details.transfer)
        light = block_means(light, min(self.shrink, 2))
        if valid is not None:
            light = filled(light, valid)
        grey = _grey(light)
        if self._small_photos:
            shown = _grey(as_float(pixels))
            shown = shown if self._source.details.transfer == "srgb" else to_srgb(shown)
        else:
            shown = to_srgb(grey)
        copy = SmallCopy(grey, block_means(light, self.colour_shrink), shown, valid)
        self._small.put(shot.name, copy, grey.nbytes + copy.colour.nbytes + shown.nbytes)
        self.thumbnails[shot.name] = thumbnail(grey)


def _grey(pixels: np.ndarray) -> np.ndarray:
    channels = pixels.shape[2]
    return cv2.transform(pixels, np.full((1, channels), 1 / channels)).reshape(pixels.shape[:2])


def for_each_shot(
    source: Source,
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    stage: str,
    progress: Progress,
) -> list[Outcome]:
    """`work` on whole photos, in as many threads as memory allows."""
    most = max(PIXELS_IN_HAND // (source.header.width * source.header.height), 1)
    outcomes = []
    for outcome in in_threads(work, jobs, most):
        outcomes.append(outcome)
        progress(stage, len(outcomes), len(jobs))
    return outcomes


class _Shelf:
    """Values in memory up to a budget. Further ones go to a temporary file, or are forgotten."""

    def __init__(self, budget: int, spill: bool, scratch: Path | None) -> None:
        self._room, self._spill, self._scratch = budget, spill, scratch
        self._held: dict[str, tuple[object, int]] = {}
        self._offsets: dict[str, int] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, name: str, value: object, size: int) -> None:
        with self._lock:
            self._room += self._held.pop(name, (None, 0))[1]
            if size <= self._room:
                self._held[name], self._room = (value, size), self._room - size
            elif self._spill:
                self._file = self._file or tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
                self._offsets[name] = self._file.seek(0, 2)
                pickle.dump(value, self._file, protocol=5)

    def get(self, name: str) -> Any:
        with self._lock:
            if name in self._held:
                return self._held[name][0]
            if self._file is None or name not in self._offsets:
                return None
            self._file.seek(self._offsets[name])
            return pickle.load(self._file)

    def close(self) -> None:
        self._held.clear()
        self._offsets.clear()
        if self._file:
            self._file.close()
