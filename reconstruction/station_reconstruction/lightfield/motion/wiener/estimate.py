"""The linear estimate of a frame's views, made tile by tile."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.memory import buffer
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.flow.compensation import sample
from station_reconstruction.lightfield.motion.flow.occlusion import suppress_occluders
from station_reconstruction.lightfield.motion.flow.trajectories import Motion
from station_reconstruction.lightfield.motion.key_frames import brightening, is_key
from station_reconstruction.lightfield.motion.noise import Noise
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.wiener.covariance import frames_counted
from station_reconstruction.lightfield.motion.wiener.filtering import (
    Variances,
    deblurring,
    levels_of,
    unmix,
)
from station_reconstruction.lightfield.motion.wiener.hypotheses import (
    ANYWHERE,
    AT_OUTLINE,
    CHANGES,
    HYPOTHESES,
    IN_A_SCAN,
    IS_STEADY,
    IS_STILL,
    PARALLAX,
    STILL,
)
from station_reconstruction.lightfield.motion.wiener.models import Models
from station_reconstruction.lightfield.motion.wiener.selection import Guesses, select_hypotheses
from station_reconstruction.lightfield.motion.wiener.spectra import (
    HOP,
    PATCH,
    Spectra,
    analyse,
    patch_count,
    synthesise,
)
from station_reconstruction.lightfield.motion.window import Window

Tile = tuple[slice, ...]
Area = tuple[tuple[int, int], tuple[int, int]]
"""Top and left, then height and width."""
_TILE_PX = 208
"""Each thread holds one tile's spectra, so this bounds the memory."""
_USUAL_CYCLE, _FEW_FRAMES, _SLOW_SLIDE = 25, 4, 0.12
"""A place changes in full once it lacks a few frames of a cycle, or surfaces slide past it."""
_TRUE_NOISE = 0.7
"""Of what is measured as noise. The rest is fine detail, which the filter had better keep."""
_NOTICEABLE_PX = 0.3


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
    fresh: np.ndarray
    """0 where the views are a key frame's, which are finished already, and 1 far from there."""


class _Patches(NamedTuple):
    """(row, column) of a tile."""

    hypotheses: np.ndarray
    errors: np.ndarray
    fresh: np.ndarray
    """False for those that are taken from a key frame."""


class _Judgement(NamedTuple):
    """Of some patches."""

    motion: np.ndarray
    noise: np.ndarray
    levels: Variances
    hypotheses: np.ndarray
    still_costs: np.ndarray


def tiles(top: int, left: int, height: int, width: int) -> list[Tile]:
    """Rows and columns that cover a rectangle about evenly, in steps of whole `LANES`."""

    def spans(start: int, pixels: int) -> list[slice]:
        count, stop = math.ceil(pixels / _TILE_PX), start + pixels
        step = LANES * math.ceil(pixels / count / LANES)
        return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]

    return list(product(spans(top, height), spans(left, width)))


