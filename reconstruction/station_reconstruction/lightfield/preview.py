"""A rough light field at once, for focusing and framing.

One linear filter turns a cycle of frames into the slow waves across the aperture. Where the scene
moves, the views fade to the frame itself, which has no parallax but no ghosts either.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.memory import Recycler, buffer
from station_reconstruction.lightfield.methods import LightFieldTraits
from station_reconstruction.lightfield.refocus import shifted

TRAITS = LightFieldTraits(ns_per_value=3)
_FRAMES_AT_ONCE = 3
_BAND_VALUES = 6144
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
    grid = film.codes.shape[1], film.codes.shape[2]
    mixes, rooms = waves(grid)[0][:, :_WAVES], Recycler(grid[0] * grid[1], *film.shape)

    def read(number: int) -> tuple[int, np.ndarray, list[np.ndarray]]:
        used = film.nearest(number, len(film.codes))
        return number, used, [film.read(n) for n in used]

    def light_field(job: tuple[int, np.ndarray, list[np.ndarray]]) -> LightField:
        (number, used, frames), views = job, rooms()
        stillness = _unmix(frames, film.codes[film.labels[used]], used - number, mixes, views)
        window = 1 + (len(used) - 1) * stillness
        return LightField(number, views.reshape(*grid, *film.shape), {"window": window})

    return in_threads(light_field, map(read, wanted), _FRAMES_AT_ONCE)


def live_picture(frames: Sequence[np.ndarray], codes: np.ndarray, disparity: float) -> np.ndarray:
    """The newest frame refocused at `disparity` (px per view), as float32 (y, x, channel).

    `frames` are the latest cycle or less, oldest first, each linear float32 (y, x, channel).
    `codes` (frame, row, column) holds the code of each, on any scale.
    """
    grid = codes.shape[1], codes.shape[2]
    scaled = codes[::-1] * len(codes) / codes.sum()
    basis = waves(grid)[0].reshape(*grid, -1)[..., :_LIVE_WAVES] / (grid[0] * grid[1])
    rows, columns = (np.array_split(np.arange(n), min(n, _LIVE_SIDE)) for n in grid)
    mixes = np.array(
        [basis[np.ix_(down, across)].sum((0, 1)) for down in rows for across in columns]
    )
    parts = buffer("live", len(mixes), *frames[0].shape)
    _unmix(frames[::-1], scaled, -np.arange(len(frames)), mixes, parts)
    picture = np.zeros_like(frames[0])
    for down, line in zip(rows, np.split(parts, len(rows)), strict=True):
        added = np.zeros_like(picture)
        for across, part in zip(columns, line, strict=True):
            added += shifted(part, 0, disparity * (across.mean() - (grid[1] - 1) / 2))
        picture += shifted(added, disparity * (down.mean() - (grid[0] - 1) / 2), 0)
    return picture


def _unmix(
    frames: Sequence[np.ndarray],
    codes: np.ndarray,
    times: np.ndarray,
    mixes: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Fills `out` (picture, y, x, channel) at the first frame, and gives how still each pixel is.

    `mixes` (picture, wave) says how much each picture has of the slowest waves.
    """
    light, channels = codes.sum((1, 2)), frames[0].shape[2]
    brightness = (
        np.array(
            [max(cv2.mean(frame[::5].reshape(-1, frame[0].size))[0], 1e-6) for frame in frames]
        )
        / light
    )
    steady = (brightness.mean() / brightness / light).astype(np.float32)  # lamps flicker
    weights = _filter(codes, times, mixes.shape[1]).astype(np.float32) * steady
    stillness = _stillness(frames, weights[-2:], brightness.mean())
    mixes, lines = mixes.astype(np.float32), [frame.reshape(-1) for frame in frames]
    flat, shares = out.reshape(len(out), -1), stillness.repeat(channels)
    for start in range(0, len(shares), _BAND_VALUES):
        part = slice(start, start + _BAND_VALUES)
        band, still = np.array([line[part] for line in lines]), shares[part]
        amounts = weights[:-2] @ band
        amounts *= still
        amounts[0] += (1 - still) * steady[0] * band[0]
        np.matmul(mixes, amounts, out=flat[:, part])
    return stillness


def _stillness(frames: Sequence[np.ndarray], to_drift: np.ndarray, level: float) -> np.ndarray:
    """From 0 to 1 as (y, x), judged on every sixth row."""
    rows = buffer("rows", len(frames), *frames[0][::6].shape)
    drift = np.tensordot(to_drift, np.stack([frame[::6] for frame in frames], out=rows), 1)
    change = cv2.blur(np.einsum("kyxc,kyxc->yx", drift, drift), (9, 2)) / drift.shape[-1]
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
