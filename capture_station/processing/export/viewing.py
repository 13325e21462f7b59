"""What a viewer is told of a result, and the maps that it shows: in the console or on a page."""

from typing import Any, Literal

import numpy as np

from capture_station.processing.export.provenance import is_extrapolated
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.sheet import coloured_depth
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.offered import focuses, stops
from capture_station.processing.stack.result import Area

MapName = Literal["sharp", "depth", "confidence"]
_DOUBT_COLOUR = np.array([255, 45, 149], np.float32)
_DEPTH_OPACITY = 0.7


def describe_stack(result: StackResult) -> dict[str, Any]:
    """`next_shot` is left out if it was shot, and has no f-number if the shots' is unknown."""
    quality, f_numbers = result.quality, stops(result)
    advised = quality.next_shot if quality and quality.psnr_db is not None else None
    is_new = advised and not any(
        abs(shot.focus - advised.focus) < 0.05
        and (not f_numbers or np.isclose(shot.f_number, advised.f_number, rtol=0.03))
        for shot in result.settings
    )
    next_shot = advised._asdict() if advised and is_new else None
    if next_shot and not f_numbers:
        next_shot["f_number"] = None
    return _common(result) | {
        "size": result.size,
        "focus_steps": result.focus_steps,
        "focus_range": [focuses(result)[0], focuses(result)[-1]],
        "f_numbers": f_numbers,
        "extrapolated": [f for f in f_numbers if is_extrapolated(result, f)],
        "shots": [setting._asdict() for setting in result.settings],
        "calibrated": result.details.metric is not None,
        "quality": quality.sentences() if quality else [],
        "next_shot": next_shot,
        "tags": result.details.tags,
        "depth_colours": coloured_depth(np.linspace(0, 1, 12)[None], 0, 1)[0].tolist(),
    }


def describe_light_field(result: LightFieldResult) -> dict[str, Any]:
    numbers = result.numbers
    return _common(result) | {
        "size": result.shape[1::-1],
        "grid": result.grid,
        "rate_hz": result.rate_hz,
        "frames": numbers,
        "not_filmed": [number for number in numbers if not result.was_filmed(number)],
        "quality": [],
        "disparity_range": result.disparity_range,
        "calibrated": result.details.calibrated,
    }


def stack_map(result: StackResult, name: MapName, region: Area, shrink: int) -> np.ndarray:
    """uint8 sRGB (y, x, channel): all in focus, in colour or tinted by depth or doubt."""
    sharp = result.sharp(region, shrink, bits=8, colours="screen")
    if name == "sharp":
        return sharp
    if name == "depth":
        last = max(result.focus_steps - 1, 1)
        return _tinted(sharp, coloured_depth(result.depth(region, shrink), 0, last), _DEPTH_OPACITY)
    return _tinted(sharp, _DOUBT_COLOUR, 0.85 * (1 - result.confidence(region, shrink)[..., None]))


def _common(result: StackResult | LightFieldResult) -> dict[str, Any]:
    return result.provenance | {
        "whole": result.whole,
        "metric": result.details.metric is not None,
        "notes": list(result.notes),
        "left_out": [file.model_dump() for file in result.left_out],
    }


def _tinted(picture: np.ndarray, colours: np.ndarray, opacity: Any) -> np.ndarray:
    grey = picture.mean(axis=2, keepdims=True, dtype=np.float32)
    return (grey + opacity * (colours - grey)).astype(np.uint8)
