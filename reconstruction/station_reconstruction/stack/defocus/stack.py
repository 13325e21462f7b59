"""A fitted burst, ready to render."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.stack.burst import Arrays, Burst, Quality, Setting
from station_reconstruction.stack.defocus import edges, overview
from station_reconstruction.stack.defocus.detail import Detail, Level
from station_reconstruction.stack.defocus.estimates import Estimator
from station_reconstruction.stack.defocus.layout import Layout
from station_reconstruction.stack.defocus.lens import Lens, to_steps
from station_reconstruction.stack.defocus.overview import Overview
from station_reconstruction.stack.defocus.shots import Shots, shrink_by
from station_reconstruction.stack.defocus.steadied import Steadied

ALL_IN_FOCUS = Setting(0, np.inf)
REMEMBERED_PHOTOS = 64
DEEP_STACK_SHRINK = 4
"""With more shots than an overview takes, the sharp picture keeps only this coarse a part of it."""

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Like `lru_cache`, but threads that want the same value wait for one of them to make it."""

    def __init__(self, make: Callable[[Key], Value], size: int) -> None:
        self._make, self._size, self._lock = make, size, threading.Lock()
        self._slots: OrderedDict[Key, tuple[threading.Lock, list[Value]]] = OrderedDict()

    def __call__(self, key: Key) -> Value:
        with self._lock:
            making, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with making:
            if not made:
                made.append(self._make(key))
            return made[0]


def steadied(burst: Burst, flows: np.ndarray | None) -> Shots:
    return Shots(burst if flows is None else replace(burst, photos=Steadied(burst.photos, flows)))


class Optics:
    """The shots, the lens in full-size px, and by how many steps each shot missed its focus."""

    def __init__(self, shots: Shots, lens: Lens, misses: np.ndarray) -> None:
        self.shots, self.lens, self.misses = shots, lens, misses
        self.settings = shots.settings + misses[:, None] * [1, 0]
        self.steps, self.shrink = shots.burst.focus_steps, overview.overview_shrink(shots.whole)
        self.overview = Recent(self._overview, 1)

    def target(self, setting: Setting) -> np.ndarray:
        """Where the lens would really focus, as (1, [focus, f-number])."""
        marks, shot_mark = np.unique(self.shots.settings[:, 0], return_inverse=True)
        misses = np.bincount(shot_mark, self.misses) / np.bincount(shot_mark)
        return np.array(
            [[setting.focus + np.interp(setting.focus, marks, misses), setting.f_number]]
        )

    def spread(self) -> tuple[int, ...]:
        return tuple(overview.spread_shots(self.shots.settings, self.steps))

    def nearest(self, target: np.ndarray) -> tuple[int, ...]:
        return tuple(overview.nearest_shots(self.settings, target, self.steps))

    def _overview(self, chosen: tuple[int, ...]) -> Overview:
        known = self.settings[list(chosen)], self.steps, self.shots.noisiness()[list(chosen)]
        estimator = Estimator(self.lens.shrunk(self.shrink), *known)
        return Overview(overview.working_pictures(self.shots, chosen), estimator)


@dataclass(frozen=True)
class _Recipe:
    """All that the tiles of one photo share."""

    top: np.ndarray
    detail: Detail
    weights: dict[int, np.ndarray]


class DefocusStack:
    """The `Stack` of this method."""

    def __init__(
        self, optics: Optics, layout: Layout, flows: np.ndarray | None, quality: Quality | None
    ) -> None:
        self._optics, self._layout, self._flows, self._quality = optics, layout, flows, quality
        self._top = optics.shots.whole.shrunk(optics.shrink).slices
        self._position = np.ascontiguousarray(layout.extremes[0][self._top])
        self._deep = optics.shots.count > overview.MOST_SHOTS
        self._recipe = Recent(self._make_recipe, REMEMBERED_PHOTOS)
        self._latest = threading.local()

    @classmethod
    def restore(cls, burst: Burst, arrays: Arrays) -> "DefocusStack":
        flows, quality = arrays.get("flows"), arrays.get("quality")
        optics = Optics(steadied(burst, flows), Lens(*arrays["lens"].tolist()), arrays["misses"])
        layout = Layout(arrays["position"], arrays["confidence"], arrays["hints"])
        known = (
            None if quality is None else Quality(float(quality[0]), Setting(*quality[1:].tolist()))
        )
        return cls(optics, layout, flows, known)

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
        box = region.shrunk(shrink)
        photos = np.empty(
            (len(settings), box.height, box.width, self._optics.shots.channels), np.float32
        )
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
        if self._deep:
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
        further = DEEP_STACK_SHRINK if sharp and self._deep else 1
        position = self._position[::further, ::further]
        detail = Detail(
            optics.shots, optics.lens, optics.settings, position, optics.shrink * further
        )
        return _Recipe(shrink_by(picture, further), detail, detail.weights(target))
