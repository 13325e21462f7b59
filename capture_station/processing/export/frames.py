"""A take's video frames, with the sensor's own counts."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.images.glance import light_of
from capture_station.processing.export import ome
from capture_station.processing.export.output import Exported, Output, OutputEncoding, chosen_frames
from capture_station.storage.take import Take


def from_take(source: Path, output: Output, frames: slice | None = None) -> Exported:
    take = Take(source)
    numbers = saved_frames(take, frames)
    records = [take.frames[number] for number in numbers]
    segments = [segment for segment, span in take.segments if any(n in span for n in numbers)]
    forms = {(s.bayer, s.black, s.white) for s in segments}, {(r.shape, r.dtype) for r in records}
    if any(len(form) > 1 for form in forms):
        raise InputError(
            f"The segments of {source} differ in frame size or pixel format. `station inspect` "
            "lists them; export one at a time with --frames."
        )
    provenance = of_take(take) | {"content": "sensor counts"}
    sensor = {
        name: getattr(segments[0], name) for name in ("bayer", "black", "white", "exposure_s")
    }
    listed = sensor | {"frames": " ".join(map(str, numbers))}
    if take.cycle:
        listed["codes"] = " ".join(map(str, take.labels[numbers]))

    pictures = map(take.read_frame, output.counted("Frames", numbers, len(numbers)))
    axes, bits = [ome.Axis("T", "frame", len(numbers))], 8 * np.dtype(records[0].dtype).itemsize
    seconds = {"DeltaT": [record.timestamp_s - records[0].timestamp_s for record in records]}
    with output.file(provenance, *ome.SUFFIXES) as path:
        ome.write(
            path, axes, pictures, provenance, OutputEncoding(bits, True), listed, Plane=seconds
        )
    contents = f"{len(numbers)} frames of {bits}-bit sensor counts"
    return Exported(output.path, contents, note_of_lost(numbers, frames))


def saved_frames(take: Take, frames: slice | None) -> list[int]:
    if not take.frames:
        raise InputError(
            f"{take.path} holds no video frames. Reconstruct a stack first; its shots lie in the "
            "take as the camera wrote them."
        )
    return chosen_frames(sorted(take.frames), frames)


def frame_reader(take: Take) -> Callable[[int], np.ndarray]:
    """Gives a frame as float32 (y, x, channel): linear and demosaiced, with white at 1."""
    segments = take.segments

    def read(number: int) -> np.ndarray:
        segment = next(segment for segment, span in segments if number in span)
        return light_of(take.read_frame(number), asdict(segment))

    return read


def of_take(take: Take) -> dict[str, Any]:
    """The provenance of what is exported without a result."""
    return {
        "source": take.path.resolve().name,
        "result_id": take.identity[:16],
        "version": __version__,
        "simulated": take.manifest.simulated,
    }


def note_of_lost(numbers: list[int], frames: slice | None) -> list[str]:
    lost = len(range(numbers[0], numbers[-1] + 1, frames.step or 1 if frames else 1)) - len(numbers)
    return [f"Frames that were lost, and are not in the file: {lost}."] * (lost > 0)
