"""What the stack viewer shows of a result."""

import threading
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from capture_station.config.validation import Table
from capture_station.errors import InputError
from capture_station.processing.export.viewing import stack_map
from capture_station.processing.output_transform import for_screen
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.offered import focuses, stops
from capture_station.processing.stack.result import Area
from station_reconstruction.common import Progress
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.sketch import WIDEST_PX, Sketch, disc_means

_PLOT_COLUMNS, _PLOT_ROWS = 45, 18
_WIDEST_DISC_PX = 250
_FIT_WIDTH_PX = 200
_CLICK_RADIUS_PX = 3
_SHOWN: dict[str, Any] = {"bits": 8, "colours": "screen"}


class StackSight(Table):
    """A region of the upright, full-size picture, and what to show there."""

    result: str
    focus: float
    f_number: float | None = None
    layer: Literal["photo", "sharp", "depth", "confidence"] = "photo"
    x: int
    y: int
    width: int
    height: int
    shrink: int = 1
    draft: bool = False
    shot: int | None = Field(None, ge=0)
    """A real shot, which shows to the right of `wipe`."""
    wipe: float = Field(0.5, ge=0, le=1)

    @property
    def region(self) -> Area:
        return self.x, self.y, self.width, self.height


class Painter:
    """A method may need a second for a new setting, so a draft gets a sketch in its place."""

    def __init__(self) -> None:
        self._one_at_a_time = threading.Lock()
        self._setting: object = None
        self._last: tuple[object, np.ndarray] | None = None

    def paint(
        self, result: StackResult, sight: StackSight, wanted: Progress
    ) -> tuple[np.ndarray, bool]:
        """uint8 sRGB (y, x, channel), and whether it is only a sketch."""
        setting = result.setting(sight.focus, sight.f_number)
        is_new = sight.layer == "photo" and self._setting != (result, setting)
        can_sketch = len(focuses(result)) > 1 and sight.width < WIDEST_PX * sight.shrink
        sketched = sight.draft and is_new and can_sketch
        if sketched:
            sketch = _sketch(result, sight.region, sight.shrink)
            picture = sketch.photo(setting, _blur_per_step(result) / sight.shrink)
        elif sight.layer == "photo":
            picture = self._photo(result, setting, sight, wanted)
        else:
            picture = stack_map(result, sight.layer, sight.region, sight.shrink)
        return _wiped(picture, result, sight), sketched

    def _photo(
        self, result: StackResult, setting: Setting, sight: StackSight, wanted: Progress
    ) -> np.ndarray:
        """The last one is kept, so that moving the wipe renders nothing anew."""
        key, last = (result, setting, sight.region, sight.shrink), self._last
        if last and last[0] == key:
            return last[1]
        with self._one_at_a_time:
            wanted("Rendering", 0, 1)
            [photo] = result.photos(
                [setting], sight.region, sight.shrink, **_SHOWN, progress=wanted
            )
            self._setting, self._last = (result, setting), (key, photo)
        return photo


@lru_cache(maxsize=4)
def _sketch(result: StackResult, region: Area | None, shrink: int) -> Sketch:
    return Sketch(result.sharp(region, shrink, **_SHOWN), result.depth(region, shrink))


@lru_cache(maxsize=4)
def _blur_per_step(result: StackResult) -> float:
    """In full-size px, from the widest shots at both ends of focus."""
    shots, shrink = result.details.shots, result.shrink_for(_FIT_WIDTH_PX)
    wide = sorted(range(len(shots)), key=lambda n: (shots[n].gain != 1, shots[n].f_number))
    by_focus = sorted(wide[: max(len(wide) // 2, 2)], key=lambda n: shots[n].focus)
    ends = by_focus[0], by_focus[-1]
    pictures = [np.ascontiguousarray(result.shot(n, shrink=shrink, **_SHOWN)) for n in ends]
    settings = [shots[n].setting for n in ends]
    return shrink * _sketch(result, None, shrink).fit_blur(settings, pictures)


def _wiped(picture: np.ndarray, result: StackResult, sight: StackSight) -> np.ndarray:
    if sight.shot is None:
        return picture
    if sight.shot >= len(result.settings):
        raise InputError(f"There are {len(result.settings)} shots, so none is {sight.shot}.")
    wiped, edge = picture.copy(), round(sight.wipe * picture.shape[1])
    wiped[:, edge:] = result.shot(sight.shot, sight.region, sight.shrink, **_SHOWN)[:, edge:]
    return wiped


def depth_at(result: StackResult, x: int, y: int) -> dict[str, float | None]:
    """The middle depth around a pixel, since a click is not exact."""
    around = _around(result, x, y, _CLICK_RADIUS_PX)
    focus = np.median(result.depth(around)).clip(0, result.focus_steps - 1)
    metres = result.metres(focus) if result.details.metric else np.nan
    return {
        "focus": float(focus),
        "confidence": float(np.median(result.confidence(around))),
        "metres": float(metres) if np.isfinite(metres) else None,
    }


def pixel_plot(result: StackResult, x: int, y: int) -> dict[str, list]:
    """One pixel's sRGB colour in each of the real `shots`, and as a thin lens would give it.

    The lens's `grid` is (aperture, focus, channel), evenly over the stops and steps on offer.
    """
    depth = depth_at(result, x, y)["focus"]
    steps = np.linspace(0, result.focus_steps - 1, _PLOT_COLUMNS)
    offered = [*stops(result), *(setting.f_number for setting in result.settings)]
    f_numbers = np.geomspace(min(offered), max(offered), _PLOT_ROWS)
    radii = _blur_per_step(result) * abs(steps - np.float32(depth)) / f_numbers[:, None]
    left, top, *_ = around = _around(result, x, y, min(int(radii.max()) + 1, _WIDEST_DISC_PX))
    light = disc_means(
        result.sharp(around, linear=True, colours="screen"), x - left, y - top, radii
    )
    shots = [result.shot(n, (x, y, 1, 1), **_SHOWN)[0, 0] for n in range(len(result.settings))]
    return {
        "grid": for_screen(light.astype(np.float32)).tolist(),
        "shots": np.array(shots).tolist(),
    }


def _around(result: StackResult, x: int, y: int, radius: int) -> Area:
    width, height = result.size
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(f"({x}, {y}) is not within the picture's {width}x{height} pixels.")
    left, top = max(x - radius, 0), max(y - radius, 0)
    return left, top, min(x + radius + 1, width) - left, min(y + radius + 1, height) - top
