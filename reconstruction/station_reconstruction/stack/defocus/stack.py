"""A fitted burst, ready to render."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.stack.burst import Arrays, Burst, Quality, Setting
from station_reconstruction.stack.defocus import edges, overview
from station_reconstruction.stack.defocus.compensated import compensated
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.detail import Detail, Level
from station_reconstruction.stack.defocus.lens import ThinLens, to_steps
from station_reconstruction.stack.defocus.optics import FittedOptics
from station_reconstruction.stack.defocus.recent import Recent
from station_reconstruction.stack.defocus.shots import shrink_by

ALL_IN_FOCUS = Setting(0, np.inf)
REMEMBERED_PHOTOS = 64


@dataclass(frozen=True)
class _Recipe:
    """All that the tiles of one photo share."""

    top: np.ndarray
    detail: Detail
    weights: dict[int, np.ndarray]


class DefocusStack:
    """The `Stack` of this method."""

    def __init__(
        self,
        optics: FittedOptics,
        layout: DepthMap,
        flows: np.ndarray | None,
        quality: Quality | None,
    ) -> None:
        self._optics, self._layout, self._flows, self._quality = optics, layout, flows, quality
        self._top = optics.shots.whole.shrunk(optics.shrink).slices
        self._position = np.ascontiguousarray(layout.extremes[0][self._top])
        self._further = optics.sharp_shrink()
        self._recipe = Recent(self._make_recipe, REMEMBERED_PHOTOS)
        self._latest = threading.local()

    @classmethod
    def restore(cls, burst: Burst, arrays: Arrays) -> "DefocusStack":
        flows, quality = arrays.get("flows"), arrays.get("quality")
        optics = FittedOptics(
            compensated(burst, flows), ThinLens(*arrays["lens"].tolist()), arrays["misses"]
        )
        layout = DepthMap(arrays["position"], arrays["confidence"], arrays["hints"])
        if quality is None:
            return cls(optics, layout, flows, None)
        psnr_db, *next_shot = quality.tolist()
        return cls(optics, layout, flows, Quality(psnr_db, Setting(*next_shot)))

    def arrays(self) -> Arrays:
        layout, quality = self._layout, self._quality
        arrays = {
            "lens": np.array(self._optics.lens),
            "misses": self._optics.misses,
            "position": layout.position,
            "confidence": layout.confidence,
            "hints": layout.hints,
            "flows": self._flows,
            "quality": None if quality is None else np.r_[quality.psnr_db, quality.next_shot],
        }
        return {name: array for name, array in arrays.items() if array is not None}

    def quality(self) -> Quality | None:
        return self._quality

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        box, channels = region.shrunk(shrink), self._optics.shots.channels
        photos = np.empty((len(settings), box.height, box.width, channels), np.float32)
        for photo, setting in zip(photos, settings, strict=True):
            np.maximum(self._level(Setting(*setting), box, shrink).picture, 0, out=photo)
        return photos

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        return np.maximum(self._sharp_level(region.shrunk(shrink), shrink).picture, 0)

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        box, top, steps = region.shrunk(shrink), self._optics.shrink, self._optics.steps
        confidence = self._layout.confidence[self._top].astype(np.float32)
        if shrink > top:
            position, confidence = (
                shrink_by(each, shrink // top)[box.slices] for each in (self._position, confidence)
            )
            return to_steps(position, steps).clip(0, steps - 1), confidence
        level = self._sharp_level(box, shrink)
        depth = to_steps(edges.sharpened(self._position, top, level), steps)
        if self._further > 1:
            # The overview saw only some of the shots; the detail knows which one is sharpest.
            finer = self._recipe(ALL_IN_FOCUS).detail.depth(level)
            depth = np.where(abs(finer - depth) < steps / overview.MOST_SHOTS, finer, depth)
        return depth.clip(0, steps - 1), edges.interpolated(confidence, top, level)

    def _sharp_level(self, box: Region, shrink: int) -> Level:
        """Depth and the sharp picture of a tile are asked for in turn, and share this work."""
        level = getattr(self._latest, "level", None)
        if level is None or (level.box, level.shrink) != (box, shrink):
            level = self._latest.level = self._level(ALL_IN_FOCUS, box, shrink)
        return level

    def _level(self, setting: Setting, box: Region, shrink: int) -> Level:
        recipe = self._recipe(setting)
        if shrink < recipe.detail.top:
            return recipe.detail.level(recipe.top, recipe.weights, box, shrink)
        picture = shrink_by(recipe.top, shrink // recipe.detail.top)
        return Level(box, shrink, picture[box.slices])

    def _make_recipe(self, setting: Setting) -> _Recipe:
        optics, sharp = self._optics, setting == ALL_IN_FOCUS
        target = optics.target(setting)
        view = optics.overview(optics.spread() if sharp else optics.nearest(target))
        picture = optics.shots.from_working(view.photo(self._layout, target))
        further = self._further if sharp else 1
        detail = Detail(optics, self._position[::further, ::further], optics.shrink * further)
        return _Recipe(shrink_by(picture, further), detail, detail.weights(target))
