"""What the stack viewer shows of a result."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from capture_station.config.validation import Table
from capture_station.errors import InputError
from capture_station.processing.sheet import coloured_depth
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.result import Area
from station_reconstruction.common import Progress
from station_reconstruction.stack.burst import Setting

_PLOT_COLUMNS, _PLOT_ROWS = 23, 6
_CLICK_RADIUS_PX = 3
_DOUBT_COLOUR = np.array([255, 45, 149], np.float32)
_DEPTH_OPACITY = 0.7


class Sight(Table):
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
    shot: int | None = Field(None, ge=0)
    """A real shot, which shows to the right of `wipe`."""
    wipe: float = Field(0.5, ge=0, le=1)

    @property
    def region(self) -> Area:
        return self.x, self.y, self.width, self.height


class Painter:
    """Keeps its last picture, so that moving the wipe renders nothing anew."""

    def __init__(self) -> None:
        self._last: tuple[object, np.ndarray] | None = None

    def paint(self, result: StackResult, sight: Sight, progress: Progress) -> np.ndarray:
        """uint8 sRGB (y, x, channel)."""
        key, last = (result, sight.model_dump(exclude={"shot", "wipe"})), self._last
        picture = last[1] if last and last[0] == key else _layer(result, sight, progress)
        self._last = key, picture
        if sight.shot is None:
            return picture
        if sight.shot >= len(result.settings):
            raise InputError(f"There are {len(result.settings)} shots, so none is {sight.shot}.")
        wiped, edge = picture.copy(), round(sight.wipe * picture.shape[1])
        wiped[:, edge:] = result.shot(sight.shot, sight.region, sight.shrink, bits=8)[:, edge:]
        return wiped


def _layer(result: StackResult, sight: Sight, progress: Progress) -> np.ndarray:
    where = sight.region, sight.shrink
    if sight.layer == "photo":
        setting = result.setting(sight.focus, sight.f_number)
        return result.photos([setting], *where, bits=8, progress=progress)[0]
    sharp = result.sharp(*where, bits=8)
    if sight.layer == "sharp":
        return sharp
    if sight.layer == "depth":
        colours = coloured_depth(result.depth(*where), 0, result.focus_steps - 1)
        return _tinted(sharp, colours, np.float32(_DEPTH_OPACITY))
    return _tinted(sharp, _DOUBT_COLOUR, 0.85 * (1 - result.confidence(*where)[..., None]))


def _tinted(picture: np.ndarray, colours: np.ndarray, opacity: Any) -> np.ndarray:
    grey = picture.mean(axis=2, keepdims=True, dtype=np.float32)
    return (grey + opacity * (colours - grey)).astype(np.uint8)


def depth_at(result: StackResult, x: int, y: int) -> dict[str, float | None]:
    """The middle depth around a pixel, since a click is not exact."""
    left, top = max(x - _CLICK_RADIUS_PX, 0), max(y - _CLICK_RADIUS_PX, 0)
    right, bottom = map(min, result.size, (x + _CLICK_RADIUS_PX + 1, y + _CLICK_RADIUS_PX + 1))
    around = left, top, right - left, bottom - top
    focus = np.median(result.depth(around)).clip(0, result.focus_steps - 1)
    metres = result.metres(focus) if result.details.metric else np.nan
    return {
        "focus": float(focus),
        "confidence": float(np.median(result.confidence(around))),
        "metres": float(metres) if np.isfinite(metres) else None,
    }


def pixel_plot(result: StackResult, x: int, y: int, progress: Progress) -> list[list[list[int]]]:
    """One pixel's sRGB colour as (aperture, focus, channel), evenly over both ranges."""
    focuses = np.linspace(0, result.focus_steps - 1, min(result.focus_steps, _PLOT_COLUMNS))
    offered = result.f_numbers or [result.settings[0].f_number]
    f_numbers = np.geomspace(min(offered), max(offered), min(len(offered), _PLOT_ROWS))
    settings = [Setting(focus, f_number) for f_number in f_numbers for focus in focuses]
    pixels = result.photos(settings, (x, y, 1, 1), bits=8, progress=progress)
    return np.reshape(pixels, (len(f_numbers), len(focuses), -1)).tolist()
