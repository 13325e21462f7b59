"""A take's video frames, with the sensor's own counts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.processing.export import ome
from capture_station.processing.export.output import Encoding, Exported, Output, chosen_frames
from capture_station.storage.take import Take


def from_take(source: Path, output: Output, frames: slice | None = None) -> Exported:
    take = Take(source)
    if not take.frames:
        raise InputError(
            f"{source} holds no video frames. A stack's shots are in it as the camera wrote them."
        )
    numbers = chosen_frames(sorted(take.frames), frames)
    records = [take.frames[number] for number in numbers]
    segments = [segment for segment, span in take.segments if any(n in span for n in numbers)]
    forms = {(s.bayer, s.black, s.white) for s in segments}, {(r.shape, r.dtype) for r in records}
    if any(len(form) > 1 for form in forms):
        raise InputError(
            f"The segments of {source} differ in frame size or pixel format. `station inspect` "
            "lists them; export one at a time with --frames."
        )
    provenance = {
        "source": source.resolve().name,
        "result_id": take.identity[:16],
        "version": __version__,
        "simulated": take.manifest.simulated,
        "content": "sensor counts",
    }
    sensor = {
        name: getattr(segments[0], name) for name in ("bayer", "black", "white", "exposure_s")
    }
    listed = sensor | {"frames": " ".join(map(str, numbers))}
    if take.manifest.codes:
        listed["codes"] = " ".join(map(str, take.labels[numbers]))

    def pictures() -> Iterator[np.ndarray]:
        for done, number in enumerate(numbers, 1):
            yield take.read_frame(number)
            output.progress("Frames", done, len(numbers))

    axes, bits = [ome.Axis("T", "frame", len(numbers))], 8 * np.dtype(records[0].dtype).itemsize
    seconds = {"DeltaT": [record.timestamp_s - records[0].timestamp_s for record in records]}
    with output.file(provenance, *ome.SUFFIXES) as path:
        ome.write(path, axes, pictures(), provenance, Encoding(bits, True), listed, Plane=seconds)
    lost = len(range(numbers[0], numbers[-1] + 1, (frames and frames.step) or 1)) - len(numbers)
    notes = [f"Frames that were lost, and are not in the file: {lost}."] * (lost > 0)
    return Exported(output.path, f"{len(numbers)} frames of {bits}-bit sensor counts", notes)
