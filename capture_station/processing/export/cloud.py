"""A binary PLY of coloured points, in metres from the pupil: x right, y down, z away."""

from typing import Any

import numpy as np

from capture_station.images.write import description
from capture_station.processing.export.depth import disparity_of, in_metres
from capture_station.processing.export.output import Exported, Output, Part
from capture_station.processing.export.provenance import cautions, of_frame
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import for_screen
from capture_station.processing.stack import StackResult

LEAST_CONFIDENCE = 0.2
_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])


def from_stack(
    result: StackResult, output: Output, least_confidence: float = LEAST_CONFIDENCE
) -> Exported:
    part = output.part(result.size)
    distance = result.metres(result.depth(*part))
    distance[result.confidence(*part) < least_confidence] = np.nan
    assert result.details.metric
    camera = result.size, result.details.metric.focal_px
    colours = result.sharp(*part, bits=8, colours="screen")
    return _write(_vertices(distance, colours, part, *camera), output, result.provenance)


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    least_confidence: float = LEAST_CONFIDENCE,
    frame: int | None = None,
) -> Exported:
    number, size = result.number(frame), result.shape[1::-1]
    part = output.part(size)
    disparity, confidence = disparity_of(result, number, part)
    distance = np.where(confidence < least_confidence, np.nan, in_metres(result, disparity))
    assert result.details.metric
    colours = for_screen(part.cut(result.photo(number, aperture=1, shrink=part.shrink)))
    vertices = _vertices(distance, colours, part, size, result.details.metric.focal_px)
    return _write(vertices, output, of_frame(result, number))


def _vertices(
    distance: np.ndarray, colours: np.ndarray, part: Part, size: tuple[int, ...], focal_px: float
) -> np.ndarray:
    """One for each finite (y, x) distance. The axis goes through the whole picture's middle."""
    kept = np.isfinite(distance)
    vertices = np.empty(np.count_nonzero(kept), _VERTEX)
    vertices["colour"], vertices["position"] = colours[kept], distance[kept, None]
    corner = part.region.shrunk(part.shrink)
    for axis, index in enumerate(kept.nonzero()[::-1]):
        from_centre = (corner[axis] + index + 0.5) * part.shrink - size[axis] / 2
        vertices["position"][:, axis] *= from_centre / focal_px
    return vertices


def _write(vertices: np.ndarray, output: Output, provenance: dict[str, Any]) -> Exported:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment " + description("srgb", provenance | {"unit": "m"}),
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        "end_header\n",
    ]
    with output.file(provenance, ".ply") as path, path.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertices.tobytes()])
    notes = ["No depth is that sure. Try a lower --least-confidence."] * (len(vertices) == 0)
    return Exported(output.path, f"{len(vertices):,} points", notes + cautions(provenance))
