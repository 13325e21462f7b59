"""One sheet that shows whether a reconstruction worked. It is drawn small, to cost little."""

import cv2
import numpy as np

from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.processing.sheet import WIDTH, Cell, Row, coloured_depth, write_sheet
from station_reconstruction.common import to_srgb

_COLUMNS = 3
_SLICES, _SLICE_WIDTH_PX = 6, 120
_LONGEST_WINDOW = 25


def write_preview(result: LightFieldResult) -> None:
    frame, (rows, columns) = result.middle, result.grid
    shrink = max(round(result.shape[1] * _COLUMNS / WIDTH), 1)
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
    slices = _epipolar_slices(result, frame, views[0].pixels.shape)
    groups = {
        "Views": views,
        "Refocused": [*photos, Cell(to_srgb(slices), "Epipolar slices: slope is disparity")],
        "Maps": _maps(result, frame, shrink),
    }
    title = f"Light field, frame {frame}, {result.method} method"
    sheet = [Row(heading, cells, _COLUMNS) for heading, cells in groups.items() if cells]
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


def _epipolar_slices(result: LightFieldResult, frame: int, shape: tuple[int, ...]) -> np.ndarray:
    """Some pixel rows as each view of the middle row shows them, stretched to `shape`."""
    height, width, channels = result.shape
    rows, columns = result.grid
    ys = ((np.arange(_SLICES) + 0.5) * height / _SLICES).astype(int)
    xs = slice(max(width - _SLICE_WIDTH_PX, 0) // 2, (width + _SLICE_WIDTH_PX) // 2)
    slices = np.stack([result.view(frame, rows // 2, c)[ys, xs] for c in range(columns)], 1)
    spaced = np.pad(slices, [(0, 0), (0, 1), (0, 0), (0, 0)]).reshape(-1, slices.shape[2], channels)
    return cv2.resize(spaced[:-1], shape[1::-1], interpolation=cv2.INTER_LINEAR)
