"""Folders of pictures that the page uploads: photos to reconstruct, and patterns to show."""

from collections.abc import AsyncIterable
from pathlib import Path
from typing import Literal

from capture_station.console.library import IMPORTS, Library
from capture_station.errors import InputError
from capture_station.storage.data_folder import new_folder
from capture_station.storage.files import replacing, require_space

Purpose = Literal["photos", "patterns"]
_PLACES = {"photos": IMPORTS, "patterns": "patterns"}


def begin(library: Library, purpose: Purpose, name: str, size_bytes: int) -> Path:
    require_space(library.root, size_bytes)
    folder = new_folder(library.path(_PLACES[purpose]), name)
    folder.mkdir(parents=True)
    return folder


async def receive(library: Library, folder: str, name: str, parts: AsyncIterable[bytes]) -> None:
    """Add one file to a folder that `begin` made. Nothing is ever replaced."""
    path = library.path(f"{folder}/{name}")
    places = [library.path(place) for place in _PLACES.values()]
    if path.name != name or path.parent.parent not in places or not path.parent.is_dir():
        raise InputError(f"{name!r} cannot go into {folder!r}. Choose the folder again.")
    if path.exists():
        raise InputError(f"Two files are named {name!r}. Rename one, and choose the folder again.")
    with replacing(path) as temporary, temporary.open("wb") as file:
        async for part in parts:
            file.write(part)
