"""The affine map between two shots whose blur differs, and differs from place to place.

In each small tile the blurrier shot is explained as a blend of ever more blurred copies of the
sharper one, plus a small shift. Symmetric blur and a change of brightness cannot pass for a shift
that way. The tiles then vote on one map, each by how well it was explained.

A motion is six numbers, in units of half the picture's diagonal and about its centre: shift in x
and y, magnification, turn, stretch and shear.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

TILE = 16
_COARSEST_SIDE = 40
_SMOOTHING_PX = 0.8
_BLUR_LADDER_PX = (1.2, 2.4, 4.8)
TILE_ERROR_PX = 0.05
"""No tile is trusted beyond this, so that a few crisp ones cannot outvote the rest."""
_PIXELS_PER_SAMPLE = 16
"""Smoothing makes neighbouring pixels' errors alike."""
_STRENGTH_OF_NOISE = 0.6
"""Squared slope over squared value in smoothed noise, which tells nothing of a shift."""
_SETTLED_PX = 0.1, 0.3
"""A step this small ends the search: at full size, and on coarser levels."""
_CORRELATION_REACH = 0.015
_PLAUSIBLE_MOTION = np.array([0.1, 0.1, 0.05, 0.05, 0.003, 0.003])

_MAGNIFICATION = 2
_GENERATORS = np.array(
    [
        [[0, 0, 1], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 1]],
        [[1, 0, 0], [0, 1, 0]],
        [[0, -1, 0], [1, 0, 0]],
        [[1, 0, 0], [0, -1, 0]],
        [[0, 1, 0], [1, 0, 0]],
    ],
    float,
)


class Match(NamedTuple):
    motion: np.ndarray
    errors: np.ndarray
    """The standard deviation of each of the motion's numbers."""
    dissent: float
    """How far the tiles miss the motion, in their own errors: about 1 or less if it is all."""
    miss_px: float
    """The same in pixels: reached by a fifth of the tiles that have something to go by."""


class _Shifts(NamedTuple):
    pixels: np.ndarray
    """(tile, xy)"""
    precisions: np.ndarray
    """(tile, xy, xy). A tile with one straight edge knows its shift in one direction only."""


def motion_matrix(motion: np.ndarray) -> np.ndarray:
    """The 3x3 map of a motion, in the motion's own units."""
    return np.eye(3) + np.vstack([(motion @ _GENERATORS.reshape(6, 6)).reshape(2, 3), np.zeros(3)])


def in_pixels(matrix: np.ndarray, width: float, height: float) -> np.ndarray:
    """A 3x3 map in a motion's units as a 2x3 map between pixel positions."""
    frame = _frame(width, height)
    return (frame @ matrix @ np.linalg.inv(frame))[:2]


def motion_of(warp: np.ndarray, width: float, height: float) -> np.ndarray:
    """The motion of a 2x3 map between pixel positions."""
    frame = _frame(width, height)
    change = (np.linalg.inv(frame) @ np.vstack([warp, [0, 0, 1]]) @ frame - np.eye(3))[:2]
    return np.linalg.solve(_GENERATORS.reshape(6, 6).T, change.ravel())


