"""From a take, a plain folder or arrays to a light-field result, frame by frame."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.processing.cost import lightfield_cost
from capture_station.processing.lightfield import frame_files
from capture_station.processing.lightfield.compact import step_for
from capture_station.processing.lightfield.preview import write_preview
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.processing.lightfield.resume import keys_to_build_on, take_over
from capture_station.processing.lightfield.streaming import LightFieldStream
from capture_station.processing.writing import claimed, in_folder, remove_own
from capture_station.storage.files import require_space
from capture_station.storage.result import source_entry, write_manifest
from capture_station.storage.take import Take


def reconstruct(
    source: Take | Path | str | np.ndarray | Sequence[np.ndarray],
    out: Path | str | None = None,
    *,
    exact: bool = False,
    **options: Any,
) -> LightFieldResult:
    """Make every view of some frames. If `out` holds some already, only the rest are made.

    Views are stored compactly unless `exact`. The options are `method`, `frames` (a slice),
    `region` (x, y, width, height), `workers`, `scheduler`, `progress`, those of `FrameOptions`,
    and the method's own. Arrays are (frame, y, x[, channel]), with `codes` and perhaps `labels`.
    """
    stream = LightFieldStream(source, **options)
    stream.manifest.settings["exact"] = exact
    each = lightfield_cost(1, stream.grid, stream.shape, exact).bytes
    return in_folder(out, each * len(stream.numbers), partial(_store, stream, exact, each))


def _store(stream: LightFieldStream, exact: bool, bytes_each: int, out: Path) -> LightFieldResult:
    def save(finished: bool) -> None:
        stream.manifest.finished = finished
        stream.manifest.details = stream.details.model_dump(by_alias=True)
        write_manifest(out, stream.manifest)

    with claimed(out) as earlier:
        stream.manifest.source = source_entry(stream.source, out)
        if earlier:
            take_over(out, earlier, stream)
        frames = frame_files.open_frames(out, stream.details, exact)
        missing = [number for number in stream.numbers if not frame_files.is_whole(frames, number)]
        require_space(out, len(missing) * bytes_each)
        try:
            parts = stream.survey(missing)
            save(finished=False)
            (out / frame_files.FOLDER).mkdir(exist_ok=True)
            steps = [
                (range(s.first, s.stop), s.scale * step_for(s.mosaic or s.film))
                for s, _, _ in parts
            ]
            keys = keys_to_build_on(frames, stream, missing)
            write = frame_files.FrameWriter(
                out.resolve(), None if exact else steps, stream.traits.chain, keys
            )
            todo = sorted([*keys, *missing])
            with closing(stream.map(write, todo, shared=[out.resolve()])) as written:
                for _ in written:
                    pass
        except BaseException:
            # Finished frames are kept for a resume. With none, nothing is left in the way.
            if not earlier and not frame_files.numbers_in(out):
                remove_own(out, [frame_files.UNFINISHED])
            raise
        frame_files.remove_unfinished(out)
        write_preview(LightFieldResult(out))
        save(finished=True)
    return LightFieldResult(out)
