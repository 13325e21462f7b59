"""A take or a plain folder, as the films that the methods are given."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capture_station.errors import InputError
from capture_station.images.bayer import demosaic
from capture_station.images.header import MIN_SIDE, read_common_header
from capture_station.images.read import read_picture
from capture_station.storage.folders import read_lightfield_folder
from capture_station.storage.records import Segment
from capture_station.storage.take import Take, is_take
from station_reconstruction.lightfield.film import Film

if TYPE_CHECKING:
    from capture_station.storage.calibration import Rig

ASSUMED_RATE_HZ = 25.0
MOST_VALUES = 1_000_000_000
"""In the views of one frame: 4 GB, or 5x5 colour views of 13 megapixels."""


@dataclass(frozen=True)
class Stretch:
    """Unbroken filming. Frame n of `film` is frame `first` + n of the take."""

    first: int
    film: Film
    fingerprint: str
    """Changes when the frames, their labels or their codes do."""
    vignetting: Callable[[], np.ndarray] | None = None
    """Gives what to divide the views by, as (row, column, y, x, 1)."""

    @property
    def stop(self) -> int:
        return self.first + len(self.film.labels)


@dataclass(frozen=True)
class Footage:
    stretches: list[Stretch]
    rate_hz: float = ASSUMED_RATE_HZ
    simulated: bool = False
    calibrated: bool = False
    remarks: tuple[str, ...] = ()
    """What the user should hear before the work starts."""

    @property
    def grid(self) -> tuple[int, int]:
        _, rows, columns = self.stretches[0].film.codes.shape
        return rows, columns

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.stretches[0].film.shape


def open_footage(source: Path) -> Footage:
    footage = _from_take(Take(source)) if is_take(source) else _from_folder(source)
    if any(stretch.film.shape != footage.shape for stretch in footage.stretches):
        raise InputError(f"The segments of {source} differ in frame size. Film it again.")
    (rows, columns), (height, width, channels) = footage.grid, footage.shape
    if min(height, width) < MIN_SIDE:
        raise InputError(
            f"{source} has frames of only {width}x{height} pixels. "
            f"Film a region of at least {MIN_SIDE} a side."
        )
    if rows * columns * height * width * channels > MOST_VALUES:
        raise InputError(
            f"{rows}x{columns} views of {width}x{height} pixels are beyond the limit of "
            f"{MOST_VALUES:,} values for one frame. Crop or shrink the frames."
        )
    return footage


def take_stretches(take: Take, rig: "Rig | None" = None) -> list[Stretch]:
    """Each segment that saved a frame, seen through the measured codes if a rig is given."""
    if rig:
        from capture_station.processing.calibration.apply import film_codes, view_vignetting

    codes = film_codes(rig, take.codes) if rig else normalised(take.codes)
    stretches = []
    for segment, span in take.segments:
        saved = [take.frames[number] for number in span if number in take.frames]
        if not saved:
            continue
        height, width, *colours = saved[0].shape
        shape = height, width, 3 if colours or segment.bayer else 1
        labels = take.labels[span.start : span.stop]
        film = Film(partial(_read_exposed, take, segment), labels, codes, shape)
        vignetting = partial(view_vignetting, rig, segment.region) if rig else None
        fingerprint = _fingerprint(film, [frame.crc32 for frame in saved])
        stretches.append(Stretch(span.start, film, fingerprint, vignetting))
    return stretches


def normalised(codes: np.ndarray) -> np.ndarray:
    """`Film.codes` for ideal 0/1 codes (code, row, column)."""
    return (codes / codes.sum((1, 2)).mean()).astype(np.float32)


def _from_take(take: Take) -> Footage:
    if take.manifest.kind != "lightfield":
        raise InputError(
            f"{take.path} is a {take.manifest.kind} take, not coded video. "
            "Try `station reconstruct stack`."
        )
    if not (take.labels >= 0).any():
        raise InputError(
            f"{take.path} has no frame whose code is proven, so nothing can be reconstructed. "
            "`station inspect` says what stopped it."
        )
    rig = _rig_of(take)
    remarks = []
    if not take.complete:
        remarks.append(f"The take is partial: {take.saved} of {take.manifest.planned} frames.")
    if unusable := int((take.labels < 0).sum()):
        remarks.append(f"Frames that are lost or whose code is unproven, and not used: {unusable}.")
    rate_hz = take.segments[0][0].rate_hz
    stretches = take_stretches(take, rig)
    return Footage(stretches, rate_hz, take.manifest.simulated, rig is not None, tuple(remarks))


def _rig_of(take: Take) -> "Rig | None":
    if take.calibration_file is None:
        return None
    from capture_station.storage.calibration import load

    return load(take.calibration_file).rig


def _read_exposed(take: Take, segment: Segment, number: int) -> np.ndarray:
    light = np.subtract(take.read_frame(segment.first + number), segment.black, dtype=np.float32)
    light /= segment.white - segment.black
    return demosaic(light, segment.bayer) if segment.bayer else np.atleast_3d(light)


def _from_folder(source: Path) -> Footage:
    folder = read_lightfield_folder(source)
    shape = read_common_header(folder.paths).shape

    def read(number: int) -> np.ndarray:
        return read_picture(folder.paths[number]).as_float()

    film = Film(read, np.asarray(folder.labels), normalised(folder.codes), shape)
    files = (path.stat() for path in folder.paths)
    fingerprint = _fingerprint(film, [(file.st_size, int(file.st_mtime)) for file in files])
    return Footage([Stretch(0, film, fingerprint)], remarks=tuple(folder.assumptions))


def _fingerprint(film: Film, frames: object) -> str:
    described = film.labels.tolist(), film.codes.astype(float).round(5).tolist(), frames
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]
