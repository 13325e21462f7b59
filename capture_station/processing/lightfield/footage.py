"""A take, a plain source or arrays, as the films that the methods are given."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capture_station.errors import InputError
from capture_station.images.bayer import demosaic
from capture_station.images.header import MIN_SIDE
from capture_station.processing.lightfield.coded_frames import (
    CodedFrames,
    frames_of_arrays,
    frames_of_files,
    frames_of_take,
)
from capture_station.processing.lightfield.findings import Findings, examine
from capture_station.processing.lightfield.frame_options import FrameOptions
from capture_station.processing.result import LeftOut
from capture_station.storage.result import digest
from capture_station.storage.take import Take, is_take
from station_reconstruction.common import Region
from station_reconstruction.lightfield.brightness import with_leakage
from station_reconstruction.lightfield.film import Film, LightField, normalised

if TYPE_CHECKING:
    from capture_station.storage.calibration import DisparityScale

MOST_VALUES = 1_000_000_000
"""In the views of one frame: 4 GB, or 5x5 colour views of 13 megapixels."""
_MOST_HELD_BYTES = 200_000_000
_NO_OPTIONS = FrameOptions()


@dataclass(frozen=True)
class FilmSegment:
    """Unbroken filming. Frame n of `film` is frame `first` + n of the take."""

    first: int
    film: Film
    fingerprint: str
    """Changes when the frames, their labels, their codes or the options do."""
    mosaic: Film | None = None
    """The same film before demosaicing, for methods that read the mosaic."""
    gains: np.ndarray | None = None
    """(channel,): from the methods' scale to the result's, with the white balance."""
    vignetting: Callable[[], np.ndarray] | None = None
    """Gives what to divide the views by, as (row, column, y, x, 1)."""

    @property
    def stop(self) -> int:
        return self.first + len(self.film.labels)

    @property
    def scale(self) -> float:
        """About what `finish` multiplies the views by."""
        return 1.0 if self.gains is None else float(self.gains.mean())

    def finish(self, made: LightField, region: Region | None = None) -> LightField:
        """What a method made of that region, or of the whole frames, as it is to be stored."""
        views = made.views if self.gains is None else made.views * self.gains
        if self.vignetting:
            rows, columns = region.slices if region else np.s_[:, :]
            views = views / self.vignetting()[:, :, rows, columns]
        return replace(made, views=views)


@dataclass(frozen=True)
class Footage:
    segments: list[FilmSegment]
    rate_hz: float
    simulated: bool
    calibrated: bool
    findings: Findings
    remarks: tuple[str, ...] = ()
    """What the user should hear before the work starts, and find in the report."""
    left_out: list[LeftOut] = field(default_factory=list)
    metric: "DisparityScale | None" = None
    """From disparity to distance, if the rig's calibration has it."""

    @property
    def grid(self) -> tuple[int, int]:
        _, rows, columns = self.segments[0].film.codes.shape
        return rows, columns

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.segments[0].film.shape


def open_footage(
    source: Path | Take,
    options: FrameOptions = _NO_OPTIONS,
    findings: Findings | None = None,
    wanted: slice | None = None,
) -> Footage:
    """Without `findings`, it examines the first frames and those around the `wanted` ones."""
    if isinstance(source, Path) and is_take(source):
        source = Take(source)
    frames = (
        frames_of_take(source, options)
        if isinstance(source, Take)
        else frames_of_files(source, options)
    )
    return _footage(frames, options, findings, wanted)


def footage_from_arrays(
    frames: np.ndarray,
    codes: np.ndarray,
    labels: Sequence[int] | np.ndarray | None = None,
    options: FrameOptions = _NO_OPTIONS,
) -> Footage:
    """Frames (frame, y, x[, RGB]) and codes (code, row, column) or (code, cell) from 0 to 1.

    Without `labels`, the frames show the codes in turn. A label of -1 marks a lost frame.
    """
    return _footage(frames_of_arrays(frames, codes, labels, options), options, None, None)


def _footage(
    frames: CodedFrames, options: FrameOptions, findings: Findings | None, wanted: slice | None
) -> Footage:
    _check_size(frames)
    if findings is None:
        held = _HeldFrames(frames.read)
        findings = examine(replace(frames, read=held.keep), options, wanted or slice(None))
        frames = replace(frames, read=held.take)
    codes, labels = frames.codes, frames.labels.copy()
    if cells := findings.cells:
        codes = with_leakage(
            codes * cells.transmission.reshape(codes.shape[1:]), cells.leakage or 0
        )
    closed = np.asarray(~frames.codes.any((1, 2)))
    codes = normalised(codes * ~closed[:, None, None])
    labels[closed[labels]] = labels[findings.misfits] = -1
    gains = np.divide(findings.gains or [1], frames.scale).astype(np.float32)
    leaky = cells is not None and cells.leakage is None
    segments = []
    for run in frames.runs:
        own = labels[run.span.start : run.span.stop]
        read = partial(_shifted, frames.read, run.span.start)
        film = Film(read, own, codes, frames.shape, run.exposure_share, run.bayer, leaky)
        segment = FilmSegment(
            run.span.start,
            replace(film, read=partial(_demosaiced, film), bayer=None) if run.bayer else film,
            digest(run.identity, astuple(options)),
            film if run.bayer else None,
            gains if (gains != 1).any() else None,
            run.vignetting and cache(run.vignetting),
        )
        segments.append(segment)
    reason = "it does not fit its code and its neighbours, as when a lamp is off"
    left_out = [LeftOut(file=frames.name(number), reason=reason) for number in findings.misfits]
    about = frames.rate_hz, frames.simulated, frames.calibrated
    return Footage(
        segments, *about, findings, (*frames.remarks, *findings.remarks), left_out, frames.metric
    )


class _HeldFrames:
    """Keeps the first frames that were examined until a method reads them, to decode them once."""

    def __init__(self, read: Callable[[int], np.ndarray]) -> None:
        self._read, self._frames = read, dict[int, np.ndarray]()

    def keep(self, number: int) -> np.ndarray:
        frame = self.take(number)
        if len(self._frames) * frame.nbytes < _MOST_HELD_BYTES:
            self._frames[number] = frame
        return frame

    def take(self, number: int) -> np.ndarray:
        frame = self._frames.pop(number, None)
        return self._read(number) if frame is None else frame


def _check_size(frames: CodedFrames) -> None:
    (_, rows, columns), (height, width, channels) = frames.codes.shape, frames.shape
    if min(height, width) < MIN_SIDE:
        raise InputError(
            f"{frames.source} has frames of only {width}x{height} pixels. "
            f"Film a region of at least {MIN_SIDE} a side."
        )
    if rows * columns * height * width * channels > MOST_VALUES:
        raise InputError(
            f"{rows}x{columns} views of {width}x{height} pixels are beyond the limit of "
            f"{MOST_VALUES:,} values for one frame. Crop or shrink the frames."
        )


def _shifted(read: Callable[[int], np.ndarray], first: int, number: int) -> np.ndarray:
    return read(first + int(number))


def _demosaiced(mosaic: Film, number: int) -> np.ndarray:
    return demosaic(mosaic.read(number)[..., 0], str(mosaic.bayer))
