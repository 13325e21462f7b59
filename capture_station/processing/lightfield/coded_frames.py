"""Coded frames as their source describes them: a take, plain files or arrays."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from math import isqrt
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from capture_station.errors import InputError
from capture_station.images.number_range import brightest, number_range
from capture_station.images.pixels import as_float, counts_to_light
from capture_station.processing.lightfield.frame_options import FrameOptions
from capture_station.storage.result import digest
from capture_station.storage.take import Take
from station_reconstruction.lightfield.film import USUAL_EXPOSURE_SHARE

if TYPE_CHECKING:
    from capture_station.storage.calibration import DisparityScale

ASSUMED_RATE_HZ = 25.0


class FrameRun(NamedTuple):
    """Frames that were filmed without a break."""

    span: range
    identity: str
    exposure_share: float
    bayer: str | None
    vignetting: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class CodedFrames:
    source: str
    read: Callable[[int], np.ndarray]
    """float32 (y, x, channel): linear light with white near 1. A mosaic stays a mosaic."""
    labels: np.ndarray
    """int (frame,): the row of `codes`, or -1 for a frame that must not be read."""
    codes: np.ndarray
    """(code, row, column), from 0 to about 1."""
    shape: tuple[int, int, int]
    """Once demosaiced."""
    runs: list[FrameRun]
    table: str | None = None
    """What gave the labels. None if they were proven while filming."""
    name: Callable[[int], str] = "frame {}".format
    scale: float = 1
    """What `read` has multiplied the source's light by."""
    rate_hz: float = ASSUMED_RATE_HZ
    simulated: bool = False
    calibrated: bool = False
    white_card: Sequence[float] | None = None
    """The RGB of the rig's."""
    metric: "DisparityScale | None" = None
    remarks: list[str] = field(default_factory=list)


def frames_of_take(take: Take, options: FrameOptions) -> CodedFrames:
    _check_take(take, options)
    codes, vignetting, rig = take.codes.astype(np.float32), None, None
    if take.calibration_file:
        from capture_station.processing.calibration.apply import film_codes, view_vignetting
        from capture_station.storage.calibration import load

        if rig := load(take.calibration_file).rig:
            codes, vignetting = film_codes(rig, take.codes), partial(view_vignetting, rig)
    runs, segments, shapes = [], [], set()
    for segment, span in take.segments:
        if not (saved := [take.frames[number] for number in span if number in take.frames]):
            continue
        height, width, *colours = saved[0].shape
        shapes.add((height, width, 3 if colours or segment.bayer else 1))
        labels = take.labels[span.start : span.stop].tolist()
        identity = digest([frame.crc32 for frame in saved], labels, codes.round(5).tolist())
        share = _given(options.exposure_share, min(segment.exposure_s * segment.rate_hz, 1))
        own_vignetting = vignetting and partial(vignetting, segment.region)
        runs.append(FrameRun(span, identity, share, segment.bayer, own_vignetting))
        segments.append(segment)
    if len(shapes) > 1:
        raise InputError(f"The segments of {take.path} differ in frame size. Film it again.")

    def read(number: int) -> np.ndarray:
        segment = segments[bisect_right(segments, number, key=lambda each: each.first) - 1]
        return np.atleast_3d(counts_to_light(take.read_frame(number), segment.black, segment.white))

    remarks = []
    if not take.complete:
        remarks.append(f"The take is partial: {take.saved} of {take.manifest.planned} frames.")
    if take.unusable:
        remarks.append(
            f"Frames that are lost or whose code is unproven, and not used: {take.unusable}."
        )
    return CodedFrames(
        str(take.path),
        read,
        take.labels,
        codes,
        shapes.pop(),
        runs,
        rate_hz=segments[0].rate_hz,
        simulated=take.manifest.simulated,
        calibrated=rig is not None,
        white_card=rig.white_card if rig else None,
        metric=rig.metric if rig else None,
        remarks=remarks,
    )


def frames_of_files(source: Path, options: FrameOptions) -> CodedFrames:
    from capture_station.processing.frame_series import open_frames

    series = open_frames(source, options.transfer, options.black, options.white)
    return CodedFrames(
        str(source),
        series.read,
        series.labels,
        series.codes,
        _demosaiced_shape(series.shape, options),
        [_only_run(len(series.labels), series.identity(), options)],
        series.table,
        series.names.__getitem__,
        series.scale,
        series.rate_hz or ASSUMED_RATE_HZ,
        series.simulated,
        remarks=list(series.notes),
    )


