"""Refines an estimate with a small network, which `training/lightfield` makes.

A linear estimate smears what is not one surface in a patch, above all a moving outline.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.refine.inputs import GRID, corrections, network_inputs
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate, Tile
from station_reconstruction.networks import load_network

_RIM_PX = _CELL_PX = 8
_CALL_CELLS, _MOST_CELLS = 30, 26
"""What one more run of the network costs besides its cells, and the longest side of one."""
_LEAST_NEED = 0.1
_SMALL_ERROR, _LARGE_ERROR = 0.012, 0.02
"""As the estimate's expected error grows between these, so does the network's share."""


class Refinement(NamedTuple):
    top: int
    left: int
    change: np.ndarray
    """(view, y, x)"""
    colour: np.ndarray
    """(channel, y, x): what `change` is a multiple of."""


def refinements(estimate: LinearEstimate, mapping: Callable = map) -> Iterator[Refinement]:
    """Starts on a whole estimate. It has none unless its grid is the one that the network knows.

    What stands still is left alone: the network adds nothing there, and would flicker.
    """
    doubt = (estimate.maps.error - _SMALL_ERROR) / (_LARGE_ERROR - _SMALL_ERROR)
    moving = cv2.resize(cv2.blur(np.float32(estimate.motion.clearance == 0), (3, 3)), doubt.T.shape)
    need = (
        np.maximum(2 * estimate.maps.changing - 1, moving) * doubt.clip(0, 1) * estimate.maps.fresh
    )
    jobs = _needy_tiles(need) if estimate.window.codes.shape[1:] == GRID else ()
    return mapping(lambda job: _refinement(estimate, *job), jobs)


def refine(views: np.ndarray, refinements: Iterable[Refinement]) -> None:
    """In place, in the estimate's views or a copy."""
    for refinement in list(refinements):  # all have to see the same estimate
        _add(views, *refinement)


def _needy_tiles(need: np.ndarray) -> Iterator[tuple[Tile, Tile, np.ndarray]]:
    """Tiles over each region that is somewhere in full need, with their rims and their need."""
    count, regions = cv2.connectedComponents((need > _LEAST_NEED).astype(np.uint8))
    wanted = (np.bincount(regions[need == 1], minlength=count) > 0)[regions]
    spare = [(0, -side % _CELL_PX) for side in need.shape]
    cells = np.pad(wanted, spare).reshape(-1, _CELL_PX, -(-need.shape[1] // _CELL_PX), _CELL_PX)
    for box in _cover(cells.max((1, 3)), 0, 0)[1]:
        tile, seen = (
            tuple(
                slice(max(_CELL_PX * span.start - rim, 0), min(_CELL_PX * span.stop + rim, side))
                for span, side in zip(box, need.shape, strict=True)
            )
            for rim in (0, _RIM_PX)
        )
        yield tile, seen, need[tile] * wanted[tile]


def _cover(cells: np.ndarray, top: int, left: int) -> tuple[float, list[Tile]]:
    """Rectangles over the true cells, and their cost. Each is cut in two where that saves most."""
    rows, columns = np.flatnonzero(cells.any(1)), np.flatnonzero(cells.any(0))
    if not len(rows):
        return 0, []
    cells = cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    top, left, (height, width) = top + int(rows[0]), left + int(columns[0]), cells.shape
    rim = 2 * _RIM_PX / _CELL_PX
    whole = (height + rim) * (width + rim) + _CALL_CELLS
    box: Tile = slice(top, top + height), slice(left, left + width)
    if whole < 4 * _CALL_CELLS:
        return whole, [box]
    counts = cells.sum(1 if height > width else 0)
    middle = np.arange(len(counts) // 4, len(counts) - len(counts) // 4)
    at = int(middle[np.argmin(counts[middle] + abs(middle - len(counts) / 2) / 100)])
    if height > width:
        first, second = _cover(cells[:at], top, left), _cover(cells[at:], top + at, left)
    else:
        first, second = _cover(cells[:, :at], top, left), _cover(cells[:, at:], top, left + at)
    if first[0] + second[0] < whole or max(height, width) > _MOST_CELLS:
        return first[0] + second[0], first[1] + second[1]
    return whole, [box]


def _refinement(estimate: LinearEstimate, tile: Tile, seen: Tile, share: np.ndarray) -> Refinement:
    (rows, columns), top, left = tile, seen[0].start, seen[1].start
    given, colour = network_inputs(estimate, (top, left), (seen[0].stop - top, seen[1].stop - left))
    named = given._asdict() | {"corrections": corrections(given.codes)}
    [[change]] = load_refiner().run(None, {name: each[None] for name, each in named.items()})
    own = np.s_[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    return Refinement(rows.start, columns.start, change[own].copy(), colour[own] * share)


@kernel
def _add(views: np.ndarray, top: int, left: int, change: np.ndarray, colour: np.ndarray) -> None:
    for view in range(len(change)):
        for c in range(len(colour)):
            for y in range(change.shape[1]):
                line = views[view, c, top + y, left:]
                for x in range(change.shape[2]):
                    line[x] += change[view, y, x] * colour[c, y, x]


@cache
def load_refiner() -> Any:
    """On one thread, since the tiles already fill the cores."""
    return load_network(__package__, "refine.onnx", threads=1)
