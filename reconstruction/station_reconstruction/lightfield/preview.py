"""A rough light field at once, for focusing and framing.

One linear filter turns a cycle of frames into the slow waves across the aperture. Where the scene
moves, the views fade to the frame itself, which has no parallax but no ghosts either.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import product
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.methods import LightFieldTraits
from station_reconstruction.lightfield.refocus import shifted

TRAITS = LightFieldTraits(ns_per_value=4)
_FRAMES_AT_ONCE = 3
_BAND_ROWS = 2
"""So few stay in the cache."""
_WAVES = 12
_LIVE_WAVES = 5
_NOISE = 2 / 255
_DRIFT_SPREAD = 0.05
_TOLERATED_DRIFT = 0.07
_LIVE_SIDE = 3
"""The live picture adds up this many views each way."""


def survey(film: Film) -> dict[str, Any]:
    return {}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_FRAMES_AT_ONCE) as pool:
        begun: deque[Future[LightField]] = deque()
        for number in wanted:
            used = film.nearest(number, len(film.codes))
            frames = [film.read(n) for n in used]
            begun.append(pool.submit(_light_field, film, number, used, frames))
            if len(begun) == _FRAMES_AT_ONCE:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def _light_field(film: Film, number: int, used: np.ndarray, frames: list[np.ndarray]) -> LightField:
    grid = film.codes.shape[1], film.codes.shape[2]
    mixes = waves(grid)[0][:, :_WAVES]
    views, stillness = _unmix(frames, film.codes[film.labels[used]], used - number, mixes)
    window = 1 + (len(used) - 1) * stillness
    return LightField(number, views.reshape(*grid, *film.shape), {"window": window})


def live_picture(frames: Sequence[np.ndarray], codes: np.ndarray, disparity: float) -> np.ndarray:
    """The newest frame refocused at `disparity` (px per view), as float32 (y, x, channel).

    `frames` are the latest cycle or less, oldest first, each linear float32 (y, x, channel).
    `codes` (frame, row, column) holds the code of each, on any scale.
    """
    grid = codes.shape[1], codes.shape[2]
    scaled = codes[::-1] * len(codes) / codes.sum()
    basis = waves(grid)[0].reshape(*grid, -1)[..., :_LIVE_WAVES] / (grid[0] * grid[1])
    groups = list(product(*(np.array_split(np.arange(n), min(n, _LIVE_SIDE)) for n in grid)))
    mixes = np.array([basis[np.ix_(*group)].sum((0, 1)) for group in groups])
    parts, _ = _unmix(frames[::-1], scaled, -np.arange(len(frames)), mixes)
    picture = np.zeros_like(frames[0])
    for part, (rows, columns) in zip(parts, groups, strict=True):
        down, right = rows.mean() - (grid[0] - 1) / 2, columns.mean() - (grid[1] - 1) / 2
        picture += shifted(part, disparity * down, disparity * right)
    return picture


def _unmix(
    frames: Sequence[np.ndarray], codes: np.ndarray, times: np.ndarray, mixes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pictures (picture, y, x, channel) at the first frame, and how still each pixel is.

    `mixes` (picture, wave) says how much each picture has of the slowest waves.
    """
    light, (height, width, channels) = codes.sum((1, 2)), frames[0].shape
    brightness = np.array([max(frame[::5, ::5].mean(), 1e-6) for frame in frames]) / light
    steady = (brightness.mean() / brightness / light).astype(np.float32)  # lamps flicker
    weights = _filter(codes, times, mixes.shape[1]).astype(np.float32) * steady
    stillness = _stillness(frames, weights[-2:], brightness.mean())
    mixes, out = mixes.astype(np.float32), np.empty((len(mixes), *frames[0].shape), np.float32)
    for top in range(0, height, _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS)
        band = np.array([frame[rows].ravel() for frame in frames])
        amounts, still = weights[:-2] @ band, stillness[rows].repeat(channels)
        amounts *= still
        amounts[0] += (1 - still) * steady[0] * band[0]
        out[:, rows] = (mixes @ amounts).reshape(len(out), -1, width, channels)
    return out, stillness


def _stillness(frames: Sequence[np.ndarray], to_drift: np.ndarray, level: float) -> np.ndarray:
    """From 0 to 1 as (y, x), judged on every third row."""
    drift = np.concatenate(
        [
            np.tensordot(to_drift, [frame[top : top + 3 * _BAND_ROWS : 3] for frame in frames], 1)
            for top in range(0, len(frames[0]), 3 * _BAND_ROWS)
        ],
        1,
    )
    change = cv2.blur(np.einsum("kyxc,kyxc->yx", drift, drift), (7, 3)) / drift.shape[-1]
    stillness = 1 / (1 + change / np.float32(_TOLERATED_DRIFT * level + 1e-4) ** 2)
    return cv2.resize(stillness, frames[0].shape[1::-1])


def _filter(codes: np.ndarray, times: np.ndarray, count: int) -> np.ndarray:
    """From frames of equal light to the slowest waves and two of drift in time: (wave, frame)."""
    basis, spread = waves((codes.shape[1], codes.shape[2]))
    cells = codes.reshape(len(codes), -1)
    moment = times / 12
    mixing = np.column_stack([cells / cells.sum(1, keepdims=True) @ basis, moment, moment**2])
    back = mixing * np.append(spread, [_DRIFT_SPREAD] * 2) ** 2
    weights = np.linalg.solve(back @ mixing.T + _NOISE**2 * np.eye(len(codes)), back).T
    weights[:, 0] += (np.arange(len(weights)) == 0) - weights.sum(1)  # flat scenes stay flat
    return np.vstack([weights[:-2][:count], weights[-2:]])
