"""The inner loops of finding trajectories. Pictures are (frame, y, x), by blocks."""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    between,
    filled,
    load,
    store,
    total,
)

_NEIGHBOURS = np.array(
    [(far * y, far * x) for far in (2, 6) for y, x in ((0, 1), (1, 0), (0, -1), (-1, 0))]
    + [(12 * y, 12 * x) for y in (-1, 1) for x in (-1, 1)]
)
DISTINCT = 0.5
"""Trajectories that end closer than this many blocks count as the same motion."""
_ADVANTAGE = 0.93
"""A factor on each frame's mismatch, once for a block's own motion and twice for none."""
_AROUND = np.zeros((5, LANES), np.float32)
_AROUND[:, :5] = 0.36
"""The weights of the blocks compared. Being wide, this lets an outline take its rim along."""
_PATCH = 4
"""Constraints on trajectories are gathered in squares of this many blocks each way."""
_REACH = 2
_LEAST_BEND = 0.08
_SPREAD = 1.0
"""How far, in blocks, the true end of a trajectory is expected to lie from the present one."""

_F = np.float32


@inlined
def _place(trajectory: np.ndarray, time: float, y: int, x: int) -> tuple[float, float]:
    return _F(y) + time * (trajectory[1] + time * trajectory[3]), _F(x) + time * (
        trajectory[0] + time * trajectory[2]
    )


@inlined
def _bilinear(picture: np.ndarray, top: int, left: int, down: float, right: float) -> float:
    y, x = np.uint32(top), np.uint32(left)
    below, beside = np.uint32(top + 1), np.uint32(left + 1)
    upper = picture[y, x] + right * (picture[y, beside] - picture[y, x])
    lower = picture[below, x] + right * (picture[below, beside] - picture[below, x])
    return upper + down * (lower - upper)


def tracks_along(greys: np.ndarray, times: np.ndarray, trajectories: np.ndarray) -> np.ndarray:
    """What each frame shows on each trajectory. One that leaves keeps its first value."""
    tracks = np.empty_like(greys)
    _track(greys, times, trajectories, tracks)
    return tracks


@kernel
def _track(
    greys: np.ndarray, times: np.ndarray, trajectories: np.ndarray, tracks: np.ndarray
) -> None:
    count, height, width = greys.shape
    for n in range(count):
        picture, time = greys[n], times[n]
        for y in range(height):
            for x in range(width):
                row, column = _place(trajectories[y, x], time, y, x)
                if row == y and column == x:
                    tracks[n, y, x] = picture[y, x]
                elif 0 <= row < height - 1 and 0 <= column < width - 1:
                    top, left = int(row), int(column)
                    down, right = row - _F(top), column - _F(left)
                    tracks[n, y, x] = _bilinear(picture, top, left, down, right)
                else:
                    tracks[n, y, x] = greys[0, y, x]


@kernel
def advance(trajectories: np.ndarray, time: float, out: np.ndarray) -> None:
    """Carries each trajectory to where it leads. Of those that meet, the fastest stays."""
    height, width, _ = trajectories.shape
    for y in range(height):
        for x in range(width):
            trajectory = trajectories[y, x]
            row, column = _place(trajectory, time, y, x)
            there = out[min(max(round(row), 0), height - 1), min(max(round(column), 0), width - 1)]
            if abs(trajectory[0]) + abs(trajectory[1]) > abs(there[0]) + abs(there[1]):
                for k in range(2):
                    there[k], there[k + 2] = (
                        trajectory[k] + 2 * time * trajectory[k + 2],
                        trajectory[k + 2],
                    )


class TriedFrames(NamedTuple):
    """The reference, and the frames to try trajectories on. All have the same brightness.

    Their rows end in `LANES` spare zeros.
    """

    reference: np.ndarray
    greys: np.ndarray
    times: np.ndarray
    noise: float


