"""The takes and results in one folder, by their paths within it. Nothing else can be reached."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from capture_station.errors import InputError, StationError
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.lightfield.frame_files import FOLDER as FRAMES
from capture_station.processing.sources import open_result
from capture_station.processing.stack import StackResult
from capture_station.storage import result as results
from capture_station.storage.data_folder import inside, takes_and_results
from capture_station.storage.files import size_on_disk
from capture_station.storage.take import INDEX, MANIFEST, Take, is_take

Json = dict[str, Any]
Result = TypeVar("Result", StackResult, LightFieldResult)
Stamp = tuple[tuple[int, int], ...]


class Library:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def path(self, name: str) -> Path:
        return inside(self.root, name)

    def name(self, path: Path) -> str | None:
        """None for what a command put outside the folder."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def take(self, name: str) -> Take:
        folder = self.path(name)
        return _take(self.root, folder, _stamp(folder))

    def any_result(self, name: str) -> StackResult | LightFieldResult:
        folder = self.path(name)
        return _result(self.root, folder, _stamp(folder))

    def result(self, name: str, kind: type[Result]) -> Result:
        result = self.any_result(name)
        if not isinstance(result, kind):
            raise InputError(f"{name} is a {result.manifest.kind} result. Open it from Takes.")
        return result

    def entries(self) -> list[Json]:
        """Newest first: each take with its results, and each result whose take is not here.

        A result goes with a take only if it was made of what that take holds now.
        """
        folders = (f for f in takes_and_results(self.root) if not self._is_of_calibration(f))
        entries = {folder: self._entry(folder) for folder in folders}
        takes = {folder: entry for folder, entry in entries.items() if "plan" in entry}
        listed = []
        for folder, entry in entries.items():
            if "method" in entry:
                owner = _take_of(folder, entry, takes) or entry
                if entry["opens"]:
                    shown = {key: entry[key] for key in ("path", "method", "kind", "whole")}
                    owner["results"].insert(0, shown)
                if owner is not entry or not entry["opens"]:
                    continue
            listed.append(entry)
        return sorted(listed, key=lambda entry: -entry["created"])

    def _is_of_calibration(self, folder: Path) -> bool:
        return folder.is_relative_to(self.root / "calibrations")

    def _entry(self, folder: Path) -> Json:
        try:
            facts = _facts(self.root, folder, _stamp(folder))
        except (StationError, OSError) as error:
            facts = {"state": "unreadable", "problem": str(error), "created": 0}
        return {**facts, "path": self.name(folder), "results": []}


def _take_of(folder: Path, result: Json, takes: dict[Path, Json]) -> Json | None:
    beside = folder.parent / folder.name.rpartition("-result")[0]
    named = [
        takes[path] for path in (beside, (folder / result["source"]).resolve()) if path in takes
    ]
    if result["source_digest"] is None:  # Format 1: it cannot be of a take that is younger.
        return next((take for take in named if take["created"] <= result["created"]), None)
    same = (t for t in (*named, *takes.values()) if t["digest"] == result["source_digest"])
    return next(same, None)


def _stamp(folder: Path) -> Stamp:
    """Changes when a take grows or a result is made anew, so that what is cached is read again."""
    paths = (folder, folder / MANIFEST, folder / INDEX, folder / results.MANIFEST, folder / FRAMES)
    found = (path.stat() for path in paths if path.exists())
    return tuple((each.st_mtime_ns, each.st_size) for each in found)


def _refuse_links_out(root: Path, folder: Path) -> None:
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink():
                inside(root, path)


@lru_cache(maxsize=4)
def _take(root: Path, folder: Path, _: Stamp) -> Take:
    _refuse_links_out(root, folder)
    return Take(folder)


@lru_cache(maxsize=2)
def _result(root: Path, folder: Path, _: Stamp) -> StackResult | LightFieldResult:
    _refuse_links_out(root, folder)
    return open_result(folder)


@lru_cache(maxsize=10_000)
def _facts(root: Path, folder: Path, stamp: Stamp) -> Json:
    if is_take(folder):
        take = _take(root, folder, stamp)
        known = {"bytes": size_on_disk(folder), "digest": take.identity}
        return {**take.summary(), "plan": take.manifest.plan, **known}
    _refuse_links_out(root, folder)
    manifest = results.read_manifest(folder)
    whole = opens = manifest.finished
    if manifest.kind == "lightfield":
        result = LightFieldResult(folder)
        whole, opens = result.whole, bool(result.numbers)
    shown = {"kind", "source", "source_digest", "method", "simulated", "created"}
    return {"state": "result", "whole": whole, "opens": opens, **manifest.model_dump(include=shown)}
