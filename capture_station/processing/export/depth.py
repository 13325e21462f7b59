"""Depth or disparity, and how far to trust it."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import most_bits, write_picture
from capture_station.processing.destination import exporting, require_distinct
from capture_station.processing.export.output import Exported, Output, Part
from capture_station.processing.export.provenance import cautions, of_frame
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.stack import StackResult

FARTHEST_PNG_M = 65.535
"""Up to here, a step of a 16-bit PNG is a millimetre or less."""


def from_stack(
    result: StackResult, output: Output, confidence: Path | None = None, metres: bool = False
) -> Exported:
    part = output.part(result.size)
    steps, trust = result.depth(*part), result.confidence(*part)
    if metres:
        return _write_metres(result.metres(steps), trust, output, confidence, result.provenance)
    scale = "focus steps", 0, max(result.focus_steps - 1, 1)
    return _write(steps, trust, scale, output, confidence, result.provenance)


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    confidence: Path | None = None,
    metres: bool = False,
    frame: int | None = None,
) -> Exported:
    number = result.number(frame)
    disparity, trust = disparity_of(result, number, output.part(result.shape[1::-1]))
    provenance = of_frame(result, number)
    if metres:
        return _write_metres(in_metres(result, disparity), trust, output, confidence, provenance)
    scale = "px per view", math.floor(disparity.min()), math.floor(disparity.max()) + 1
    return _write(disparity, trust, scale, output, confidence, provenance)


def disparity_of(result: LightFieldResult, number: int, part: Part) -> list[np.ndarray]:
    """(y, x) disparity, in full-size px per view, and its confidence."""
    return [part.cut(values) for values in result.depth(number, part.shrink)]


def in_metres(result: LightFieldResult, disparity: np.ndarray) -> np.ndarray:
    """Distances from the aperture; NaN at infinity and beyond."""
    if (metric := result.details.metric) is None:
        raise InputError(
            f"{result.path} knows no distances, because its source has no calibration that "
            "measured them. Run `station calibrate --only rig` with distances, then film again."
        )
    dioptres = metric.focus_dioptres - disparity * metric.dioptres_per_px
    return 1 / np.where(dioptres > 0, dioptres, np.nan)


def _write_metres(
    metres: np.ndarray,
    trust: np.ndarray,
    output: Output,
    confidence: Path | None,
    provenance: dict[str, Any],
) -> Exported:
    farthest = min(math.floor(np.nan_to_num(metres).max()) + 1, FARTHEST_PNG_M)
    return _write(metres, trust, ("m", 0, farthest), output, confidence, provenance)


def _write(
    depth: np.ndarray,
    trust: np.ndarray,
    scale: tuple[str, float, float],
    output: Output,
    confidence: Path | None,
    provenance: dict[str, Any],
) -> Exported:
    """`scale` is the unit, and the depths that a PNG shows as black and as white."""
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
            write_picture(beside, trust, None, provenance=provenance | {"content": "confidence"})
        write_picture(path, depth, None, bits=most_bits(path), provenance=provenance | facts)
    return Exported(output.path, contents, cautions(provenance))
