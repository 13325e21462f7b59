"""A scene of the 4D Light Field Benchmark (Honauer et al. 2016), where near is positive."""

import configparser
import datetime
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from capture_station.images.write import SOFTWARE, description
from capture_station.processing.export.depth import disparity_of
from capture_station.processing.export.output import Exported, Output, OutputEncoding, Part
from capture_station.processing.export.provenance import cautions, of_frame
from capture_station.processing.lightfield import LightFieldResult
from station_reconstruction.cores import in_threads

PARAMETERS, DISPARITY, VIEW = "parameters.cfg", "gt_disp_lowres.pfm", "input_Cam{:03d}.png"
_SENSOR_MM = 35
"""Only the focal length's ratio to it counts. The benchmark's own scenes use this size."""


def from_lightfield(result: LightFieldResult, output: Output, frame: int | None = None) -> Exported:
    number, part = result.number(frame), output.part(result.shape[1::-1])
    provenance, encoding = of_frame(result, number), OutputEncoding(8, linear=False)

    def write(index: int) -> None:
        light = result.view(number, *divmod(index, result.grid[1]), part.shrink)
        view = encoding.from_light(part.cut(light))
        colour = np.broadcast_to(view, (*view.shape[:2], 3))
        encoding.write(folder / VIEW.format(index), colour, provenance)

    with output.folder() as folder:
        list(in_threads(write, range(math.prod(result.grid))))
        disparity = -disparity_of(result, number, part)[0].astype(np.float32) / part.shrink
        (folder / DISPARITY).write_bytes(cv2.imencode(".pfm", disparity)[1].tobytes())
        _write_parameters(folder / PARAMETERS, result, part, disparity, provenance)
    contents = "{}x{} views and their estimated disparity".format(*result.grid)
    return Exported(output.path, contents, cautions(provenance))


def _write_parameters(
    path: Path,
    result: LightFieldResult,
    part: Part,
    disparity: np.ndarray,
    provenance: dict[str, Any],
) -> None:
    """Every key that the benchmark's readers ask for. What was not measured is nan."""
    focal_mm = baseline_mm = focus_m = math.nan
    if metric := result.details.metric:
        focal_mm = _SENSOR_MM * metric.focal_px / part.shrink / max(part.size)
        baseline_mm = 1000 / (metric.dioptres_per_px * metric.focal_px)
        focus_m = 1 / metric.focus_dioptres if metric.focus_dioptres else math.inf
    ends = {"disp_min": f"{disparity.min():.3f}", "disp_max": f"{disparity.max():.3f}"}
    sections: dict[str, dict[str, Any]] = {
        "intrinsics": {
            "focal_length_mm": focal_mm,
            "image_resolution_x_px": part.size[0],
            "image_resolution_y_px": part.size[1],
            "sensor_size_mm": _SENSOR_MM,
            "fstop": math.nan,
        },
        "extrinsics": {
            "num_cams_x": result.grid[1],
            "num_cams_y": result.grid[0],
            "baseline_mm": baseline_mm,
            "focus_distance_m": focus_m,
            **{f"center_cam_{axis}_m": 0 for axis in "xyz"},
            **{f"center_cam_r{axis}_rad": 0 for axis in "xyz"},
        },
        "meta": {
            "scene": provenance["source"],
            "category": "estimated",
            "date": datetime.date.fromtimestamp(result.manifest.created),
            "version": SOFTWARE,
            "authors": "",
            "contact": "",
            **ends,
            **{f"frustum_{name}": value for name, value in ends.items()},
            "depth_map_scale": 1,
            "description": description("srgb", provenance),
        },
    }
    parameters = configparser.ConfigParser()
    for name, values in sections.items():
        parameters[name] = {key: str(value).replace("%", "%%") for key, value in values.items()}
    with path.open("w", encoding="utf-8") as file:
        parameters.write(file)
