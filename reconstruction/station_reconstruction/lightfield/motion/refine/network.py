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
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate, Tile, tiles
from station_reconstruction.networks import load_network

_RIM_PX = 8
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
    need = np.maximum(2 * estimate.maps.changing - 1, moving) * doubt.clip(0, 1)
    jobs = _needy_tiles(need) if estimate.window.codes.shape[1:] == GRID else ()
    return mapping(lambda job: _refinement(estimate, *job), jobs)


def refine(views: np.ndarray, refinements: Iterable[Refinement]) -> None:
    """In place, in the estimate's views or a copy."""
    for refinement in list(refinements):  # all have to see the same estimate
        _add(views, *refinement)


def _needy_tiles(need: np.ndarray) -> Iterator[tuple[Tile, Tile, np.ndarray]]:
    """Tiles around each region that is somewhere in full need, with that region's need alone."""
    _, regions, boxes, _ = cv2.connectedComponentsWithStats((need > _LEAST_NEED).astype(np.uint8))
    for region in np.unique(regions[need == 1]):
        left, top, width, height, _ = boxes[region].tolist()
        for tile in tiles(top, left, height, width):
            if (own := regions[tile] == region).any():
                yield (
                    tile,
                    _with_rim(tile, (top, top + height), (left, left + width)),
                    need[tile] * own,
                )


def _with_rim(tile: Tile, *bounds: tuple[int, int]) -> Tile:
    """From an even corner. The region's own border needs none, since the need fades there."""
    return tuple(
        slice(max(span.start - _RIM_PX, first) // 2 * 2, min(span.stop + _RIM_PX, stop))
        for span, (first, stop) in zip(tile, bounds, strict=True)
    )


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
