"""One sheet that shows whether a reconstruction worked. It is drawn small, to cost little."""

import math

import cv2
import numpy as np

from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.processing.sheet import WIDTH, Cell, SheetRow, coloured_depth, write_sheet
from station_reconstruction.common import to_srgb

_COLUMNS = 3
_SLICES, _SLICE_WIDTH_PX = 6, 120
_LONGEST_WINDOW = 25


def write_preview(result: LightFieldResult) -> None:
    frame, (rows, columns) = result.middle, result.grid
    shrink = 1 << max(round(math.log2(result.shape[1] * _COLUMNS / WIDTH)), 0)
    corners = {
        "Top left": (0, 0),
        "Middle": (rows // 2, columns // 2),
        "Bottom right": (rows - 1, columns - 1),
    }
    views = [Cell(to_srgb(result.view(frame, *at, shrink)), name) for name, at in corners.items()]
    photos = [
        Cell(to_srgb(result.photo(frame, focus, shrink=shrink)), f"{end}, {focus:+.2f} px per view")
        for end, focus in zip(("Near", "Far"), result.disparity_range, strict=True)
    ]
    slices = _epipolar_slices(result, frame, shrink)
    groups = {
        "Views": views,
        "Refocused": [*photos, Cell(to_srgb(slices), "Epipolar slices: slope is disparity")],
        "Maps": _maps(result, frame, shrink),
    }
    title = f"Light field, frame {frame}, {result.method} method"
    sheet = [SheetRow(heading, cells, _COLUMNS) for heading, cells in groups.items() if cells]
    write_sheet(result.preview, title, sheet, result.provenance)


def _maps(result: LightFieldResult, frame: int, shrink: int) -> list[Cell]:
    maps = {name: values[::shrink, ::shrink] for name, values in result.maps(frame).items()}
    cells = []
    if "window" in maps:
        colours = coloured_depth(maps["window"], 0, _LONGEST_WINDOW)
        cells.append(Cell(colours, "Window, in frames", ("0", str(_LONGEST_WINDOW))))
    if "disparity" in maps:
        near, far = result.disparity_range
        near, far = near - 0.1, far + 0.1
        colours = coloured_depth(maps["disparity"], near, far)
        cells.append(Cell(colours, "Disparity, px per view", (f"{near:+.1f}", f"{far:+.1f}")))
    if "confidence" in maps:
        cells.append(Cell(maps["confidence"], "Confidence: dark where unresolved"))
    return cells


def _epipolar_slices(result: LightFieldResult, frame: int, shrink: int) -> np.ndarray:
    """Some pixel rows as each view of the middle row shows them, stretched to a view's size."""
    rows, columns = result.grid
    views = [result.view(frame, rows // 2, column, shrink) for column in range(columns)]
    height, width, channels = views[0].shape
    ys, length = (
        ((np.arange(_SLICES) + 0.5) * height / _SLICES).astype(int),
        _SLICE_WIDTH_PX // shrink + 8,
    )
    xs = slice(max(width - length, 0) // 2, (width + length) // 2)
    slices = np.stack([view[ys, xs] for view in views], 1)
    spaced = np.pad(slices, [(0, 0), (0, 1), (0, 0), (0, 0)]).reshape(-1, slices.shape[2], channels)
    return cv2.resize(spaced[:-1], (width, height), interpolation=cv2.INTER_LINEAR)
