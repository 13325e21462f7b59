"""Mends a draft with a small network, which `training/lightfield` makes.

A linear estimate smears what is not one surface in a patch, above all a moving outline.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import cache
from importlib import resources
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.drafting import Draft, Tile, tiles
from station_reconstruction.lightfield.motion.ingredients import GRID, corrections, ingredients

_RIM_PX = 8
_LEAST_NEED = 0.1
_SMALL_ERROR, _LARGE_ERROR = 0.012, 0.02
"""As the draft's expected error grows between these, so does the network's share."""


class Mending(NamedTuple):
    top: int
    left: int
    change: np.ndarray
    """(view, y, x)"""
    colour: np.ndarray
    """(channel, y, x): what `change` is a multiple of."""


def mendings(draft: Draft, pool: Executor) -> Iterator[Mending]:
    """Starts on a whole draft. It has none unless its grid is the one that the network knows.

    What stands still is left alone: the network adds nothing there, and would flicker.
    """
    doubt = (draft.maps.error - _SMALL_ERROR) / (_LARGE_ERROR - _SMALL_ERROR)
    moving = cv2.resize(cv2.blur(np.float32(draft.motion.clearance == 0), (3, 3)), doubt.T.shape)
    need = np.maximum(2 * draft.maps.changing - 1, moving) * doubt.clip(0, 1)
    jobs = _needy_tiles(need) if draft.window.codes.shape[1:] == GRID else ()
    return pool.map(lambda job: _mending(draft, *job), jobs)


def mend(views: np.ndarray, mendings: Iterable[Mending]) -> None:
    """In place, in the draft's views or a copy."""
    for mending in list(mendings):  # all have to see the same draft
        _add(views, *mending)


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


def _mending(draft: Draft, tile: Tile, seen: Tile, share: np.ndarray) -> Mending:
    (rows, columns), top, left = tile, seen[0].start, seen[1].start
    given, colour = ingredients(draft, (top, left), (seen[0].stop - top, seen[1].stop - left))
    named = given._asdict() | {"corrections": corrections(given.codes)}
    [[change]] = _session().run(None, {name: each[None] for name, each in named.items()})
    own = np.s_[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    return Mending(rows.start, columns.start, change[own].copy(), colour[own] * share)


@kernel
def _add(views: np.ndarray, top: int, left: int, change: np.ndarray, colour: np.ndarray) -> None:
    for view in range(len(change)):
        for c in range(len(colour)):
            for y in range(change.shape[1]):
                line = views[view, c, top + y, left:]
                for x in range(change.shape[2]):
                    line[x] += change[view, y, x] * colour[c, y, x]


@cache
def _session() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # the tiles already fill the cores
    options.enable_cpu_mem_arena = False  # it would keep the largest tiles' memory for good
    model = resources.files(__package__).joinpath("refine.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