class LinearEstimate:
    def __init__(
        self, window: Window, motion: Motion, noise: Noise, room: np.ndarray | None = None
    ) -> None:
        """The views are made in `room` (view, channel, y, x), if it is given."""
        self.window, self.motion, self.noise = window, motion, noise
        shape = window.codes[0].size, *window.shape
        self.views = np.empty(shape, np.float32) if room is None else room
        self._patches: dict[tuple[int, int], _Patches] = {}

    def fill(self, mapping: Callable = map, key: "LinearEstimate | None" = None) -> Iterator[None]:
        """Steps through the tiles, perhaps by a pool's `map`. After the last, it is whole.

        What has not changed since an earlier `key` frame is taken from its finished views.
        """
        return mapping(
            partial(self._fill, self._models(), key), tiles(0, 0, *self.window.shape[1:])
        )

    def still_costs(self) -> np.ndarray:
        """For each patch, the negative log likelihood of its likeliest still hypothesis."""
        costs, models = [], self._models()
        for tile in tiles(0, 0, *self.window.shape[1:]):
            grid, area = _patches_over(tile)
            spectra = self._spectra(area, np.ones(grid, bool))
            costs.append(self._judged(spectra, area, None, models).still_costs)
        return np.concatenate(costs)

    def _models(self) -> Models:
        order = self.window.code_order
        return Models(self.window.codes[order], self.window.times[order])

    def _fill(self, models: Models, key: "LinearEstimate | None", tile: Tile) -> None:
        out = self.views[..., tile[0], tile[1]]
        views, channels, height, width = out.shape
        (grid, area), corner = _patches_over(tile), (tile[0].start, tile[1].start)
        patches = _Patches(np.zeros(grid, int), np.zeros(grid, np.float32), np.ones(grid, bool))
        hypotheses, errors, fresh = self._patches[corner] = patches
        guesses = self._inherit(key, tile) if key else None
        if key and fresh.all():
            key = None
        elif key:
            gain = brightening(key.window, key.motion, self.window, self.motion)
            np.multiply(key.views[..., tile[0], tile[1]], gain, out)
        if not fresh.any():
            return
        spectra = self._spectra(area, fresh)
        motion, noise, levels, chosen, _ = self._judged(spectra, area, guesses, models)
        gains = deblurring(motion, self.window.exposure_share)
        levels = levels._replace(noise=np.float32(_TRUE_NOISE) * levels.noise)
        left = unmix(spectra, levels, chosen, gains, models)
        hypotheses[fresh], errors[fresh] = chosen, np.sqrt(2 * noise + left)
        made = buffer("pictures", area[1][0], channels, views, area[1][1])
        lacking = synthesise(spectra, 1 / errors**2, made)
        if key:
            _blend(made, lacking, _spans(fresh), corner, (height, width), self.views)
        else:
            out[:] = made[HOP : HOP + height, :, :, HOP : HOP + width].transpose(2, 1, 0, 3)

    def _inherit(self, key: "LinearEstimate", tile: Tile) -> Guesses | None:
        """Takes over a tile's patches from a key frame, and leaves fresh those that change."""
        (_, area), corner = _patches_over(tile), (tile[0].start, tile[1].start)
        hypotheses, errors, fresh = self._patches[corner]
        hypotheses[:], errors[:], _ = key._patches[corner]
        frames = self.window.number - key.window.number
        fresh[:] = ~(IS_STILL[hypotheses] & key.motion.calm(*area, HOP, frames))
        travel, slide = frames * key.motion.speeds(*area, HOP)
        if is_key(self.window.number) or slide.max() >= HOP:
            return None  # outlines have left their patches
        settled = IS_STEADY[hypotheses] & (slide < _NOTICEABLE_PX) & (travel < HOP / 2)
        return Guesses(hypotheses[fresh], settled[fresh])

    def _judged(
        self, spectra: Spectra, area: Area, guesses: Guesses | None, models: Models
    ) -> _Judgement:
        noise = self.noise.variance(spectra.means.mean(1)).astype(np.float32)
        motion = self.motion.averaged(*area, HOP)[spectra.places]
        levels = levels_of(spectra, noise, motion[:, 0])
        situations = np.where(
            motion[:, 4] > 0, AT_OUTLINE, IN_A_SCAN if self.motion.scan else ANYWHERE
        )
        signal, floor = (each[:, 0] for each in levels)
        found = select_hypotheses(spectra, signal, floor, situations, guesses, models)
        return _Judgement(motion, noise, levels, *found)

    def _spectra(self, area: Area, chosen: np.ndarray) -> Spectra:
        """Of the frames at the chosen ones of (row, column), with room for those of the views."""
        places, spans = np.flatnonzero(chosen), _spans(chosen)
        window, motion, order = self.window, self.motion, self.window.code_order
        (views, channels, _, _), (corner, (height, width)) = self.views.shape, area
        samples = buffer("pictures", height, channels, len(order), width)
        sample(window, motion, order, corner, samples, spans)
        sliding, reference = motion.sliding[np.ix_(*motion.blocks(*area))], int(order.argmin())
        suppress_occluders(
            samples, reference, (window.times - window.times[0])[order], sliding, motion.noise
        )
        room = buffer("spectra", len(places), channels, HOP, max(len(order), views), 2 * LANES)
        return analyse(samples, reference, places, room)

    @cached_property
    def _all_patches(self) -> _Patches:
        grid = [patch_count(side) for side in self.window.shape[1:]]
        whole = _Patches(np.empty(grid, int), np.empty(grid, np.float32), np.empty(grid, bool))
        for (top, left), parts in sorted(self._patches.items()):
            for target, part in zip(whole, parts, strict=True):
                own = target[top // HOP :, left // HOP :][: len(part), : part.shape[1]]
                own[:] = part[:, : own.shape[1]]
        return whole

    @property
    def patch_parallax(self) -> np.ndarray:
        """(row, column): how far each patch's disparity is from 0, in px per view."""
        return PARALLAX[self._all_patches.hypotheses]

    def by_pixel(self, by_patch: np.ndarray) -> np.ndarray:
        """From (row, column) of the patches to (y, x), both float32."""
        place, size = np.array([[1, 0, 0.5], [0, 1, 0.5]]) / HOP, self.window.shape[:0:-1]
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        return cv2.warpAffine(by_patch, place, size, flags=flags, borderMode=border)

    @cached_property
    def maps(self) -> Maps:
        size, window = self.window.shape[:0:-1], self.window
        counts = {change: frames_counted(change, window.times) for change in [STILL, *CHANGES]}
        by_hypothesis = np.array([counts[each.change] for each in HYPOTHESES], np.float32)
        hypotheses, errors, fresh = self._all_patches
        counted, error = self.by_pixel(by_hypothesis[hypotheses]), self.by_pixel(errors)
        sliding = cv2.resize(self.motion.sliding, size)
        lacking = (len(window.times) if window.whole else _USUAL_CYCLE) - counted
        changing = (lacking / _FEW_FRAMES + sliding / _SLOW_SLIDE).clip(0, 1)
        return Maps(changing, counted, error, sliding, self.by_pixel(fresh.astype(np.float32)))


def _patches_over(tile: Tile) -> tuple[tuple[int, int], Area]:
    """How many rows and columns of patches a tile needs, and what they cover."""
    rows, columns = (patch_count(span.stop - span.start) for span in tile)
    columns |= 1  # odd, to fill the lanes
    corner = tile[0].start - HOP, tile[1].start - HOP
    return (rows, columns), (corner, ((rows + 1) * HOP, (columns + 1) * HOP))


def _spans(patches: np.ndarray) -> np.ndarray:
    """What the chosen ones of bool (row, column) cover, as `sample` takes it."""
    covered = np.pad(patches, [(1, 1), (0, 0)])
    covered, starts = covered[1:] | covered[:-1], np.arange(patches.shape[1]) * HOP
    first = np.where(covered, starts, starts[-1]).min(1) // LANES * LANES
    stop = -(-np.where(covered, starts + PATCH, 0).max(1) // LANES) * LANES
    return np.column_stack([first, np.maximum(first, stop)]).repeat(HOP // 2, 0)


@kernel
def _blend(
    made: np.ndarray,
    kept: np.ndarray,
    spans: np.ndarray,
    corner: tuple[int, int],
    size: tuple[int, int],
    views: np.ndarray,
) -> None:
    """Within a tile's `spans`, adds what `synthesise` has made to the share `kept` of the views."""
    (top, left), (height, width) = corner, size
    for y in range(HOP, HOP + height):
        start, stop = max(spans[y // 2, 0], HOP), min(spans[y // 2, 1], HOP + width)
        for c in range(views.shape[1]):
            for view in range(len(views)):
                new, share = made[y, c, view, start:stop], kept[y, start:stop]
                line = views[view, c, top + y - HOP, left + start - HOP :]
                for x in range(len(new)):
                    line[x] = new[x] + share[x] * line[x]
