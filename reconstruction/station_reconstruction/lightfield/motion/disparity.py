"""Disparity from finished views: a sweep at a quarter of the size, sharpened at half and at full.

Only the cross of the middle row and column is used. Something near can hide a point from some of
its four arms, but seldom from all, so a disparity is judged by the arm that agrees best.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    between,
    filled,
    larger,
    load,
    smaller,
    store,
)
from station_reconstruction.lightfield.motion.smoothing import links, smoothed

WIDEST_DISPARITY = 8
"""In px per view."""
_SWEPT = np.sinh(np.linspace(-1, 1, 33) * np.arcsinh(WIDEST_DISPARITY + 0.5)).astype(np.float32)
"""Closer near zero, where most of a focused scene lies."""
_RIVAL_DISTANCE = 1.0
"""Confidence compares the best fit with the best that is at least this far off, in px per view."""
_EDGE_STEP, _DEPTH_STEP = 0.02, 0.22
"""The steps in light and in disparity that smoothing hardly crosses."""
_NEARBY = np.ones((9, 9), np.uint8)
_FAR_ADVANTAGE = 0.05
"""In log cost. Plain background beside an outline fits the outline's disparity as well."""
_LARGEST_STEP = 0.4
_DIMMEST = 0.1
"""Views that are nowhere brighter are scaled up to white: 12 bits within 16, for example."""
_USUAL_NOISE = 255.0**-2
_F = np.float32
_OTHER_ARMS = _F(0.05)


class _Level(NamedTuple):
    greys: np.ndarray
    """(view, y, x), the middle view first."""
    offsets: np.ndarray
    """(view, [right, down]): how far a disparity of 1 shifts each, in this level's px."""
    guide: np.ndarray
    """(channel, y, x): the middle view."""

    def halved(self) -> "_Level":
        greys, guide = (np.array([cv2.pyrDown(x) for x in xs]) for xs in (self.greys, self.guide))
        return _Level(greys, self.offsets / 2, guide)


def measure_disparity(
    view: Callable[[int, int], np.ndarray], grid: tuple[int, int], noise: float = _USUAL_NOISE
) -> tuple[np.ndarray, np.ndarray]:
    """Disparity (px per view) and confidence (0..1) at the middle view, each float32 (y, x).

    `view(row, column)` gives float32 (y, x, channel), and `noise` is the variance in a frame
    with white near 1. Confidence is low where the views are plain or repeat.
    """
    row, column = grid[0] // 2, grid[1] // 2
    arms = {(row, c) for c in range(grid[1])} ^ {(r, column) for r in range(grid[0])}
    cells = [(row, column), *sorted(arms)]
    guide = np.ascontiguousarray(np.moveaxis(view(row, column), 2, 0), np.float32)
    greys = buffer("greys", len(cells), *guide.shape[1:])
    for grey, cell in zip(greys, cells, strict=True):
        np.divide(sum(np.moveaxis(view(*cell), 2, 0)), len(guide), grey)
    if 0 < (peak := guide.max()) < _DIMMEST:
        greys, guide = greys / peak, guide / peak
    full = _Level(greys, np.array([(c - column, r - row) for r, c in cells], np.float32), guide)
    half, floor = full.halved(), _F(noise / 8)
    disparity, confidence = _sweep(half.halved(), floor)
    for level in (half, full):
        size, linked = level.greys.shape[:0:-1], links(level.guide, _EDGE_STEP)
        disparity = disparity.repeat(2, 0).repeat(2, 1)[: size[1], : size[0]].copy()
        disparity = _refined(_snapped(disparity, level, linked, floor), level, linked, floor)
    return disparity, cv2.resize(confidence, size)


def _sweep(level: _Level, floor: np.float32) -> tuple[np.ndarray, np.ndarray]:
    (height, width), margin = level.greys.shape[1:], int(_SWEPT[-1] * abs(level.offsets).max()) + 2
    sides = (0, 0), (margin, margin), (margin, margin + LANES)
    padded = level._replace(greys=np.pad(_detail(level, 3, 0.7).greys, sides, "edge"))
    costs = buffer("costs", len(_SWEPT), height, width + LANES)
    _swept_arm_costs(padded, margin, costs)
    costs = costs[..., :width]
    costs = smoothed(np.log(costs + np.sqrt(floor) / 4), links(level.guide, 2 * _EDGE_STEP), 3)
    costs += 0.001 * abs(_SWEPT)[:, None, None]  # plain areas fall back on 0
    disparity = _SWEPT[costs.argmin(0)]
    rival = np.where(abs(_SWEPT[:, None, None] - disparity) > _RIVAL_DISTANCE, costs, np.inf).min(0)
    return cv2.medianBlur(disparity, 3), 1 - np.exp(2 * (costs.min(0) - rival))


def _detail(level: _Level, side: int, share: float) -> _Level:
    """Without the lowest frequencies, in which gloss and shading differ from view to view."""
    greys = buffer("detail", *level.greys.shape)
    for grey, out in zip(level.greys, greys, strict=True):
        cv2.scaleAdd(cv2.blur(grey, (side, side)), -share, grey, out)
    return level._replace(greys=greys)


def _snapped(
    disparity: np.ndarray, level: _Level, linked: tuple[np.ndarray, np.ndarray], floor: np.float32
) -> np.ndarray:
    """Moves outlines onto the picture's: each pixel may take the nearest or farthest around it."""
    near, far = cv2.erode(disparity, _NEARBY), cv2.dilate(disparity, _NEARBY)
    outline, costs = far - near > _DEPTH_STEP, np.zeros((3, *disparity.shape), np.float32)
    _arm_costs(level, disparity, outline, costs[0])
    costs[1:] = costs[0]
    for option, cost in zip((near, far), costs[1:], strict=True):
        _arm_costs(level, option, outline & (abs(option - disparity) > _DEPTH_STEP / 2), cost)
    costs += np.sqrt(floor) / 2
    nearer, farther = smoothed(np.log(costs[1:] / costs[0]), linked, 2)
    nearer, farther = nearer + _FAR_ADVANTAGE, farther - _FAR_ADVANTAGE
    np.copyto(disparity, near, where=outline & (nearer < 0))
    np.copyto(disparity, far, where=outline & (farther < np.minimum(nearer, 0)))
    return disparity