def best_trajectories(
    trajectories: np.ndarray, doubted: np.ndarray, evidence: TriedFrames, side: int
) -> np.ndarray:
    """For each block, the best of its own trajectory, its neighbours' and, if `doubted`, none.

    The cost multiplies the frames' mismatches, so the frames in which something covers the block
    do not outweigh those that match. In each square of that `side`, one block decides for all.
    """
    if min(trajectories.shape[:2]) < 6:
        return np.zeros_like(trajectories)
    chosen, options = trajectories.copy(), np.zeros((2 + len(_NEIGHBOURS), 4), np.float32)
    _choose(
        trajectories,
        doubted,
        evidence,
        _F(DISTINCT / abs(evidence.times).max()),
        side,
        options,
        chosen,
    )
    return chosen


@kernel
def _choose(
    trajectories: np.ndarray,
    doubted: np.ndarray,
    evidence: TriedFrames,
    distinct: float,
    side: int,
    options: np.ndarray,
    chosen: np.ndarray,
) -> None:
    advantage = _ADVANTAGE ** len(evidence.times)
    height, width, _ = trajectories.shape
    for y in range(0, height, side):
        for x in range(0, width, side):
            for k in range(4):
                options[0, k], options[1, k] = trajectories[y, x, k], 0
            count = _add_neighbours(trajectories, y, x, distinct, options, 1 + doubted[y, x])
            least, best = np.inf, 0
            for option in range(count if count > 1 else 0):
                cost = _mismatch(options[option], y, x, evidence)
                cost *= advantage ** (1 + option if option <= doubted[y, x] else 0)
                if cost < least:
                    least, best = cost, option
            for row in range(y, min(y + side, height) if count > 1 else y):
                for column in range(x, min(x + side, width)):
                    for k in range(4):
                        chosen[row, column, k] = options[best, k]


@inlined
def _add_neighbours(
    trajectories: np.ndarray, y: int, x: int, distinct: float, options: np.ndarray, count: int
) -> int:
    """Adds the other motions nearby to the first `count` options, and gives the new count."""
    for n in range(len(_NEIGHBOURS)):
        row = min(max(y + _NEIGHBOURS[n, 0], 0), trajectories.shape[0] - 1)
        column = min(max(x + _NEIGHBOURS[n, 1], 0), trajectories.shape[1] - 1)
        right, down = trajectories[row, column, 0], trajectories[row, column, 1]
        new = True
        for known in range(count):
            new &= abs(right - options[known, 0]) + abs(down - options[known, 1]) > distinct
        if new:
            for k in range(4):
                options[count, k] = trajectories[row, column, k]
            count += 1
    return count


@inlined
def _mismatch(trajectory: np.ndarray, y: int, x: int, evidence: TriedFrames) -> float:
    reference, greys, times, noise = evidence
    height, width = len(reference), reference.shape[1] - LANES
    y, x = min(max(y, 2), height - 3), min(max(x, 2), width - 3)
    cost = 1.0
    for n, time in enumerate(times):
        row, column = _place(trajectory, time, y, x)
        row = min(max(row, _F(2)), _F(height - 3.01))
        column = min(max(column, _F(2)), _F(width - 3.01))
        top, left = int(row), int(column)
        down, right = row - _F(top), column - _F(left)
        squares, upper = filled(0), between(greys[n, np.uint32(top - 2)], left - 2, right)
        for k in range(len(_AROUND)):
            lower = between(greys[n, np.uint32(top - 1 + k)], left - 2, right)
            step = upper + down * (lower - upper) - load(reference[np.uint32(y - 2 + k)], x - 2)
            squares += load(_AROUND[k], 0) * step * step
            upper = lower
        cost *= float(total(squares) + _F(18 * noise))
    return cost


