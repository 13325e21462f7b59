"""Depth to the pixel: where depth jumps, each pixel sides with the neighbour of its own colour."""

import cv2
import numpy as np

from station_reconstruction.stack.defocus.detail import Level, doubled

JUMP = 0.04
"""Of the modelled range, within three pixels."""

PULL = 0.004
"""What one coarse pixel of distance costs, squared, against squared differences of colour."""

SAME_COLOUR = 0.05
"""A difference in the root of the working curve that halves a neighbour's weight."""

_TAPS = np.array(
    [(y, x) for y in range(-3, 4) for x in range(-3, 4) if y * y + x * x in (0, 1, 2, 4, 8, 9)]
)
_AROUND = np.ones((3, 3), np.uint8)


def snapped(position: np.ndarray, sharp: np.ndarray) -> np.ndarray:
    """A whole map (y, x) whose outlines follow those of the working picture `sharp` (y, x, 3).

    Beside a jump, a pixel takes the median depth around it, weighted by likeness of colour.
    """
    reach = int(abs(_TAPS).max())
    near = cv2.morphologyEx(position, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 1.5 * JUMP
    y, x = np.nonzero(near)
    depths, colours = (
        cv2.copyMakeBorder(each, *[reach] * 4, cv2.BORDER_REPLICATE)
        for each in (position, np.sqrt(sharp.clip(0)))
    )
    own, steps = (y + reach) * depths.shape[1] + x + reach, _TAPS @ [depths.shape[1], 1]
    found, colours = position.copy(), colours.reshape(-1, 3)
    for part in (slice(start, start + 4096) for start in range(0, len(own), 4096)):
        around = own[part, None] + steps
        around = np.take_along_axis(around, depths.take(around).argsort(1), 1)
        unlike = colours.take(around, 0) - colours[own[part], None]
        weight = 1 / (np.einsum("ptc,ptc->pt", unlike, unlike) + SAME_COLOUR**2)
        total = weight.cumsum(1)
        median = (total > total[:, -1:] / 2).argmax(1)
        found[y[part], x[part]] = depths.take(around[np.arange(len(around)), median])
    return found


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
