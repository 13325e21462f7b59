"""Pictures and maps from a light-field result. Pictures are linear unless sRGB is asked for."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import write_picture
from capture_station.processing.destination import require_replaceable
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.storage.files import filling
from station_reconstruction.common import to_srgb
from station_reconstruction.lightfield.refocus import Viewpoint

LINEAR_BITS = 16
"""Eight bits would band in the shadows of a linear picture."""


def export_views(
    result_path: Path, out: Path, frame: int | None = None, srgb: bool = False
) -> None:
    """Fill the folder `out` with view_RR_CC.png."""
    result = LightFieldResult(result_path)
    number = result.number(frame)

    def export(cell: tuple[int, ...]) -> None:
        row, column = cell
        path = out / f"view_{row:02d}_{column:02d}.png"
        _write_light(path, result.view(number, row, column), srgb, _provenance(result, number))

    with filling(out), ThreadPoolExecutor(4) as encoders:
        list(encoders.map(export, np.ndindex(result.grid)))


def export_photo(
    result_path: Path,
    out: Path,
    frame: int | None = None,
    focus: float = 0.0,
    aperture: float | None = None,
    viewpoint: Viewpoint = (0, 0),
    f_number: float | None = None,
    srgb: bool = False,
) -> None:
    """One refocused picture, as `LightFieldResult.photo` describes it."""
    require_replaceable(out)
    result = LightFieldResult(result_path)
    if f_number is not None:
        raise InputError(
            "A light field has no f-number. Give the aperture's width in views instead: "
            f"--aperture 1 for a pinhole, up to {max(result.grid)}."
        )
    number = result.number(frame)
    settings = {"focus": focus, "aperture": aperture, "viewpoint": viewpoint}
    photo = result.photo(number, focus, aperture, viewpoint)
    _write_light(out, photo, srgb, _provenance(result, number) | settings)


def export_disparity(
    result_path: Path, out: Path, frame: int | None = None, confidence: Path | None = None
) -> None:
    """Disparity in px per view as a float TIFF, and if asked its confidence from 0 to 1."""
    if out.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{out} cannot hold disparities, which are floats. End the name in .tif.")
    for picture in filter(None, (out, confidence)):
        require_replaceable(picture)
    result = LightFieldResult(result_path)
    number = result.number(frame)
    disparity, sureness = result.depth(number)
    provenance = _provenance(result, number)
    write_picture(out, disparity, None, provenance=provenance | {"unit": "px per view"})
    if confidence:
        write_picture(confidence, sureness, None, provenance=provenance)


def _provenance(result: LightFieldResult, number: int) -> dict[str, Any]:
    return result.manifest.provenance | {"frame": number, "filmed": result.was_filmed(number)}


def _write_light(path: Path, light: np.ndarray, srgb: bool, provenance: dict[str, Any]) -> None:
    bits = LINEAR_BITS if path.suffix.lower() == ".png" else None
    if srgb:
        write_picture(path, to_srgb(light), "srgb", bits=bits, provenance=provenance)
    else:
        write_picture(path, light, "linear", bits=bits, provenance=provenance)
