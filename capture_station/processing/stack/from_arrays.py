"""Arrays as a stack's source."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.exif import Exif
from capture_station.images.header import Header, common_header, within_limits
from capture_station.images.read import DecodedPicture, as_picture
from capture_station.processing.stack.details import ShotDetails
from capture_station.processing.stack.shots import (
    UNKNOWN_F_NUMBER,
    Guess,
    Source,
    details_of,
    ordered,
    spread_evenly,
)
from capture_station.storage.folders import MAX_FOCUS_STEPS, check_count
from capture_station.storage.result import digest


def source_from_arrays(
    photos: np.ndarray | Sequence[np.ndarray],
    settings: Sequence[Any] | np.ndarray | None = None,
    focus_steps: int | None = None,
    transfer: str | None = None,
    gains: Sequence[float] | np.ndarray | None = None,
) -> Source:
    """`photos` is (shot, y, x[, channel]): grey or RGB, with or without alpha.

    Values mean what they would in a TIFF. Each of the `settings` is a focus step, or (focus step,
    f-number); without them, the photos are evenly spaced. `gains` are a bracket's brightnesses.
    """
    pictures = {f"photos[{n}]": np.atleast_3d(photo) for n, photo in enumerate(photos)}
    check_count(len(pictures), "`photos` holds")
    headers = {name: _header(name, p).assuming(transfer) for name, p in pictures.items()}
    header = common_header(list(headers), list(headers.values()))
    count = len(pictures)
    table = _numbers("settings", np.arange(count) if settings is None else settings, count, 2)
    light = _numbers("gains", np.ones(count) if gains is None else gains, count, 1)[:, 0]
    f_numbers = table[:, 1] if table.shape[1] == 2 else np.full(count, UNKNOWN_F_NUMBER)
    last = (focus_steps or MAX_FOCUS_STEPS) - 1
    if settings is not None and (table[:, 0].min() < 0 or table[:, 0].max() > last):
        raise InputError(f"A focus in `settings` is out of range. Give steps from 0 to {last}.")
    if f_numbers.min() < 0.5 or light.min() <= 0:
        raise InputError("An f-number is below 0.5, or a gain is not above 0. Correct it.")
    shots = [
        ShotDetails(file=name, focus=focus, f_number=f_number, gain=gain)
        for name, focus, f_number, gain in zip(pictures, table[:, 0], f_numbers, light, strict=True)
    ]
    steps = focus_steps or int(np.ceil(table[:, 0].max())) + 1
    if settings is None:
        steps = spread_evenly(shots, focus_steps)
    shots = ordered("`photos`", shots)
    if len({(shot.setting, shot.gain) for shot in shots}) < count:
        raise InputError("Two photos have the same setting and gain. Leave one of them out.")
    details = details_of(shots, steps, header, Exif())
    if table.shape[1] == 1:
        details.f_numbers = []

    def read(shot: ShotDetails) -> DecodedPicture:
        own = headers[shot.file]
        dtype = {8: np.uint8, 16: np.uint16, 32: np.float32}[own.bits]
        return as_picture(np.asarray(pictures[shot.file], dtype), own, shot.file)

    def identity() -> str:
        contents = [zlib.crc32(np.ascontiguousarray(p).data) for p in pictures.values()]
        return digest(contents, header.shape, table.tolist(), light.tolist(), steps, transfer)

    guess = Guess("the given order", focus_steps) if settings is None else None
    return Source(None, header, details, read, identity, guess=guess)


def _header(name: str, pixels: np.ndarray) -> Header:
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or pixels.dtype.kind not in "uif":
        raise InputError(
            f"{name} is {pixels.dtype} of shape {pixels.shape}. Give numbers as (y, x) or "
            "(y, x, channel)."
        )
    height, width, samples = pixels.shape
    bits = {"uint8": 8, "uint16": 16}.get(pixels.dtype.name, 32)
    return within_limits(Header("array", height, width, 1 if samples < 3 else 3, bits), name)


def _numbers(name: str, values: Any, count: int, most_columns: int) -> np.ndarray:
    """(shot, column)"""
    problem = InputError(f"`{name}` does not fit the photos. Give finite numbers for all {count}.")
    try:
        table = np.array(values, float).reshape(len(values), -1)
    except (TypeError, ValueError):
        raise problem from None
    if len(table) != count or not 1 <= table.shape[1] <= most_columns:
        raise problem
    if not np.isfinite(table).all():
        raise problem
    return table
