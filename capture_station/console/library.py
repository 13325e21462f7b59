"""The takes and results in one folder, by their paths within it. Nothing else can be reached."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from capture_station.console.wording import for_page
from capture_station.errors import InputError, StationError
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.sources import open_result
from capture_station.processing.stack import StackResult
from capture_station.storage import result as results
from capture_station.storage.data_folder import inside, takes_and_results
from capture_station.storage.lost_files import lost_files
from capture_station.storage.take import Take, is_take

Json = dict[str, Any]
Result = TypeVar("Result", StackResult, LightFieldResult)
Stamp = tuple[tuple[str, int, int], ...]
"""The name, size and time of each entry of a folder."""

IMPORTS = "imported"
_RESULT_KEYS = "path", "method", "kind", "created", "whole", "frames", "possible"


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

    def source(self, name: str) -> Path:
        """A take, or a folder of photos that was imported."""
        folder = self.path(name)
        if folder not in self._imported():
            return self.take(name).path
        _refuse_links_out(self.root, folder)
        return folder

    def entries(self) -> list[Json]:
        """Newest first: each source with its results, and each result whose source is not here."""
        found = (f for f in takes_and_results(self.root) if not self._is_of_calibration(f))
        entries = {folder: self._entry(folder) for folder in (*found, *self._imported())}
        sources = {folder: entry for folder, entry in entries.items() if "bytes" in entry}
        listed = []
        for folder, entry in entries.items():
            if "method" in entry:
                owner, outdated = _source_of(folder, entry, sources)
                if entry["opens"]:
                    shown = {key: entry.get(key) for key in _RESULT_KEYS}
                    (owner or entry)["results"].append({**shown, "outdated": outdated})
                if owner or not entry["opens"]:
                    continue
            listed.append(entry)
        for entry in listed:
            entry["results"].sort(key=lambda result: (result["outdated"], -result["created"]))
        return sorted(listed, key=lambda entry: -entry["created"])

    def _imported(self) -> list[Path]:
        folders = (path for path in (self.root / IMPORTS).glob("[!.]*") if path.is_dir())
        return [folder for folder in folders if not (is_take(folder) or results.is_result(folder))]

    def _is_of_calibration(self, folder: Path) -> bool:
        return folder.is_relative_to(self.root / "calibrations")

    def _entry(self, folder: Path) -> Json:
        try:
            facts = _facts(self.root, folder, _stamp(folder))
        except (StationError, OSError) as error:
            facts = {"state": "unreadable", "problem": for_page(str(error)), "created": 0}
        return {**facts, "path": self.name(folder), "results": []}


def _source_of(folder: Path, result: Json, sources: dict[Path, Json]) -> tuple[Json | None, bool]:
    """The source that a result belongs to, and whether that holds something else by now."""
    beside = folder.parent / folder.name.rpartition("-result")[0]
    places = beside, (folder / result["source"]).resolve()
    named = [sources[path] for path in places if path in sources]
    for source in (*named, *sources.values()):
        if result["source_digest"] and source.get("digest") == result["source_digest"]:
            return source, False
    if not named:
        return None, False
    # Without digests, as in format 1, a result can at least not be of a source that is younger.
    comparable = result["source_digest"] and named[0].get("digest")
    return named[0], bool(comparable) or named[0]["created"] > result["created"]


def _stamp(folder: Path) -> Stamp:
    """Changes with any file in the folder, so that what is cached is read again."""
    if not folder.is_dir():
        return ()
    found = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            status = entry.stat(follow_symlinks=False)
            found.append((entry.name, status.st_size, status.st_mtime_ns))
    return tuple(found)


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
    sizes = {name: size for name, size, _ in stamp}
    if is_take(folder):
        return _take_facts(_take(root, folder, stamp), sizes)
    _refuse_links_out(root, folder)
    if results.is_result(folder):
        return _result_facts(folder)
    created, size = folder.stat().st_mtime, sum(sizes.values())
    return {
        "state": "imported",
        "kind": "folder",
        "created": created,
        "files": len(sizes),
        "bytes": size,
    }


def _take_facts(take: Take, sizes: dict[str, int]) -> Json:
    summary, lost = take.summary(), lost_files(take, sizes)
    more = f" {len(lost)} files are damaged in all." * (len(lost) > 1)
    return {
        **summary,
        "remarks": [for_page(remark) for remark in summary["remarks"]],
        "stopped_by": summary["stopped_by"] and for_page(summary["stopped_by"]),
        "damage": f"{lost[0]}{more} Restore the take from a backup." if lost else None,
        "plan": take.manifest.plan.as_keys(),
        "bytes": sum(sizes.values()),
        "digest": take.identity,
    }


def _result_facts(folder: Path) -> Json:
    manifest = results.read_manifest(folder)
    shown = {"kind", "source", "source_digest", "method", "simulated", "created"}
    facts = {"state": "result", **manifest.model_dump(include=shown)}
    facts |= {"whole": manifest.finished, "opens": manifest.finished}
    if manifest.kind == "lightfield":
        result = LightFieldResult(folder)
        frames = {"frames": len(result.numbers), "possible": result.possible}
        facts |= {"whole": result.whole, "opens": bool(result.numbers), **frames}
    return facts
