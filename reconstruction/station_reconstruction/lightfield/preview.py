"""A rough light field at once, for focusing and framing.

One linear filter turns a cycle of frames into the slow waves across the aperture. Where the scene
moves, the views fade to the frame itself, which has no parallax but no ghosts either.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.refocus import shifted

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
    grid = film.codes.shape[1], film.codes.shape[2]
    basis = waves(grid)[0].astype(np.float32)
    for number in wanted:
        used = film.nearest(number, len(film.codes))
        frames = [film.read(n) for n in used]
        amounts, stillness = _unmix(frames, film.codes[film.labels[used]], used - number, _WAVES)
        views = np.tensordot(basis[:, : len(amounts)], amounts, 1).reshape(*grid, *film.shape)
        yield LightField(number, views, {"window": 1 + (len(used) - 1) * stillness})


def live_picture(frames: Sequence[np.ndarray], codes: np.ndarray, disparity: float) -> np.ndarray:
    """The newest frame refocused at `disparity` (px per view), as float32 (y, x, channel).

    `frames` are the latest cycle or less, oldest first, each linear float32 (y, x, channel).
    `codes` (frame, row, column) holds the code of each, on any scale.
    """
    grid = codes.shape[1], codes.shape[2]
    scaled = codes[::-1] * len(codes) / codes.sum()
    amounts, _ = _unmix(frames[::-1], scaled, -np.arange(len(frames)), _LIVE_WAVES)
    basis = waves(grid)[0].reshape(*grid, -1)[..., : len(amounts)].astype(np.float32)
    rows, columns = (np.array_split(np.arange(n), min(n, _LIVE_SIDE)) for n in grid)
    picture = np.zeros_like(frames[0])
    for row in rows:
        for column in columns:
            part = basis[np.ix_(row, column)].sum((0, 1)) / (grid[0] * grid[1])
            down, right = row.mean() - (grid[0] - 1) / 2, column.mean() - (grid[1] - 1) / 2
            picture += shifted(np.tensordot(part, amounts, 1), disparity * down, disparity * right)
    return picture


def _unmix(
    frames: Sequence[np.ndarray], codes: np.ndarray, times: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The slowest waves (wave, y, x, channel) at the first frame, and how still each pixel is."""
    light = codes.sum((1, 2))
    brightness = np.array([max(frame[::5, ::5].mean(), 1e-6) for frame in frames]) / light
    steady = brightness.mean() / brightness / light  # lamps flicker
    weights = (_filter(codes, times, count) * steady).astype(np.float32)
    found = np.empty((len(weights), *frames[0].shape), np.float32)
    for top in range(0, len(frames[0]), 8):  # a few rows at a time stay in the cache
        rows = slice(top, top + 8)
        found[:, rows] = np.tensordot(weights, [frame[rows] for frame in frames], 1)
    amounts, drift = found[:-2], found[-2:]
    change = cv2.blur(np.einsum("kyxc,kyxc->yx", drift, drift), (7, 7)) / drift.shape[-1]
    stillness = 1 / (1 + (change / np.float32(_TOLERATED_DRIFT * brightness.mean() + 1e-4) ** 2))
    amounts *= stillness[..., None]
    amounts[0] += (1 - stillness[..., None]) * np.float32(steady[0]) * frames[0]
    return amounts, stillness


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
