"""The linear estimate of a frame's views, made tile by tile."""

import math
import threading
from functools import cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.covariance import frames_counted
from station_reconstruction.lightfield.motion.covering import uncover
from station_reconstruction.lightfield.motion.kinds import CHANGES, KINDS, STILL
from station_reconstruction.lightfield.motion.lanes import LANES, aligned
from station_reconstruction.lightfield.motion.models import Models
from station_reconstruction.lightfield.motion.noise import Noise
from station_reconstruction.lightfield.motion.paths import Motion
from station_reconstruction.lightfield.motion.sampling import sample
from station_reconstruction.lightfield.motion.spectra import HOP, analyse, patch_count, synthesise
from station_reconstruction.lightfield.motion.unmixing import unmix
from station_reconstruction.lightfield.motion.window import Window

Tile = tuple[slice, ...]
_TILE_PX = 280
"""Each thread holds one tile's spectra, so this bounds the memory."""
_USUAL_CYCLE, _FEW_FRAMES, _SLOW_SLIDE = 25, 4, 0.12
"""A place changes in full once it lacks a few frames of a cycle, or surfaces slide past it."""
_buffers = threading.local()


class Maps(NamedTuple):
    """float32 (y, x)"""

    changing: np.ndarray
    """From 0, where all frames tell of the wanted one alike, to 1."""
    counted: np.ndarray
    """How many frames."""
    error: np.ndarray
    """The root mean square to be expected."""
    sliding: np.ndarray
    """As in `Motion`."""


def tiles(top: int, left: int, height: int, width: int) -> list[Tile]:
    """Rows and columns that cover a rectangle about evenly, in steps of whole `LANES`."""

    def spans(start: int, pixels: int) -> list[slice]:
        count, stop = math.ceil(pixels / _TILE_PX), start + pixels
        step = LANES * math.ceil(pixels / count / LANES)
        return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]

    return list(product(spans(top, height), spans(left, width)))


class Draft:
    """Whole once `fill` has been called for each of `tiles`, by any threads."""

    def __init__(self, window: Window, motion: Motion, noise: Noise) -> None:
        self.window, self.motion, self.noise = window, motion, noise
        channels, height, width = window.shape
        self.views = np.empty((window.codes[0].size, channels, height, width), np.float32)
        self.tiles = tiles(0, 0, height, width)
        order = window.code_order
        self._models = Models(window.codes[order], window.times[order])
        counts = {change: frames_counted(change, window.times) for change in [STILL, *CHANGES]}
        self._counts = np.array([counts[kind.change] for kind in KINDS])
        self._by_patch = np.empty((2, patch_count(height), patch_count(width)), np.float32)

    def fill(self, tile: Tile) -> None:
        window, motion, order = self.window, self.motion, self.window.code_order
        out = self.views[(..., *tile)]
        views, channels, height, width = out.shape
        rows, columns = patch_count(height), patch_count(width) | 1  # odd, to fill the lanes
        top, left = (span.start for span in tile)
        area = (top - HOP, left - HOP), ((rows + 1) * HOP, (columns + 1) * HOP)

        def pictures(count: int) -> np.ndarray:
            return _buffer("pictures", area[1][0], channels, count, area[1][1])

        samples, reference = pictures(len(order)), int(order.argmin())
        sample(window, motion, order, area[0], samples)
        sliding = motion.sliding[np.ix_(*motion.blocks(*area))]
        uncover(samples, reference, (window.times - window.times[0])[order], sliding, motion.noise)
        room = _buffer("spectra", rows * columns, channels, HOP, max(len(order), views), 2 * LANES)
        spectra = analyse(samples, reference, room)
        noise = self.noise.variance(spectra.means.mean(1)).astype(np.float32)
        kinds, errors = unmix(spectra, noise, motion.averaged(*area, HOP), self._models)
        synthesise(spectra, 1 / errors, made := pictures(views))
        out[:] = made[HOP : HOP + height, :, :, HOP : HOP + width].transpose(2, 1, 0, 3)
        found = np.reshape([self._counts[kinds], errors], (2, rows, columns))
        own = self._by_patch[:, top // HOP :, left // HOP :][:, :rows, : patch_count(width)]
        own[:] = found[..., : own.shape[2]]

    @cached_property
    def maps(self) -> Maps:
        size, window = self.window.shape[:0:-1], self.window
        place = np.array([[1, 0, 0.5], [0, 1, 0.5]]) / HOP
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        counted, error = (
            cv2.warpAffine(each, place, size, flags=flags, borderMode=border)
            for each in self._by_patch
        )
        sliding = cv2.resize(self.motion.sliding, size)
        lacking = (len(window.times) if window.whole else _USUAL_CYCLE) - counted
        changing = (lacking / _FEW_FRAMES + sliding / _SLOW_SLIDE).clip(0, 1)
        return Maps(changing, counted, error, sliding)


def _buffer(name: str, *shape: int) -> np.ndarray:
    """This thread's, kept between tiles: fresh memory costs as much as filling it twice."""
    size = math.prod(shape)
    if len(getattr(_buffers, name, ())) < size:
        setattr(_buffers, name, aligned(size))
    return getattr(_buffers, name)[:size].reshape(shape)