def match(
    fixed: np.ndarray,
    moving: np.ndarray,
    clean: np.ndarray,
    start: np.ndarray,
    error_px: float = TILE_ERROR_PX,
) -> Match:
    """The motion near `start` from places in `fixed` to the same scene points in `moving`.

    All are float32 (y, x). The shots are linear light; `clean` is 1 where both may be used.
    """
    height, width = fixed.shape
    halvings = max(0, int(np.log2(min(height, width) / _COARSEST_SIDE)))
    levels = [(fixed, moving, clean)]
    for _ in range(halvings):
        levels.append((_halved(levels[-1][0]), _halved(levels[-1][1]), _halved(levels[-1][2])))
    motion = start
    for level, (one, other, usable) in reversed(list(enumerate(levels))):
        size = width / 2**level, height / 2**level
        ladder, jacobians = _ladder(one), _tile_jacobians(one.shape, size)
        for _ in range(8 if level else 3):
            warp = in_pixels(motion_matrix(motion), *size)
            weights = usable * _warped(usable, warp, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
            warped = _warped(other, warp, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
            found = _vote(
                _tile_shifts(ladder, _ladder(warped), weights, error_px), jacobians, motion
            )
            step_px = abs(jacobians @ (found.motion - motion)).max()
            motion = found.motion
            # Where the tiles disagree, no map is exact, and correlation has the last word.
            if step_px < _SETTLED_PX[bool(level)] * np.clip(found.dissent, 1, 2) ** 2:
                break
    return found


def most_alike(
    fixed: np.ndarray, moving: np.ndarray, clean: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The motion near `start` under which the shots correlate best, blur and all.

    The shots are (y, x) on a curve like sRGB's, NaN in holes. `clean` is as for `match`, at any
    size. This is the iteration of Evangelidis and Psarakis (2008), on every other pixel of smoothed
    copies.
    """
    height, width = fixed.shape
    one, other = (cv2.GaussianBlur(np.float32(shot), (0, 0), 1.5) for shot in (fixed, moving))
    slopes = [cv2.Sobel(other, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    one, flags = one[::2, ::2], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size, radius = one.shape[::-1], np.hypot(width, height) / 2
    usable = cv2.resize(clean, size, interpolation=cv2.INTER_AREA) > 0.99
    y, x = (
        np.arange(0, side, 2, dtype=np.float32) - np.float32((side - 1) / 2) for side in fixed.shape
    )
    motion, terms = start, np.empty((9, *one.shape), np.float32)
    for _ in range(12):
        warp = in_pixels(motion_matrix(motion), width, height) * [2, 2, 1]
        seen, across, down = (
            cv2.warpAffine(layer, warp, size, flags=flags, borderValue=np.nan)
            for layer in (other, *slopes)
        )
        valid = usable & np.isfinite(seen + across + down + one)
        terms[:] = (
            across * x,
            across * y[:, None],
            across,
            down * x,
            down * y[:, None],
            down,
            seen,
            one,
            valid,
        )
        terms[:, ~valid] = 0
        rows = terms.reshape(len(terms), -1)
        gram = (rows @ rows.T).astype(float)
        gram = gram[:8, :8] - np.outer(gram[8, :8], gram[8, :8]) / max(gram[8, 8], 1)
        basis = (_GENERATORS * [1, 1, radius]).reshape(6, 6)
        pulls, hessian = basis @ gram[:6, 6:], _ridged(basis @ gram[:6, :6] @ basis.T, 1e-9)
        steps = np.linalg.solve(hessian, pulls)
        own, shared = gram[6, 6:] - pulls[:, 0] @ steps
        if shared <= 0:
            return start
        step = own / shared * steps[:, 1] - steps[:, 0]
        motion = motion + step
        if abs(step).max() * radius < 0.02:
            break
    return motion if abs(motion - start).max() < _CORRELATION_REACH else start


def _frame(width: float, height: float) -> np.ndarray:
    radius = np.hypot(width, height) / 2
    return np.array([[radius, 0, (width - 1) / 2], [0, radius, (height - 1) / 2], [0, 0, 1]])


def _halved(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _warped(picture: np.ndarray, warp: np.ndarray, interpolation: int, border: int) -> np.ndarray:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, warp, picture.shape[::-1], flags=flags, borderMode=border)


def _tiles(picture: np.ndarray) -> np.ndarray:
    """(tile, pixel), from the middle of the picture."""
    (rows, top), (columns, left) = map(_tiling, picture.shape)
    inner = picture[top : top + rows * TILE, left : left + columns * TILE]
    return inner.reshape(rows, TILE, columns, TILE).swapaxes(1, 2).reshape(-1, TILE * TILE)


def _tiling(length: int) -> tuple[int, int]:
    """How many tiles fit along a side, and where the first starts."""
    return length // TILE, length % TILE // 2


@lru_cache(maxsize=16)
def _tile_jacobians(shape: tuple[int, ...], size: tuple[float, float]) -> np.ndarray:
    """(tile, xy, motion): how many pixels each tile's centre moves per unit of motion."""
    y, x = (
        start + TILE * (np.arange(count) + 0.5) - length / 2
        for (count, start), length in zip(map(_tiling, shape), size[::-1], strict=True)
    )
    x, y = (axis.ravel() for axis in np.meshgrid(x, y))
    places = np.stack([x, y, np.full_like(x, np.hypot(*size) / 2)], axis=1)
    return np.einsum("mij,tj->tim", _GENERATORS, places)


def _ladder(picture: np.ndarray) -> np.ndarray:
    """(tile, layer, pixel): slopes in x and y, the picture, and what each further blur removes."""
    smooth = cv2.GaussianBlur(picture, (5, 5), _SMOOTHING_PX)
    layers = [cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)] + [smooth]
    for sigma in _BLUR_LADDER_PX:
        side = 2 * round(2.5 * sigma) + 1
        blurrier = cv2.GaussianBlur(smooth, (side, side), sigma)
        layers.append(smooth - blurrier)
        smooth = blurrier
    tiles = np.stack([_tiles(layer) for layer in layers], axis=1)
    tiles[:, 2] -= tiles[:, 2].mean(axis=1, keepdims=True)
    return tiles


def _tile_shifts(
    fixed: np.ndarray, moving: np.ndarray, weights: np.ndarray, error_px: float
) -> _Shifts:
    """What is left to move in each tile, from the ladders of two shots."""
    weights = _tiles(weights)
    swapped = _sharpness(moving) > _sharpness(fixed)
    left = _unexplained(
        blurry=np.where(swapped[:, None, None], fixed[:, :3], moving[:, :3]),
        sharp=np.where(swapped[:, None, None], moving[:, 2:], fixed[:, 2:]),
        weights=weights,
    )
    slopes, pull = _ridged(left[:, :2, :2], 1e-4), left[:, :2, 2]
    shifts = -np.linalg.solve(slopes, pull[..., None])[..., 0]
    noise = np.maximum(left[:, 2, 2] + (shifts * pull).sum(axis=1), 0) + 1e-8
    strengths, directions = np.linalg.eigh(slopes / noise[:, None, None])
    samples = np.maximum((weights**2).sum(axis=1) / _PIXELS_PER_SAMPLE - 4, 0)
    precisions = np.maximum(strengths - _STRENGTH_OF_NOISE, 0) * samples[:, None]
    precisions /= 1 + precisions * error_px**2
    shifts[swapped] *= -1
    return _Shifts(shifts, directions * precisions[:, None] @ directions.swapaxes(1, 2))


def _unexplained(blurry: np.ndarray, sharp: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(tile, 3, 3): products of the blurry slopes and picture, less what blur and light explain."""
    y, x = np.mgrid[:TILE, :TILE].reshape(2, -1) / TILE - 0.5
    shading = np.array([x, y, np.ones_like(x)], np.float32)
    # On a sloping surface, blur changes across the tile.
    sloping_blur = sharp[:, 2:3] * shading[:2]
    terms = np.hstack([blurry, sharp, sloping_blur, np.tile(shading, (len(sharp), 1, 1))])
    terms *= weights[:, None]
    gram = (terms @ terms.swapaxes(1, 2)).astype(float)
    blends = np.linalg.solve(_ridged(gram[:, 3:, 3:], 1e-5), gram[:, 3:, :3])
    return gram[:, :3, :3] - gram[:, :3, 3:] @ blends


def _ridged(matrices: np.ndarray, share: float) -> np.ndarray:
    """Matrices that can be inverted even for a blank tile."""
    return matrices + np.eye(matrices.shape[-1]) * (share * abs(matrices) + 1e-12)


def _sharpness(ladder: np.ndarray) -> np.ndarray:
    """Fine detail over coarse, which no change of brightness alters."""
    energy = np.einsum("tlp,tlp->tl", ladder[:, 3:], ladder[:, 3:])
    return energy[:, 0] / (energy.sum(axis=1) + 1e-12)


def _vote(shifts: _Shifts, jacobians: np.ndarray, start: np.ndarray) -> Match:
    """The motion that most tiles agree on, given their shifts from `start`."""
    prior = np.diag(_PLAUSIBLE_MOTION**-2)
    pulls = jacobians.swapaxes(1, 2) @ shifts.precisions
    information, forces = pulls @ jacobians, np.einsum("tmi,ti->tm", pulls, shifts.pixels)
    trust = np.ones(len(pulls))
    for _ in range(6):
        spread = np.linalg.inv((trust @ information.reshape(-1, 36)).reshape(6, 6) + prior)
        step = spread @ (trust @ forces - prior @ start)
        misses = shifts.pixels - (jacobians.reshape(-1, 6) @ step).reshape(-1, 2)
        misfits = np.einsum("ti,tij,tj->t", misses, shifts.precisions, misses)
        trust = 1 / (1 + misfits / 4)
    scatter = (trust[:, None] * (forces - information @ step)) @ spread
    errors = np.sqrt(np.diag(spread) + 2 * (_by_district(scatter, jacobians) ** 2).sum(axis=0))
    say = np.trace(shifts.precisions, axis1=1, axis2=2) + 1e-9
    dissent = float(np.average(np.minimum(misfits, 10), weights=say))
    telling = say >= 0.02 * np.sort(say)[len(say) * 9 // 10]
    squares = np.sort((misfits / say)[telling])
    return Match(start + step, errors, dissent, float(abs(squares[len(squares) * 4 // 5]) ** 0.5))


def _by_district(values: np.ndarray, jacobians: np.ndarray) -> np.ndarray:
    """Sums of (tile, n) over 4x4 parts of the picture, since tiles on one object err together."""
    places = jacobians[:, :, _MAGNIFICATION]
    x, y = ((places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1) * 4).astype(int).T
    return np.eye(16)[4 * y + x].T @ values
