"""A stack's photos at every focus step."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.processing.export import ome
from capture_station.processing.export.output import Exported, Output, Part
from capture_station.processing.export.provenance import cautions, of_setting, of_settings
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.offered import focuses, whole_stops
from station_reconstruction.common import Progress
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.burst import Setting

BATCH_BYTES = 600_000_000
LARGEST_BATCH = 64


def from_stack(
    result: StackResult,
    output: Output,
    f_number: float | None = None,
    format: str = "png",
    scheduler: str | None = None,
) -> Exported:
    if ome.is_named(output.path):
        return _as_ome(result, output, f_number, scheduler)
    settings = [result.setting(step, f_number) for step in focuses(result)]
    encoding, part = output.stack_encoding(result, Path(f"0.{format}")), output.part(result.size)

    def write(computed: tuple[Setting, np.ndarray]) -> None:
        setting, photo = computed
        encoding.write(
            folder / f"{setting.focus:03.0f}.{format}", photo, of_setting(result, setting)
        )

    with output.folder() as folder:
        options = encoding.keywords | {"scheduler": scheduler}
        for batch in in_batches(result, settings, part, output.progress, **options):
            list(in_threads(write, batch))
            batch.clear()
    notes = cautions(of_settings(result, settings))
    return Exported(output.path, f"{len(settings)} photos in {encoding}", notes)


def in_batches(
    result: StackResult, settings: Sequence[Setting], part: Part, progress: Progress, **options: Any
) -> Iterator[list[tuple[Setting, np.ndarray]]]:
    """Each setting with its photo, as many at once as memory allows, since they share work."""
    photo_bytes = 3 * part.size[0] * part.size[1] * options["bits"] // 8
    count = min(max(BATCH_BYTES // photo_bytes, 1), LARGEST_BATCH)
    for first in range(0, len(settings), count):
        progress("Photos", first, len(settings))
        batch = settings[first : first + count]
        yield list(
            zip(batch, result.photos(batch, *part, **options, progress=progress), strict=True)
        )
    progress("Photos", len(settings), len(settings))


def each_photo(
    result: StackResult, settings: Sequence[Setting], part: Part, progress: Progress, **options: Any
) -> Iterator[np.ndarray]:
    for batch in in_batches(result, settings, part, progress, **options):
        while batch:
            yield batch.pop(0)[1]


def _as_ome(
    result: StackResult, output: Output, f_number: float | None, scheduler: str | None
) -> Exported:
    """Focus is Z, and each aperture is a channel."""
    f_numbers = whole_stops(result) if f_number is None else [f_number]
    steps = focuses(result)
    settings = [result.setting(step, f) for f in f_numbers or [None] for step in steps]  # type: ignore[list-item]
    encoding, part = output.stack_encoding(result), output.part(result.size)
    provenance = of_settings(result, settings)
    names = [f"f/{f:g}" for f in f_numbers] or ["unknown aperture"]
    axes = [ome.Axis("C", "aperture", len(names)), ome.Axis("Z", "focus step", len(steps))]
    options = encoding.keywords | {"scheduler": scheduler}
    with output.file(provenance) as path:
        photos = each_photo(result, settings, part, output.progress, **options)
        ome.write(path, axes, photos, provenance, encoding, Channel={"Name": names})
    contents = f"{len(steps)} focus steps at {', '.join(names)}, in {encoding}"
    return Exported(output.path, contents, cautions(provenance))
