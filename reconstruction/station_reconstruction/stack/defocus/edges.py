"""Depth to the pixel: where depth jumps, each pixel sides with the neighbour of its own colour."""

import cv2
import numpy as np

from station_reconstruction.stack.defocus.detail import Level, doubled

JUMP = 0.04
"""Of the modelled range, within three pixels."""

PULL = 0.004
"""What one coarse pixel of distance costs, squared, against squared differences of colour."""

_AROUND = np.ones((3, 3), np.uint8)


def interpolated(values: np.ndarray, top: int, level: Level) -> np.ndarray:
    """`values` (y, x), a whole map at shrink `top`, smoothly enlarged for a level."""
    if level.shrink == top or level.coarser is None:
        return values[level.box.slices]
    return doubled(interpolated(values, top, level.coarser), level.coarser.box, level.box)


def sharpened(position: np.ndarray, top: int, level: Level) -> np.ndarray:
    """`position` (y, x), a whole map at shrink `top`, on a level of the all-in-focus picture."""
    if level.shrink == top or level.coarser is None:
        return position[level.box.slices]
    coarser = level.coarser
    known = sharpened(position, top, coarser)
    found = np.ascontiguousarray(doubled(known, coarser.box, level.box))
    jumps = (cv2.morphologyEx(known, cv2.MORPH_GRADIENT, _AROUND) > JUMP).view(np.uint8)
    y, x = np.nonzero(doubled(jumps, coarser.box, level.box, cv2.INTER_NEAREST))
    rows, row_gaps = _neighbours(y + level.box.y, coarser.box.y, coarser.box.height)
    columns, column_gaps = _neighbours(x + level.box.x, coarser.box.x, coarser.box.width)
    around = (rows[:, None] * coarser.box.width + columns).reshape(9, -1)
    colours = coarser.picture.reshape(-1, level.picture.shape[2])
    unlike = colours.take(around, 0) - level.picture[y, x]
    cost = np.einsum("npc,npc->np", unlike, unlike)
    cost += PULL * (row_gaps[:, None] + column_gaps).reshape(9, -1)
    found[y, x] = known.take(np.take_along_axis(around, cost.argmin(0)[None], 0)[0])
    return found


def _neighbours(fine: np.ndarray, start: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: the three nearest coarse pixels within a box, and their squared distances."""
    coarse = (fine // 2 + np.array([[-1], [0], [1]])).clip(start, start + length - 1)
    return coarse - start, np.square(coarse + 0.25 - fine / 2, dtype=np.float32)
