"""The bench's data folder: all that the console and remote clients may see."""

import os
import re
import time
from collections.abc import Container, Iterator
from pathlib import Path

from capture_station.errors import Denied
from capture_station.storage.files import unused_path
from capture_station.storage.result import is_result
from capture_station.storage.take import is_take


def inside(data: Path, path: Path | str) -> Path:
    """`path`, counted from the data folder, if it stays there with all links followed."""
    data = data.resolve()
    if "\0" not in str(path) and (found := (data / path).resolve()).is_relative_to(data):
        return found
    raise Denied(f"{str(path)!r:.200} is outside the bench's data folder. Name a path within it.")


def takes_and_results(data: Path) -> Iterator[Path]:
    for parent, children, _ in os.walk(data):
        children.sort()
        if is_take(Path(parent)) or is_result(Path(parent)):
            children.clear()
            yield Path(parent)


def new_folder(data: Path, name: str, promised: Container[Path] = ()) -> Path:
    """An unused path that starts with the date and time."""
    words = re.findall(r"\w+", name[:50])
    stem = "-".join([time.strftime("%Y-%m-%d-%H%M%S"), *words])
    return unused_path(data / stem, promised, folder=True)


def result_folder(take: Path) -> Path:
    """Where a take's result goes unless someone names a place."""
    return take.with_name(f"{take.name}-result")
