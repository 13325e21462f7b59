"""Folders of pictures that the page uploads: photos to reconstruct, and patterns to show."""

from collections.abc import AsyncIterable
from pathlib import Path
from typing import Literal

from capture_station.console.library import IMPORTS, Library
from capture_station.errors import InputError
from capture_station.storage.data_folder import new_folder
from capture_station.storage.files import replacing, require_space, unused_path

Purpose = Literal["photos", "patterns"]
_PLACES = {"photos": IMPORTS, "patterns": "patterns"}


def begin(library: Library, purpose: Purpose, name: str, size_bytes: int) -> Path:
    """A hidden folder, so that an upload which breaks off is not taken for a whole one."""
    require_space(library.root, size_bytes)
    folder = new_folder(library.path(_PLACES[purpose]), name)
    folder = unused_path(folder.with_name(f".{folder.name}"), folder=True)
    folder.mkdir(parents=True)
    return folder


async def receive(library: Library, folder: str, name: str, parts: AsyncIterable[bytes]) -> None:
    """Add one file to a folder that `begin` made. Nothing is ever replaced."""
    path = library.path(f"{folder}/{name}")
    if path.name != name or path.parent != _begun(library, folder):
        raise InputError(f"{name!r} is no name for a file. Rename it.")
    if path.exists():
        raise InputError(f"Two files are named {name!r}. Rename one, and choose the folder again.")
    with replacing(path) as temporary, temporary.open("wb") as file:
        async for part in parts:
            file.write(part)


def finish(library: Library, folder: str) -> Path:
    hidden = _begun(library, folder)
    return hidden.rename(unused_path(hidden.with_name(hidden.name[1:]), folder=True))


def _begun(library: Library, name: str) -> Path:
    folder, places = library.path(name), map(library.path, _PLACES.values())
    if not (folder.parent in places and folder.name.startswith(".") and folder.is_dir()):
        raise InputError("That upload is not under way. Choose the folder again.")
    return folder