def frames_of_arrays(
    frames: np.ndarray,
    codes: np.ndarray,
    labels: Sequence[int] | np.ndarray | None,
    options: FrameOptions,
) -> CodedFrames:
    pixels, codes = np.asarray(frames), _as_grids(np.asarray(codes, np.float32))
    pixels = pixels[..., None] if pixels.ndim == 3 else pixels
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3) or not pixels.size:
        raise InputError(
            f"The frames have the shape {np.shape(frames)}. Give (frame, y, x) or (frame, y, x, 3)."
        )
    if pixels.dtype.kind not in "uif" or not np.isfinite(pixels).all():
        raise InputError("The frames hold values that are no finite numbers. Replace those.")
    if options.transfer not in (None, "linear"):
        raise InputError("Arrays are taken as linear light. Undo their curve first.")
    shown = np.arange(len(pixels)) % len(codes) if labels is None else np.asarray(labels)
    if shown.shape != (len(pixels),) or not np.isin(shown, np.arange(-1, len(codes))).all():
        raise InputError(
            f"Give one label for each of the {len(pixels)} frames: its code from 0 to "
            f"{len(codes) - 1}, or -1 if it is lost."
        )
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32, copy=False)
    peak, bright = np.max([brightest(each, None) for each in pixels[:: len(pixels) // 8 + 1]], 0)
    found = number_range(float(peak), float(bright), 8 * pixels.itemsize)
    full = 1 / float(as_float(np.ones(1, pixels.dtype))[0])
    black, white = options.black or 0, _given(options.white, full / found.gain)
    if black >= white:
        raise InputError(f"Black is {black:g}, which is not below white at {white:g}.")
    identity = digest(sha256(pixels.tobytes()).hexdigest(), shown.tolist(), codes.tolist())
    return CodedFrames(
        "The array",
        lambda number: counts_to_light(pixels[number], black, white),
        shown.astype(int),
        codes,
        _demosaiced_shape(pixels.shape[1:], options),
        [_only_run(len(pixels), identity, options)],
        "the labels",
        scale=found.scale if options.black is None and options.white is None else 1,
    )


def _check_take(take: Take, options: FrameOptions) -> None:
    if take.manifest.kind != "lightfield":
        advice = (
            "export frames" if take.manifest.kind in ("video", "patterns") else "reconstruct stack"
        )
        raise InputError(
            f"{take.path} is a {take.manifest.kind} take, not coded video. Try `station {advice}`."
        )
    if not (take.labels >= 0).any():
        raise InputError(
            f"{take.path} has no frame whose code is proven, so nothing can be reconstructed. "
            "`station inspect` says what stopped it."
        )
    for name in ("bayer", "black", "white", "transfer"):
        if getattr(options, name) is not None:
            raise InputError(
                f"{take.path} is a take, which records its sensor's pattern, levels and curve. "
                f"Leave out --{name}."
            )


def _as_grids(codes: np.ndarray) -> np.ndarray:
    if codes.ndim == 2 and (side := isqrt(codes.shape[1])) ** 2 == codes.shape[1]:
        codes = codes.reshape(len(codes), side, side)
    if codes.ndim != 3 or not codes.size or not ((codes >= 0) & (codes <= 1)).all():
        raise InputError(
            "Give the codes as (code, row, column), or as (code, cell) of a square grid, with "
            "values from 0 for closed to 1 for open."
        )
    return codes


def _demosaiced_shape(shape: Sequence[int], options: FrameOptions) -> tuple[int, int, int]:
    height, width, channels = shape
    if options.bayer and channels != 1:
        raise InputError(
            "The frames are in colour already, so they are no mosaic. Leave out --bayer."
        )
    return height, width, 3 if options.bayer else channels


def _only_run(count: int, identity: str, options: FrameOptions) -> FrameRun:
    share = _given(options.exposure_share, USUAL_EXPOSURE_SHARE)
    return FrameRun(range(count), identity, share, options.bayer)


def _given(option: float | None, otherwise: float) -> float:
    return otherwise if option is None else option
