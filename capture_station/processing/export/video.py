"""Clips: of a stack, of a light-field result, and of a take that is reconstructed on the way."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.export import mp4
from capture_station.processing.export.formats import flag
from capture_station.processing.export.frames import (
    frame_reader,
    note_of_lost,
    of_take,
    saved_frames,
)
from capture_station.processing.export.moves import (
    HELD_S,
    ComputedFrames,
    Frames,
    LightFieldMove,
    StoredFrames,
    require_move,
)
from capture_station.processing.export.output import Exported, Output, Part, chosen_frames
from capture_station.processing.export.provenance import cautions, of_frames, of_settings
from capture_station.processing.export.stack import each_photo
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import for_screen
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.offered import focuses, stops
from capture_station.storage.result import digest
from capture_station.storage.take import Take, is_take
from station_reconstruction.blocks import block_means
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.burst import Setting

FASTEST_HZ = 60
"""Faster takes play in slow motion."""
STACK_HZ = 25
LONGEST_PX = 2048
"""A stack's clip is shrunk to this by default."""


def from_stack(
    result: StackResult,
    output: Output,
    move: str | None = None,
    focus: float | None = None,
    focus_to: float | None = None,
    f_number: float | None = None,
    f_number_to: float | None = None,
    scheduler: str | None = None,
) -> Exported:
    """A pull of focus, by default from the scene's near end to its far end, or of the aperture."""
    reach = focuses(result)
    move = move or ("focus" if len(reach) > 1 else "aperture")
    require_move(move, ("focus", "aperture"), focus_to=focus_to, f_number_to=f_number_to)
    part, count = output.part(result.size, LONGEST_PX), HELD_S * STACK_HZ
    depths = result.depth(part.region, result.shrink_for(100, part.region))
    near, middle, far = np.percentile(depths, [2, 50, 98]).clip(reach[0], reach[-1]).tolist()
    if move == "focus" and len(reach) == 1:
        raise InputError(f"{result.path} has only one focus. Try --move aperture.")
    if move == "focus":
        first = result.setting(near if focus is None else focus, f_number)
        last = result.setting(far if focus_to is None else focus_to, f_number)
    elif len(offered := stops(result)) < 2:
        raise InputError(
            f"{result.path} has only one aperture. Export a photo, or a pull of focus."
        )
    else:
        first = result.setting(middle if focus is None else focus, f_number)
        last = result.setting(first.focus, offered[-1] if f_number_to is None else f_number_to)
    steps = np.linspace(first.focus, last.focus, count).tolist()
    f_numbers = (first.f_number * np.geomspace(1, last.f_number / first.f_number, count)).tolist()
    settings = list(map(Setting, steps, f_numbers))
    provenance = of_settings(result, settings) | {"move": move}
    with output.file(provenance, ".mp4") as path:
        options = {"bits": 8, "colours": "screen", "scheduler": scheduler}
        photos = each_photo(result, settings, part, output.progress, **options)
        mp4.write(path, photos, part.size, STACK_HZ, provenance, result.details.tags)
    ends = (result.describe(s._replace(focus=round(s.focus, 1))) for s in (first, last))
    return Exported(output.path, "a pull from {} to {}".format(*ends), cautions(provenance))


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    frame: int | None = None,
    frames: slice | None = None,
    **move: Any,
) -> Exported:
    """Play the frames, or hold `frame`. The other options are those of `LightFieldMove`."""
    _require_one(frame, frames)
    first, part = result.number(frame), output.part(result.shape[1::-1])
    numbers = chosen_frames(result.numbers, frames) if frame is None else [first]
    source = StoredFrames(result, part.shrink)
    return _clip(source, numbers, LightFieldMove(**move), part, output, of_frames(result, numbers))


def from_take(
    take: Path,
    output: Output,
    frame: int | None = None,
    frames: slice | None = None,
    method: str | None = None,
    workers: int | None = None,
    **move: Any,
) -> Exported:
    """As from a result, but each frame's views are computed, drawn from and dropped."""
    from capture_station.processing.lightfield.streaming import LightFieldStream

    if is_take(take) and Take(take).manifest.kind != "lightfield":
        asked = {"frame": frame, "method": method, **move}
        for name in (name for name, value in asked.items() if value is not None):
            raise InputError(
                f"{flag(name)} is for a light field, and {take} is none. Leave it out."
            )
        return _as_filmed(Take(take), output, frames)
    _require_one(frame, frames)
    chosen, frames = LightFieldMove(**move), frames if frame is None else slice(frame, frame + 1)
    stream = LightFieldStream(
        take, method=method, frames=frames, region=output.region, workers=workers
    )
    if output.region and chosen.follow:
        chosen = replace(chosen, follow=tuple(np.subtract(chosen.follow, output.region[:2])))
    part = replace(output, region=None).part(stream.shape[1::-1])
    # No result is kept, so the clip belongs to what it was made from.
    owner = {"result_id": digest(stream.provenance["source_digest"], stream.provenance["method"])}
    provenance = of_frames(stream, stream.numbers) | owner
    source = ComputedFrames(stream, part.shrink)
    done = _clip(source, stream.numbers, chosen, part, output, provenance)
    return done._replace(notes=[*stream.notes, *done.notes])


def _as_filmed(take: Take, output: Output, frames: slice | None) -> Exported:
    """A take without codes has one view, which is the frames themselves."""
    numbers, read = saved_frames(take, frames), frame_reader(take)
    part, rate_hz = (
        output.part(read(numbers[0]).shape[1::-1]),
        _pace(take.segments[0][0].rate_hz, numbers),
    )

    def picture(number: int) -> np.ndarray:
        return for_screen(part.cut(block_means(read(number), part.shrink)))

    with output.file(provenance := of_take(take), ".mp4") as path:
        pictures = output.counted("Video", in_threads(picture, numbers), len(numbers))
        mp4.write(path, pictures, part.size, rate_hz, provenance)
    return Exported(output.path, _contents(numbers, rate_hz), note_of_lost(numbers, frames))


def _pace(rate_hz: float, numbers: list[int]) -> float:
    """A stride slows the frames, so that the scene keeps its speed."""
    stride = int(np.median(np.diff(numbers))) if len(numbers) > 1 else 1
    return min(rate_hz / stride, FASTEST_HZ)


def _contents(numbers: list[int], rate_hz: float) -> str:
    return f"a clip of {len(numbers)} frames at {rate_hz:.3g} Hz"


def _require_one(frame: int | None, frames: slice | None) -> None:
    if frame is not None and frames:
        raise InputError("--frame holds one frame, and --frames plays several. Give one of them.")


def _clip(
    source: Frames,
    numbers: list[int],
    move: LightFieldMove,
    part: Part,
    output: Output,
    provenance: dict[str, Any],
) -> Exported:
    rate_hz = _pace(source.rate_hz, numbers)
    if len(numbers) == 1:
        numbers = numbers * max(round(HELD_S * rate_hz), 2)
    provenance, notes = provenance | {"move": move.name}, cautions(provenance)
    with output.file(provenance, ".mp4") as path:
        pictures = move.pictures(source, numbers, rate_hz, part, output.progress, notes)
        mp4.write(
            path, output.counted("Video", pictures, len(numbers)), part.size, rate_hz, provenance
        )
    return Exported(output.path, _contents(numbers, rate_hz), notes)
