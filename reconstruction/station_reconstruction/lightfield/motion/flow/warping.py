"""Many planes, all moved by the same shifts and mixed from two sources.

Within a cell, the blocks that move alike are one *layer*. Each layer is shifted as a whole cell
and laid on under its weights, so an outline costs one more layer and no work by the pixel.
"""

from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.flow.interpolators import (
    BEFORE,
    INTERPOLATORS,
    TAPS,
    phase,
)
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    filled,
    load,
    prefetch,
    scratch,
    store,
)

_ROWS = 8
"""Of a cell, which is `LANES` px wide."""
_BLOCK_ROWS, _BLOCK_COLUMNS = _ROWS // 2, LANES // 2
_REACHED_ROWS, _REACHED_PX = _ROWS + TAPS - 1, LANES + TAPS - 1
_ALIKE_PX = 0.15
_F = np.float32


class _Layers(NamedTuple):
    """Of one row of cells."""

    places: np.ndarray
    """(layer, [source, the cell's left, shift to the right, shift down])"""
    weights: np.ndarray
    """(layer, y, x)"""


def warp(
    sources: tuple[np.ndarray, np.ndarray],
    shifts: np.ndarray,
    weights: np.ndarray,
    added: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Fills `out` with the weighted sum of the shifted sources, and of `added` (channel, y, x).

    Those and `out` are contiguous float32 (..., channel, y, x). `shifts` (source, y, x, [right,
    down]) say for each block where its px are taken from, and `weights` are (source, y, x). Beyond
    a source, its outermost px repeat.
    """
    height, width = out.shape[-2:]
    rows, columns = height + -height % _ROWS, width + -width % LANES
    spare = (0, rows // 2 - shifts.shape[1]), (0, columns // 2 - shifts.shape[2])
    shifts = np.pad(shifts, [(0, 0), *spare, (0, 0)], "edge")
    weights = np.pad(weights, [(0, 0), (0, rows - height), (0, columns - width)])
    most = columns * _BLOCK_ROWS
    layers = _Layers(buffer("layers", most, 4), buffer("layers' weights", most, _ROWS, LANES))
    first, second, planes = (each.reshape(-1, height, width) for each in (*sources, out))
    _warp((first, second), shifts, weights, added, layers, buffer("band", _ROWS, columns), planes)
    return out


@kernel
def _warp(
    sources: tuple[np.ndarray, np.ndarray],
    shifts: np.ndarray,
    weights: np.ndarray,
    added: np.ndarray,
    layers: _Layers,
    band: np.ndarray,
    out: np.ndarray,
) -> None:
    planes, height, width = out.shape
    whole = width - width % LANES
    for top in range(0, height, _ROWS):
        count = 0
        for left in range(0, width, LANES):
            for source in range(2):
                count = _add_layers(shifts, weights, source, top, left, layers, count)
        band[:] = 0
        for plane in range(planes):  # one by one, so that memory is read along its rows
            for layer in range(count):
                place = layers.places[layer]
                picture = sources[int(place[0])][plane]
                _lay(picture, top, int(place[1]), place[2], place[3], layers.weights[layer], band)
            for y in range(min(_ROWS, height - top)):
                line, sums, more = out[plane, top + y], band[y], added[plane % len(added), top + y]
                for x in range(0, whole, LANES):
                    prefetch(line, x + height * width)
                    store(line, x, load(sums, x) + load(more, x))
                    store(sums, x, filled(0))
                for x in range(whole, width):
                    line[x], sums[x] = sums[x] + more[x], 0


@inlined
def _add_layers(
    shifts: np.ndarray,
    weights: np.ndarray,
    source: int,
    top: int,
    left: int,
    layers: _Layers,
    count: int,
) -> int:
    """Adds one source's layers in one cell to the first `count`, and gives the new count."""
    own, cell = shifts[source, top // 2 :, left // 2 :], weights[source, top:, left:]
    waiting = scratch(_BLOCK_ROWS, _BLOCK_COLUMNS)
    waiting[:] = 0
    for y in range(_ROWS):
        for x in range(LANES):
            waiting[y // 2, x // 2] += cell[y, x]
    for first in range(_BLOCK_ROWS * _BLOCK_COLUMNS):
        row, column = divmod(first, _BLOCK_COLUMNS)
        if waiting[row, column] == 0:
            continue
        seed, laid = own[row, column], layers.weights[count]
        laid[:] = right = down = weight = _F(0)
        for y in range(row, _BLOCK_ROWS):
            for x in range(_BLOCK_COLUMNS):
                shift, share = own[y, x], waiting[y, x]
                if share and max(abs(shift[0] - seed[0]), abs(shift[1] - seed[1])) < _ALIKE_PX:
                    right, down = right + share * shift[0], down + share * shift[1]
                    weight, waiting[y, x] = weight + share, 0
                    for px in range(4):
                        at = 2 * y + px // 2, 2 * x + px % 2
                        laid[at] = cell[at]
        place = layers.places[count]
        place[0], place[1], place[2], place[3] = source, left, right / weight, down / weight
        count += 1
    return count


@inlined
def _lay(
    picture: np.ndarray,
    top: int,
    left: int,
    right: float,
    down: float,
    weights: np.ndarray,
    band: np.ndarray,
) -> None:
    """Adds one layer of one plane to `band`: across first, then down."""
    height, width = picture.shape
    if right == 0 and down == 0 and left + LANES <= width:
        for y in range(min(_ROWS, height - top)):
            line = picture[np.uint32(top + y)]
            prefetch(line, left + picture.size)
            store(band[y], left, load(band[y], left) + load(weights[y], 0) * load(line, left))
        return
    whole_right, whole_down = np.floor(right), np.floor(down)
    across = INTERPOLATORS[phase(right - whole_right)]
    below = INTERPOLATORS[phase(down - whole_down)]
    first, start = top + int(whole_down) - BEFORE, left + int(whole_right) - BEFORE
    halfway, at_border = scratch(_REACHED_ROWS, LANES), scratch(_REACHED_ROWS, _REACHED_PX)
    if not (0 <= first <= height - _REACHED_ROWS and 0 <= start <= width - _REACHED_PX):
        for y in range(_REACHED_ROWS):
            line = picture[np.uint32(min(max(first + y, 0), height - 1))]
            for x in range(_REACHED_PX):
                at_border[y, x] = line[np.uint32(min(max(start + x, 0), width - 1))]
        picture, first, start = at_border, 0, 0
    for y in range(_REACHED_ROWS):
        line, value = picture[np.uint32(first + y)], filled(0)
        prefetch(line, start + height * width)  # the next plane's
        for tap in range(TAPS):
            value += across[tap + 1] * load(line, start + tap)
        store(halfway[y], 0, value)
    for y in range(_ROWS):
        value = filled(0)
        for tap in range(TAPS):
            value += below[tap + 1] * load(halfway[y + tap], 0)
        store(band[y], left, load(band[y], left) + load(weights[y], 0) * value)
