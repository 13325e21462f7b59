"""What every result has: a folder with a manifest, and one writer at a time.

Each kind adds its own files.
"""

import hashlib
import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from capture_station import __version__
from capture_station.errors import Busy, DamageError, InputError
from capture_station.storage.files import read_versioned, write_durably

FORMAT = 2
MANIFEST = "result.json"
PREVIEW = "preview.png"
_LOCK = ".unfinished-lock"


class Occupied(InputError):
    """The folder named for a result holds something else."""


def _versions() -> dict[str, str]:
    return {"station": __version__, "numpy": version("numpy")}


class ResultManifest(BaseModel):
    format: int = FORMAT
    kind: Literal["stack", "lightfield"]
    source: str
    """Where the source was, counted from the result. Empty for arrays. It is never exported."""
    source_digest: str | None = None
    """Of all in the source that the result depends on. Format 1 has none."""
    method: str
    simulated: bool
    settings: dict[str, Any]
    """What was asked for."""
    finished: bool = True
    """False from the moment that a run begins until it ends well."""
    details: dict[str, Any] = Field(default_factory=dict)
    """What this kind of result needs to know about its files."""
    versions: dict[str, str] = Field(default_factory=_versions)
    created: float = Field(default_factory=time.time, allow_inf_nan=False)
    checksum: str | None = None
    """Of all the above, so that a changed digit is noticed. Format 1 has none."""

    @field_validator("versions")
    @classmethod
    def _names_the_release(cls, versions: dict[str, str]) -> dict[str, str]:
        if "station" not in versions:
            raise ValueError("station's version is missing")
        return versions

    @property
    def source_name(self) -> str:
        """Unless it is a home folder, which has its user's name."""
        path = PureWindowsPath(self.source)  # It knows both kinds of slash.
        is_home = path.parent.name in ("home", "Users") or path.name == Path.home().name
        return "arrays" if not self.source else "home" if is_home else path.name

    @property
    def provenance(self) -> dict[str, Any]:
        """What every export records. It names no folder but the source's own."""
        return {
            "source": self.source_name,
            "source_digest": self.source_digest,
            "result_id": digest(self.method, self.settings, self.created),
            "method": self.method,
            "version": self.versions["station"],
            "simulated": self.simulated,
        }


def is_result(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def write_manifest(folder: Path, manifest: ResultManifest) -> None:
    values = json.loads(manifest.model_dump_json())
    values["checksum"] = _checksum_of(values)
    write_durably(folder / MANIFEST, json.dumps(values, indent=1).encode())


def _checksum_of(values: dict[str, Any]) -> str:
    return digest(json.dumps(values | {"checksum": None}, sort_keys=True))


def read_manifest(folder: Path, kind: str | None = None) -> ResultManifest:
    if not is_result(folder):
        raise InputError(
            f"{folder} is not a result: it has no {MANIFEST}. Make one with `station reconstruct`."
        )
    manifest = read_versioned(folder / MANIFEST, ResultManifest, FORMAT)
    if manifest.checksum not in (None, _checksum_of(manifest.model_dump(exclude_unset=True))):
        raise DamageError(
            f"{folder / MANIFEST} is damaged, or was edited. Reconstruct into a new folder."
        )
    if kind not in (None, manifest.kind):
        raise InputError(f"{folder} is a {manifest.kind} result. This needs a {kind} result.")
    return manifest


def source_entry(source: Path | None, result: Path | None) -> str:
    """A manifest's `source`: relative, so that it holds when both move, and names no home."""
    if source is None:
        return ""
    source = source.resolve()
    entry = source.name
    if result:
        with suppress(ValueError):  # On another drive, the name alone is kept.
            # By way of the parent, so that the entry ends in the name even for a result within.
            entry = Path(os.path.relpath(source.parent, result.resolve()), entry).as_posix()
    return entry.encode(errors="replace").decode()


def digest(*values: object) -> str:
    """Stands for these plain values."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def checksums(paths: Iterable[Path]) -> list[int]:
    """Each file's CRC-32, as a take records it. Sizes and times do not identify a file."""
    return [_crc32(path) for path in paths]


def _crc32(path: Path) -> int:
    crc32 = 0
    with path.open("rb", buffering=0) as file:
        while part := file.read(1 << 18):
            crc32 = zlib.crc32(part, crc32)
    return crc32


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system lets go of it if this process is killed.

    Folders that had to be made are removed afterwards if they are still empty.
    """
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise Occupied(f"{folder} is a file. Name a new or empty folder.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(
            f"Another run is writing {folder}. Wait until it ends, or name another folder."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and removes it on release.
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()
