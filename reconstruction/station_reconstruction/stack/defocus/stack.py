"""A fitted burst, ready to render."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region
from station_reconstruction.stack.burst import Arrays, Quality, Setting
from station_reconstruction.stack.defocus import edges, fusion, overview, quality, scene
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.detail import Detail, Level
from station_reconstruction.stack.defocus.lens import to_steps
from station_reconstruction.stack.defocus.optics import FittedOptics
from station_reconstruction.stack.defocus.overview import Overview
from station_reconstruction.stack.defocus.widening import widened

ALL_IN_FOCUS = Setting(0, np.inf)
REMEMBERED_PHOTOS = 64


@dataclass(frozen=True)
class _SharedByTiles:
    """One photo's overview, and the weights of its finer octaves."""

    top: np.ndarray
    weights: dict[int, np.ndarray]


class DefocusStack:
    """The `Stack` of this method. `fused` is `scene.fused`, if that is at hand."""

    def __init__(
        self,
        optics: FittedOptics,
        depth: DepthMap,
        flows: np.ndarray | None,
        fused: np.ndarray | None = None,
    ) -> None:
        self._optics, self._depth, self._flows, self._fused = optics, depth, flows, fused
        self._shots = optics.shots
        self._position, self._confidence = (
            np.ascontiguousarray(each[self._shots.top.slices], np.float32) for each in depth
        )
        self._detail = Detail(optics, self._position)
        self._overview = lru_cache(1)(self._make_overview)
        self._shared = lru_cache(REMEMBERED_PHOTOS)(self._make_shared)
        self._making, self._latest = threading.Lock(), threading.local()

    def arrays(self) -> Arrays:
        arrays = {"lens": np.array(self._optics.lens), "misses": self._optics.offsets}
        flows = {} if self._flows is None else {"flows": self._flows}
        return arrays | self._depth._asdict() | flows

    def quality(self) -> Quality | None:
        return quality.assess(self._optics, self._depth)

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        box, channels = region.shrunk(shrink), self._shots.channels
        photos = np.empty((len(settings), box.height, box.width, channels), np.float32)
        for photo, setting in zip(photos, settings, strict=True):
            np.maximum(self._level(Setting(*setting), box, shrink).picture, 0, out=photo)
        return photos

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        return np.maximum(self._sharp_level(region.shrunk(shrink), shrink).picture, 0)

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        box, top, steps = region.shrunk(shrink), self._shots.shrink, self._optics.steps
        if shrink >= top:
            position, confidence = (
                block_means(each, shrink // top)[box.slices]
                for each in (self._position, self._confidence)
            )
        else:
            level = self._sharp_level(box, shrink)
            position = edges.sharpened(self._position, top, level)
            confidence = edges.interpolated(self._confidence, top, level)
        return to_steps(position, steps).clip(0, steps - 1), confidence

    def _sharp_level(self, box: Region, shrink: int) -> Level:
        """Depth and the sharp picture of a tile are asked for in turn, and share this work."""
        level = getattr(self._latest, "level", None)
        if level is None or (level.box, level.shrink) != (box, shrink):
            level = self._latest.level = self._level(ALL_IN_FOCUS, box, shrink)
        return level

    def _level(self, setting: Setting, box: Region, shrink: int) -> Level:
        with self._making:  # which fills the cores, and should happen once
            shared = self._shared(setting)
        if shrink < self._shots.shrink:
            return self._detail.level(shared.top, shared.weights, box, shrink)
        return Level(box, shrink, block_means(shared.top, shrink // self._shots.shrink)[box.slices])

    def _make_shared(self, setting: Setting) -> _SharedByTiles:
        target = self._optics.target(setting)
        working = self._sharp() if setting == ALL_IN_FOCUS else self._photo(target)
        picture = self._shots.from_working(working[self._shots.top.slices])
        return _SharedByTiles(picture, self._detail.weights(target))

    def _photo(self, target: np.ndarray) -> np.ndarray:
        optics, position = self._optics, self._depth.position
        widest = optics.settings[:, 1].min()
        possible = np.maximum(target, [-np.inf, widest])
        chosen = overview.nearest_shots(optics.settings, possible, optics.steps)
        photo = self._overview(tuple(chosen)).photo(position, possible)
        if target[0, 1] >= widest:
            return photo
        blur = optics.lens.blur_per_step / self._shots.shrink / widest
        radii = blur * (target[0, 0] - to_steps(position, optics.steps))
        return widened(photo, radii, widest / target[0, 1])

    def _sharp(self) -> np.ndarray:
        shots = self._shots
        if shots.count <= overview.MOST_SHOTS and overview.has_narrow_shots(shots.settings):
            view = self._overview(tuple(range(shots.count)))
            return view.photo(self._depth.position, np.array([ALL_IN_FOCUS]))
        fused = scene.fused(shots, scene.contrasts(shots)) if self._fused is None else self._fused
        return fusion.restored(fused, scene.least_blur(self._optics, self._depth))

    def _make_overview(self, chosen: tuple[int, ...]) -> Overview:
        pictures = [self._shots.overview(shot) for shot in chosen]
        return Overview(pictures, self._optics.estimator(chosen))
