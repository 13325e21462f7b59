"""A quilt for a Looking Glass display: views from left to right, tiled from the bottom left."""

import re
from dataclasses import replace

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.export.output import Exported, Output, OutputEncoding
from capture_station.processing.export.provenance import cautions, of_frame
from capture_station.processing.lightfield import LightFieldResult
from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield.interpolation import ViewInterpolator
from station_reconstruction.lightfield.refocus import shifted

LONGEST_PX = 8192
"""The largest quilt that the displays' software takes."""
MOST_TILES = 16


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    frame: int | None = None,
    focus: float = 0,
    tiles: tuple[int, int] = (8, 6),
) -> Exported:
    """Things at the disparity `focus` appear in the plane of the screen."""
    columns, rows = tiles
    if not (1 <= min(tiles) <= max(tiles) <= MOST_TILES and columns * rows > 1):
        raise InputError(
            f"A quilt cannot have {columns}x{rows} tiles. Use up to {MOST_TILES} each way."
        )
    if not abs(focus) <= max(result.shape):
        raise InputError(f"A focus of {focus:g} px per view is beyond the picture. Try 0.")
    if result.grid[1] < 2:
        raise InputError(f"{result.path} has one column of views, and a quilt needs two or more.")
    number, part = result.number(frame), output.part(result.shape[1::-1], LONGEST_PX // max(tiles))
    (width, height), shrink = part.size, part.shrink
    stem = re.sub(r"_qs\d+x\d+a[\d.]+$", "", output.path.stem)
    name = f"{stem}_qs{columns}x{rows}a{round(width / height, 3):g}{output.path.suffix}"
    output = replace(output, path=output.path.parent / name)
    provenance, encoding = of_frame(result, number), OutputEncoding(8, linear=False)

    def tile(right: float) -> np.ndarray:
        view = shifted(interpolator.view((0, right)), 0, right * focus / shrink)
        return encoding.from_light(part.cut(view))

    with output.file(provenance, ".png", ".jpg", ".jpeg") as path:
        disparity = result.depth(number, shrink)[0] / shrink
        interpolator = ViewInterpolator(result.views(number, shrink), disparity)
        places = np.linspace(-1, 1, rows * columns) * (result.grid[1] - 1) / 2
        views = np.reshape(
            list(in_threads(tile, places.tolist())), (rows, columns, height, width, -1)
        )
        quilt = views[::-1].swapaxes(1, 2).reshape(rows * height, columns * width, -1)
        encoding.write(path, quilt, provenance | {"content": "quilt", "focus": focus})
    return Exported(output.path, f"a quilt of {rows * columns} views", cautions(provenance))
