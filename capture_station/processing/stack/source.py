"""A take, plain files or arrays as one kind of thing: checked shots, ready to be decoded."""

from pathlib import Path
from typing import TYPE_CHECKING

from capture_station.errors import InputError
from capture_station.processing.stack.from_arrays import source_from_arrays
from capture_station.processing.stack.shots import Source
from capture_station.storage.folders import MAX_FOCUS_STEPS
from capture_station.storage.result import is_result

if TYPE_CHECKING:
    from capture_station.storage.take import Take

__all__ = ["Source", "open_source", "source_from_arrays"]


def open_source(
    source: "Path | Take", focus_steps: int | None = None, transfer: str | None = None
) -> Source:
    """Refuses, without decoding any picture, whatever can be known to be wrong.

    `transfer` is the curve of files that declare none: "srgb", "linear", "bt709" or a gamma.
    """
    if focus_steps is not None and not 2 <= focus_steps <= MAX_FOCUS_STEPS:
        raise InputError(f"--focus-steps is {focus_steps}. Give 2 to {MAX_FOCUS_STEPS}.")
    # Not `is_take`, whose module loads every kind of plan: plain photos can do without.
    if not isinstance(source, Path) or (source / "take.json").is_file():
        from capture_station.processing.stack.from_take import source_from_take
        from capture_station.storage.take import Take

        return source_from_take(Take(source) if isinstance(source, Path) else source, focus_steps)
    if is_result(source):
        raise InputError(f"{source} is a result. Name the take or folder of photos instead.")
    from capture_station.processing.stack.from_files import source_from_files

    return source_from_files(source, focus_steps, transfer)
