"""A light field's views."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.export import ome
from capture_station.processing.export.output import Exported, Output, chosen_frames
from capture_station.processing.export.provenance import cautions, of_frame, of_frames
from capture_station.processing.lightfield import LightFieldResult
from station_reconstruction.cores import in_threads


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    frame: int | None = None,
    frames: slice | None = None,
    format: str = "png",
) -> Exported:
    number = result.number(frame)
    if frames and (frame is not None or not ome.is_named(output.path)):
        raise InputError("--frames is for an .ome.tif file, and --frame for one frame. Give one.")
    if ome.is_named(output.path):
        numbers = chosen_frames(result.numbers, frames) if frame is None else [number]
        return _as_ome(result, output, numbers)
    encoding, part = output.light_encoding(Path(f"0.{format}")), output.part(result.shape[1::-1])
    provenance = of_frame(result, number)

    def write(cell: tuple[int, ...]) -> None:
        path = folder / f"view_{cell[0]:02d}_{cell[1]:02d}.{format}"
        view = result.view(number, cell[0], cell[1], part.shrink)
        encoding.write(path, encoding.from_light(part.cut(view)), provenance)

    with output.folder() as folder:
        list(in_threads(write, list(np.ndindex(result.grid))))
    contents = "{}x{} views in {}".format(*result.grid, encoding)
    return Exported(output.path, contents, cautions(provenance))


def _as_ome(result: LightFieldResult, output: Output, numbers: list[int]) -> Exported:
    encoding, part = output.light_encoding(usual_bits=16), output.part(result.shape[1::-1])
    provenance, (rows, columns) = of_frames(result, numbers), result.grid
    axes = [
        ome.Axis("T", "frame", len(numbers)),
        ome.Axis("Z", "view row", rows),
        ome.Axis("A", "view column", columns),
    ]

    def pictures() -> Iterator[np.ndarray]:
        for number in output.counted("Frames", numbers, len(numbers)):
            for row, column in np.ndindex(result.grid):
                yield encoding.from_light(part.cut(result.view(number, row, column, part.shrink)))

    seconds = np.repeat(np.array(numbers) / result.rate_hz, rows * columns).tolist()
    with output.file(provenance) as path:
        listed = {"frames": " ".join(map(str, numbers))}
        ome.write(path, axes, pictures(), provenance, encoding, listed, Plane={"DeltaT": seconds})
    contents = f"{rows}x{columns} views of {len(numbers)} frame{'s' * (len(numbers) > 1)}"
    return Exported(output.path, f"{contents} in {encoding}", cautions(provenance))
