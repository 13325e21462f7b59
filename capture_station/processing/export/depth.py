"""Depth or disparity, and how far to trust it."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import ExifTags, most_bits, write_picture
from capture_station.processing.destination import exporting, require_distinct
from capture_station.processing.export.output import Exported, Output, Part
from capture_station.processing.export.provenance import cautions, of_frame
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.stack import StackResult

FARTHEST_PNG_M = 65.535
"""Up to here, a step of a 16-bit PNG is a millimetre or less."""
_Scale = tuple[str, float, float]
"""The unit, and the depths that a PNG shows as black and as white."""


def from_stack(
    result: StackResult, output: Output, confidence: Path | None = None, metres: bool = False
) -> Exported:
    part = output.part(result.size)
    depth, trust = result.depth(*part), result.confidence(*part)
    scale: _Scale = "focus steps", 0, max(result.focus_steps - 1, 1)
    if metres:
        scale = _metric_scale(depth := result.metres(depth))
    return _write(depth, trust, scale, output, confidence, result.provenance, output.tags(result))


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    confidence: Path | None = None,
    metres: bool = False,
    frame: int | None = None,
) -> Exported:
    number = result.number(frame)
    depth, trust = disparity_of(result, number, output.part(result.shape[1::-1]))
    scale: _Scale = "px per view", math.floor(depth.min()), math.floor(depth.max()) + 1
    if metres:
        scale = _metric_scale(depth := in_metres(result, depth))
    return _write(depth, trust, scale, output, confidence, of_frame(result, number), {})


def disparity_of(result: LightFieldResult, number: int, part: Part) -> list[np.ndarray]:
    """(y, x) disparity, in full-size px per view, and its confidence."""
    return [part.cut(values) for values in result.depth(number, part.shrink)]


def in_metres(result: LightFieldResult, disparity: np.ndarray) -> np.ndarray:
    """Distances from the aperture; NaN at infinity and beyond."""
    if (metric := result.details.metric) is None:
        raise InputError(
            f"{result.path} knows no distances, because its source has no calibration that "
            "measured them. Run `station calibrate --only rig`, then film again."
        )
    dioptres = metric.focus_dioptres - disparity * metric.dioptres_per_px
    return 1 / np.where(dioptres > 0, dioptres, np.nan)


def _metric_scale(metres: np.ndarray) -> _Scale:
    return "m", 0, min(math.floor(np.nan_to_num(metres).max()) + 1, FARTHEST_PNG_M)


def _write(
    depth: np.ndarray,
    trust: np.ndarray,
    scale: _Scale,
    output: Output,
    confidence: Path | None,
    provenance: dict[str, Any],
    tags: ExifTags,
) -> Exported:
    unit, black, white = scale
    facts: dict[str, Any] = {"content": "depth", "unit": unit}
    contents = f"depth in {'metres' if unit == 'm' else unit}"
    if output.path.suffix.lower() == ".png":
        depth, facts = (
            np.nan_to_num((depth - black) / (white - black)),
            facts | {"black": black, "white": white},
        )
        contents += f", from {black:g} at black to {white:g} at white"
    with ExitStack() as files:
        path = files.enter_context(output.file(provenance, ".tif", ".tiff", ".png"))
        if confidence:
            confidence = Path(confidence)
            require_distinct(output.path, confidence)
            most_bits(confidence)
            beside = files.enter_context(exporting(confidence, provenance["result_id"]))
            write_picture(
                beside, trust, None, provenance=provenance | {"content": "confidence"}, tags=tags
            )
        write_picture(
            path, depth, None, bits=most_bits(path), provenance=provenance | facts, tags=tags
        )
    return Exported(output.path, contents, cautions(provenance))