def fitted_trajectories(
    trajectories: np.ndarray, slopes: np.ndarray, drifts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The trajectories that best cancel the drifts, each fitted over nearby blocks that move alike.

    Time runs to 1 at the window's end. `slopes` (y, x, 2) are the picture's, `drifts` (2, y, x)
    the change along each trajectory with time and its square, `weights` their inverse variance.
    """
    patches = np.zeros((*(-(-n // _PATCH) for n in weights.shape), LANES), np.float32)
    _gather_constraints(trajectories, slopes, drifts, weights, patches)
    patches[..., 7:10] /= (patches[..., 0] + patches[..., 2] + 1e-12)[..., None]
    patches[..., 9] = (patches[..., 9] - patches[..., 7] ** 2 - patches[..., 8] ** 2).clip(0)
    fitted = np.empty_like(trajectories)
    _fit(trajectories, patches, np.empty(LANES, np.float32), fitted)
    return fitted


@kernel
def _fit(
    trajectories: np.ndarray, patches: np.ndarray, sums: np.ndarray, fitted: np.ndarray
) -> None:
    for y in range(trajectories.shape[0]):
        for x in range(trajectories.shape[1]):
            _pool_alike(patches, trajectories[y, x], y, x, sums)
            for k in (0, 2):
                firm = _F(1 / _SPREAD**2)
                xx, xy, yy = sums[0] + firm, sums[1], sums[2] + firm
                right = sums[3 + k] + firm * trajectories[y, x, k]
                down = sums[4 + k] + firm * trajectories[y, x, k + 1]
                determinant = max(xx * yy - xy * xy, _F(1e-5) * xx * yy)
                fitted[y, x, k] = (yy * right - xy * down) / determinant
                fitted[y, x, k + 1] = (xx * down - xy * right) / determinant
            bend = fitted[y, x, 2] ** 2 + fitted[y, x, 3] ** 2
            for k in (2, 3):
                fitted[y, x, k] *= bend / (bend + _F(_LEAST_BEND**2))


@kernel
def _gather_constraints(
    trajectories: np.ndarray,
    slopes: np.ndarray,
    drifts: np.ndarray,
    weights: np.ndarray,
    patches: np.ndarray,
) -> None:
    """For each patch: its normal equations (7), then sums for its mean motion (2) and variance."""
    height, width = weights.shape
    for y in range(height):
        for x in range(width):
            sums, trajectory = patches[y // _PATCH, x // _PATCH], trajectories[y, x]
            across, down, weight = slopes[y, x, 0], slopes[y, x, 1], weights[y, x]
            sums[0] += weight * across * across
            sums[1] += weight * across * down
            sums[2] += weight * down * down
            for power in range(2):
                aim = (
                    across * trajectory[2 * power]
                    + down * trajectory[2 * power + 1]
                    - drifts[power, y, x]
                )
                sums[3 + 2 * power] += weight * across * aim
                sums[4 + 2 * power] += weight * down * aim
            weight *= across * across + down * down
            sums[7] += weight * trajectory[0]
            sums[8] += weight * trajectory[1]
            sums[9] += weight * (trajectory[0] ** 2 + trajectory[1] ** 2)


@inlined
def _pool_alike(
    patches: np.ndarray, trajectory: np.ndarray, y: int, x: int, sums: np.ndarray
) -> None:
    pooled = filled(0)
    own_row, own_column = y // _PATCH, x // _PATCH
    for row in range(max(own_row - _REACH, 0), min(own_row + _REACH + 1, patches.shape[0])):
        down = _F(1) - abs(_F(row + 0.5) - _F((y + 0.5) / _PATCH)) * _F(1 / (_REACH + 0.5))
        for column in range(
            max(own_column - _REACH, 0), min(own_column + _REACH + 1, patches.shape[1])
        ):
            across = _F(1) - abs(_F(column + 0.5) - _F((x + 0.5) / _PATCH)) * _F(1 / (_REACH + 0.5))
            patch = patches[np.uint32(row), np.uint32(column)]
            apart = (patch[7] - trajectory[0]) ** 2 + (patch[8] - trajectory[1]) ** 2 + patch[9]
            unlike = _F(1) + apart * _F(1 / DISTINCT**2)
            weight = down * across / (unlike * unlike * unlike)
            pooled += weight * load(patch, 0)
    store(sums, 0, pooled)
