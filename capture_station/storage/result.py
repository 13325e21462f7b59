"""What every result has: a folder with a manifest. Each kind adds its own files."""

import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.storage.files import read_versioned, write_durably

FORMAT = 1
MANIFEST = "result.json"
PREVIEW = "preview.png"


def _versions() -> dict[str, str]:
    return {"station": __version__, "numpy": version("numpy")}


class ResultManifest(BaseModel):
    format: int = FORMAT
    kind: Literal["stack", "lightfield"]
    source: str
    """Where the take or folder was. Nothing is read from there again."""
    method: str
    simulated: bool
    settings: dict[str, Any]
    """What was asked for."""
    details: dict[str, Any] = Field(default_factory=dict)
    """What this kind of result needs to know about its files."""
    versions: dict[str, str] = Field(default_factory=_versions)
    created: float = Field(default_factory=time.time)

    @property
    def provenance(self) -> dict[str, Any]:
        """What every export records."""
        return {
            "source": self.source,
            "method": self.method,
            "version": self.versions["station"],
            "simulated": self.simulated,
        }


def is_result(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def write_manifest(folder: Path, manifest: ResultManifest) -> None:
    write_durably(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())


def read_manifest(folder: Path, kind: str | None = None) -> ResultManifest:
    if not is_result(folder):
        raise InputError(
            f"{folder} is not a result: it has no {MANIFEST}. Make one with `station reconstruct`."
        )
    manifest = read_versioned(folder / MANIFEST, ResultManifest, FORMAT)
    if kind not in (None, manifest.kind):
        raise InputError(f"{folder} is a {manifest.kind} result. This needs a {kind} result.")
    return manifest
