"""One more shot for a finished burst, in a new take that `resume` then completes."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.processing.stack.result import StackResult
from capture_station.storage.files import unused_path
from capture_station.storage.records import FORMAT, Metering, PlannedShot, Remark
from capture_station.storage.take import Take, is_take
from capture_station.storage.writer import TakeWriter, create_take

_ONE_TAKE = {"repeat": 1, "wait_s": 0}


def begin_longer_take(
    result: StackResult, out: Path | None = None, reconstruct: bool = False
) -> Take:
    """The result's take again, lacking only the shot that would help most."""
    source, quality = result.source, result.quality
    if source is None or not is_take(source) or result.outdated():
        raise InputError(
            f"The take of {result.path} is gone or has changed. Reconstruct a take, and name that "
            "result."
        )
    if quality is None or quality.next_shot in result.settings:
        raise InputError(f"{result.path} knows of no shot that would help. Plan a longer burst.")
    out = out or unused_path(source.with_name(f"{source.name}-plus"), folder=True)
    focus, f_number = quality.next_shot
    extend_take(Take(source), round(focus), f_number, out, reconstruct)
    return Take(out)


def extend_take(
    take: Take, focus: int, f_number: float, out: Path, reconstruct: bool = False
) -> None:
    """Begin `out` with copies of the take's shots, and plan this setting after them."""
    manifest = take.manifest
    if manifest.kind != "stack" or not take.complete:
        raise InputError(f"{take.path} is no complete burst. `station resume` finishes one.")
    if not 0 <= focus < len(manifest.focus_counts):
        raise InputError(f"The focus steps are 0 to {len(manifest.focus_counts) - 1}, not {focus}.")
    added = PlannedShot(focus, manifest.focus_counts[focus], f_number)
    if added in manifest.shots:
        raise InputError(f"{take.path} has focus {focus} at f/{f_number:g} already.")
    shots = [*manifest.shots, added]
    anew: dict[str, Any] = {"format": FORMAT, "version": __version__, "created": time.time()}
    anew["plan"] = manifest.plan.model_copy(update={"reconstruct": reconstruct, **_ONE_TAKE})
    longer = manifest.model_copy(update={"shots": shots, "planned": len(shots), **anew})
    create_take(out, longer, take.calibration_file)
    with closing(TakeWriter(out)) as writer:
        try:
            writer.add(take.all(Metering)[-1])
            for shot in take.shots:
                files = [(Path(file.name).suffix, take.read_file(file)) for file in shot.files]
                writer.add(replace(shot, files=writer.store(f"shot_{shot.number:04d}", files)))
            writer.commit(Remark(f"The first {take.saved} shots are those of {take.path.name}."))
        except BaseException:
            writer.discard()
            raise
