"""The affine map between two shots whose blur differs, and differs from place to place.

In each small tile the blurrier shot is explained as a blend of ever more blurred copies of the
sharper one, plus a small shift. Symmetric blur and a change of brightness cannot pass for a shift
that way. The tiles then vote on one map, each by how well it was explained.

A motion is six numbers, in units of half the picture's diagonal and about its centre: shift in x
and y, magnification, turn, stretch and shear.
"""

from typing import NamedTuple

import cv2
import numpy as np

TILE = 16
_COARSEST_SIDE = 40
_SMOOTHING_PX = 0.8
_BLUR_LADDER_PX = (1.2, 2.4, 4.8)
_TILE_ERROR_PX = 0.05
"""No tile is trusted beyond this, so that a few crisp ones cannot outvote the rest."""
_PLAUSIBLE_MOTION = np.array([0.1, 0.1, 0.05, 0.02, 0.003, 0.003])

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
    covariance: np.ndarray


def motion_matrix(motion: np.ndarray) -> np.ndarray:
    """The 3x3 map of a motion, in the motion's own units."""
    return np.eye(3) + np.vstack([np.tensordot(motion, _GENERATORS, 1), np.zeros(3)])


def in_pixels(matrix: np.ndarray, width: float, height: float) -> np.ndarray:
    """A 3x3 map in a motion's units as a 2x3 map between pixel positions."""
    radius = np.hypot(width, height) / 2
    frame = np.array([[radius, 0, (width - 1) / 2], [0, radius, (height - 1) / 2], [0, 0, 1]])
    return (frame @ matrix @ np.linalg.inv(frame))[:2]


def match(fixed: np.ndarray, moving: np.ndarray, clean: np.ndarray) -> Match:
    """The motion from places in `fixed` to the same scene points in `moving`.

    All are float32 (y, x). The shots are linear light; `clean` is 0 on sensor dust and else 1.
    """
    height, width = fixed.shape
    halvings = max(0, int(np.log2(min(height, width) / _COARSEST_SIDE)))
    motion = np.zeros(6)
    for level in range(halvings, -1, -1):
        size = width / 2**level, height / 2**level
        one, other, usable = (_halved(picture, level) for picture in (fixed, moving, clean))
        ladder = _ladder(one)
        for _ in range(8 if level else 3):
            warp = in_pixels(motion_matrix(motion), *size)
            weights = usable * _warped(usable, warp, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
            warped = _warped(other, warp, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
            shifts = _tile_shifts(ladder, _ladder(warped), weights)
            step, covariance = _vote(*shifts, _tile_jacobians(one.shape, size), motion)
            motion = motion + step
            if abs(step).sum() * np.hypot(*size) / 2 < 0.05:
                break
    return Match(motion, covariance)


def _halved(picture: np.ndarray, times: int) -> np.ndarray:
    return cv2.resize(picture, None, fx=0.5**times, fy=0.5**times, interpolation=cv2.INTER_AREA)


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
    fixed: np.ndarray, moving: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's shift in pixels (tile, xy) and its precision (tile, xy, xy), from two ladders."""
    weights = _tiles(weights)
    swapped = _sharpness(moving) > _sharpness(fixed)
    pick = swapped[:, None, None]
    blurry, sharp = (
        np.where(pick, fixed[:, :3], moving[:, :3]),
        np.where(pick, moving[:, 2:], fixed[:, 2:]),
    )
    y, x = np.mgrid[:TILE, :TILE].reshape(2, -1) / TILE - 0.5
    shading = np.broadcast_to(np.float32([x, y, x * 0 + 1]), (len(weights), 3, TILE * TILE))
    terms = np.concatenate([blurry, sharp, shading], axis=1) * weights[:, None]
    gram = (terms @ terms.swapaxes(1, 2)).astype(float)

    # What is left of the blurry tile and its slopes, once blur and shading explain all they can.
    known = gram[:, 3:, 3:] * (1 + 1e-5 * np.eye(gram.shape[1] - 3)) + 1e-12 * np.eye(
        gram.shape[1] - 3
    )
    left = gram[:, :3, :3] - gram[:, :3, 3:] @ np.linalg.solve(known, gram[:, 3:, :3])
    slopes = left[:, :2, :2] + (1e-4 * np.trace(left[:, :2, :2], axis1=1, axis2=2) + 1e-12)[
        :, None, None
    ] * np.eye(2)
    shifts = -np.linalg.solve(slopes, left[:, :2, 2:])[..., 0]
    unexplained = np.maximum(left[:, 2, 2] + (shifts * left[:, :2, 2]).sum(axis=1), 0) + 1e-8
    # Noise alone has slopes too: about this much for each unit that it leaves unexplained.
    strengths, directions = np.linalg.eigh(slopes / unexplained[:, None, None])
    samples = np.maximum((weights**2).sum(axis=1) / 16 - 4, 0)[:, None]
    precisions = np.maximum(strengths - 0.6, 0) * samples
    precisions /= 1 + precisions * _TILE_ERROR_PX**2
    shifts[swapped] *= -1
    return shifts, directions * precisions[:, None] @ directions.swapaxes(1, 2)


def _sharpness(ladder: np.ndarray) -> np.ndarray:
    """Fine detail over coarse, which no change of brightness alters."""
    energy = np.einsum("tlp,tlp->tl", ladder[:, 3:], ladder[:, 3:])
    return energy[:, 0] / (energy.sum(axis=1) + 1e-12)


def _vote(
    shifts: np.ndarray, precisions: np.ndarray, jacobians: np.ndarray, motion: np.ndarray
) -> Match:
    """The step from `motion` that most tiles agree on, and its covariance by their scatter."""
    prior = np.diag(_PLAUSIBLE_MOTION**-2)
    pulls = jacobians.swapaxes(1, 2) @ precisions
    information = pulls @ jacobians
    trust, misses = np.ones(len(shifts)), shifts
    step = np.zeros(6)
    for _ in range(8):
        spread = np.linalg.inv(np.tensordot(trust, information, 1) + prior)
        step = spread @ (np.einsum("t,tmi,ti->m", trust, pulls, shifts) - prior @ motion)
        misses = shifts - jacobians @ step
        trust = 1 / (1 + np.einsum("ti,tij,tj->t", misses, precisions, misses) / 4)
    forces = np.einsum("t,tmi,ti->tm", trust, pulls, misses)
    return Match(step, spread + 2 * spread @ forces.T @ forces @ spread)
