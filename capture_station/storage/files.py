"""Writing so that a crash leaves a whole file or none, and reading what carries a version."""

import json
import os
import shutil
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from capture_station.errors import DamageError, DiskError, InputError

Model = TypeVar("Model", bound=BaseModel)
_UNFINISHED = ".unfinished"


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` if the block succeeds.

    A durable file also survives a power cut.
    """
    temporary = path.with_name(f"{_UNFINISHED}-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
        if durable:
            sync_folder(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    with replacing(path, durable=True) as temporary:
        temporary.write_bytes(data)


def sync_folder(folder: Path) -> None:
    """Make the folder's new names survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def require_unused(folder: Path) -> None:
    """Refuse all but a folder that is empty or does not exist yet."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder.")
    for name in (entry.name for entry in folder.iterdir()):
        if not name.startswith(_UNFINISHED):
            raise InputError(f"{folder} is not empty: it holds {name}. Name a new or empty folder.")


def unused_path(path: Path, promised: Container[Path] = (), *, folder: bool = False) -> Path:
    """`path`, or the first free one with -2, -3 and so on added, before a file's suffix."""
    stem, suffix = (path.name, "") if folder else (path.stem, path.suffix)
    paths = chain([path], (path.with_name(f"{stem}-{n}{suffix}") for n in count(2)))
    return next(p for p in paths if not os.path.lexists(p) and p not in promised)


@contextmanager
def staging(folder: Path, last: str = "") -> Iterator[Path]:
    """A hidden folder to write in, whose entries move into the unused `folder` on success.

    On failure only that hidden folder goes, so a retry works and nobody else's files are touched.
    The entry named `last` moves after all the others.
    """
    require_unused(folder)
    existed = folder.exists()
    unfinished = folder / f"{_UNFINISHED}-{uuid.uuid4().hex}"
    unfinished.mkdir(parents=True)
    try:
        yield unfinished
        entries = sorted(unfinished.iterdir(), key=lambda entry: entry.name == last)
        if taken := [entry.name for entry in entries if os.path.lexists(folder / entry.name)]:
            raise InputError(f"{folder / taken[0]} appeared meanwhile. Name a new or empty folder.")
        for entry in entries:
            entry.rename(folder / entry.name)
        existed = True
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
        if not existed:
            remove_own(folder, [])


def remove_own(folder: Path, names: Iterable[str]) -> None:
    """Remove these files, and then the folder unless it holds something else."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def size_on_disk(folder: Path) -> int:
    """In bytes, of all the files within it. A file that goes meanwhile counts as nothing."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).lstat().st_size
    return size


def require_space(folder: Path, needed_bytes: int) -> None:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed_bytes > free:
        raise DiskError(
            f"{folder} needs about {needed_bytes / 1e9:.2f} GB, and its disk has "
            f"{free / 1e9:.2f} GB free. Free some space, or write to another disk."
        )


def read_versioned(path: Path, model: type[Model], newest: int) -> Model:
    """A JSON file whose `format` this release knows."""
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > newest:
            raise InputError(
                f"{path} has format {data['format']}, and this station reads up to {newest}. "
                "Upgrade station."
            )
        return model.model_validate(data)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DamageError(f"{path} is damaged. Restore it from a backup.") from error