def _refined(
    disparity: np.ndarray, level: _Level, linked: tuple[np.ndarray, np.ndarray], floor: np.float32
) -> np.ndarray:
    """A Gauss-Newton step, from how the aligned views still change across the aperture."""
    moments = np.zeros((4, *disparity.shape), np.float32)
    _moments(_detail(level, 5, 1), level.offsets.mean(0), disparity, moments)
    mean, variance, *leaning = moments
    across, down = (cv2.Scharr(mean, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    reach = (level.offsets**2).mean(0)
    steepness = reach[0] * across * across + reach[1] * down * down + floor / 50
    pull = across * leaning[0] + down * leaning[1]
    misfit = cv2.blur(np.maximum(variance - pull * pull / steepness, 0), (3, 3))
    trust = 1 / (4 * misfit + floor + steepness / 100)
    sums = np.array([trust * (steepness * disparity - pull), trust * steepness])
    alike = links(disparity[None], _DEPTH_STEP)
    aim, weight = smoothed(sums, (linked[0] * alike[0], linked[1] * alike[1]), 5, 2)
    return disparity + (aim / weight - disparity).clip(-_LARGEST_STEP, _LARGEST_STEP)


@inlined
def _seen(picture: np.ndarray, y: int, x: int, right: float, down: float) -> float:
    """The picture at that distance from (y, x). Only one of the two is other than 0."""
    if right:
        place = min(max(_F(x) + right, _F(0)), _F(picture.shape[1] - 1))
        at, then = np.uint32(place), np.uint32(min(int(place) + 1, picture.shape[1] - 1))
        first, second = picture[np.uint32(y), at], picture[np.uint32(y), then]
    else:
        place = min(max(_F(y) + down, _F(0)), _F(picture.shape[0] - 1))
        at, then = np.uint32(place), np.uint32(min(int(place) + 1, picture.shape[0] - 1))
        first, second = picture[at, np.uint32(x)], picture[then, np.uint32(x)]
    return first + (place - _F(at)) * (second - first)


@kernel
def _arm_costs(level: _Level, disparity: np.ndarray, where: np.ndarray, out: np.ndarray) -> None:
    """How far the best arm's views differ from the middle one, with a little of the others."""
    greys, offsets, _ = level
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            if not where[y, x]:
                continue
            own, shift = greys[0, y, x], disparity[y, x]
            best, every, arm, count = _F(1), _F(0), _F(0), _F(0)
            for n in range(1, len(greys)):
                right, down = offsets[n, 0], offsets[n, 1]
                change = abs(_seen(greys[n], y, x, shift * right, shift * down) - own)
                every, arm, count = every + change, arm + change, count + _F(1)
                if _ends_an_arm(offsets, n):
                    best, arm, count = min(best, arm / count), _F(0), _F(0)
            out[y, x] = best + _OTHER_ARMS * every / _F(len(greys))


@kernel
def _swept_arm_costs(level: _Level, margin: int, out: np.ndarray) -> None:
    """The same at each of `_SWEPT`, for padded greys. The rows of `out` end in spare lanes."""
    greys, offsets, _ = level
    for swept, shift in enumerate(_SWEPT):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2] - LANES, LANES):
                own = load(greys[0, margin + y], margin + x)
                best, every, arm, count = filled(1), filled(0), filled(0), _F(0)
                for n in range(1, len(greys)):
                    right, down = margin + shift * offsets[n, 0], margin + shift * offsets[n, 1]
                    row, left = np.uint32(y + int(down)), x + int(right)
                    upper = between(greys[n, row], left, right - int(right))
                    lower = load(greys[n, row + np.uint32(1)], left)
                    step = upper + (down - int(down)) * (lower - upper) - own
                    change = larger(step, 0 - step)
                    every, arm, count = every + change, arm + change, count + _F(1)
                    if _ends_an_arm(offsets, n):
                        best, arm, count = smaller(best, arm * (1 / count)), filled(0), _F(0)
                store(out[swept, y], x, best + every * (_OTHER_ARMS / len(greys)))


@inlined
def _ends_an_arm(offsets: np.ndarray, n: int) -> bool:
    """Each arm's views follow one another."""
    later = min(n + 1, len(offsets) - 1)
    return later == n or offsets[n, 0] * offsets[later, 0] + offsets[n, 1] * offsets[later, 1] <= 0


@kernel
def _moments(level: _Level, centre: np.ndarray, disparity: np.ndarray, out: np.ndarray) -> None:
    """Over the aligned views: the mean, the variance, and the covariance with both offsets."""
    greys, offsets, _ = level
    share = _F(1 / len(greys))
    for y in range(out.shape[1]):
        mean, squares, across, below = out[0, y], out[1, y], out[2, y], out[3, y]
        for n in range(len(greys)):
            picture, right, down = greys[n], offsets[n, 0], offsets[n, 1]
            for x in range(len(mean)):
                value = _seen(picture, y, x, disparity[y, x] * right, disparity[y, x] * down)
                mean[x] += share * value
                squares[x] += share * value * value
                across[x] += share * (right - centre[0]) * value
                below[x] += share * (down - centre[1]) * value
        for x in range(len(mean)):
            squares[x] -= mean[x] * mean[x]
