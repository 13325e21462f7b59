"""Plain folders: pictures that the station did not capture, and the tables that describe them.

Nothing here opens a picture. `assumptions` are sentences for the user, on what was not stated.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from capture_station.config.tables import Row, parse_number, read_code_table, read_table
from capture_station.errors import InputError

MIN_SHOTS, MAX_SHOTS = 2, 2000
MAX_FOCUS_STEPS = 2000

_PICTURE_SUFFIXES = (".cr2", ".cr3", ".dng", ".tif", ".tiff", ".png", ".jpg", ".jpeg")
"""Best first, for a photo that is there in several formats."""

_FILE = ("filename", "image", "photo", "picture", "path")
_SHOT_COLUMNS = {"file": _FILE, "focus": ("focus_step", "step")}
_FRAME_COLUMNS = {"file": _FILE, "code": ("code_number", "code_index")}
_EXPOSURE_COLUMNS = {
    "f_number": ("aperture", "f_stop", "f", "f_no"),
    "exposure_s": ("exposure", "exposure_time", "exposure_time_s", "shutter", "shutter_speed"),
    "iso": ("iso_speed",),
}


class ShotExif(Protocol):
    @property
    def f_number(self) -> float | None: ...
    @property
    def exposure_s(self) -> float | None: ...
    @property
    def iso(self) -> float | None: ...


@dataclass(frozen=True)
class FolderShot:
    """Each of the last three is known for all of a folder's shots, or for none."""

    path: Path
    focus: float
    f_number: float | None = None
    exposure_s: float | None = None
    iso: float | None = None


@dataclass(frozen=True)
class StackFolder:
    shots: tuple[FolderShot, ...]
    focus_steps: int
    assumptions: tuple[str, ...]


@dataclass(frozen=True)
class LightFieldFolder:
    paths: tuple[Path, ...]
    """In time order."""
    labels: np.ndarray
    """int (frame,): the row of `codes`."""
    codes: np.ndarray
    """uint8 (code, row, column), 1 where open."""
    assumptions: tuple[str, ...] = ()


def read_stack_folder(
    folder: Path, focus_steps: int | None, read_exif: Callable[[Path], ShotExif]
) -> StackFolder:
    """The shots that shots.csv lists, or else every picture, in natural order."""
    if focus_steps is not None and not 2 <= focus_steps <= MAX_FOCUS_STEPS:
        raise InputError(f"--focus-steps is {focus_steps}. Give 2 to {MAX_FOCUS_STEPS}.")
    assumptions: list[str] = []
    if table := _find_table(folder, "shots"):
        shots = _listed_shots(table, focus_steps)
    elif _find_table(folder, "frames"):
        raise InputError(f"{folder} holds light-field frames. Use `reconstruct lightfield`.")
    else:
        shots, assumptions = _unlisted_shots(folder, focus_steps)
    read_exif = cache(read_exif)
    for column in _EXPOSURE_COLUMNS:
        # Shutter times in EXIF are rounded, so they count only where the table asks for them.
        if column == "f_number" or any(getattr(shot, column) for shot in shots):
            shots, assumption = _filled_from_exif(shots, column, read_exif)
            assumptions += filter(None, [assumption])
    _refuse_repeats(shots, table or folder)
    steps = focus_steps or round(max(shot.focus for shot in shots)) + 1
    return StackFolder(tuple(shots), steps, tuple(assumptions))


def read_lightfield_folder(folder: Path, grid: tuple[int, int] | None = None) -> LightFieldFolder:
    frames_table, codes_table = _find_table(folder, "frames"), _find_table(folder, "codes")
    if not frames_table:
        raise InputError(
            f"{folder} is no take and has no frames.csv. "
            "List the frames there in time order, under the header file,code."
        )
    if not codes_table:
        raise InputError(
            f"{folder} has no codes.csv. Write a code on each of its lines, in zeros and ones."
        )
    codes = read_code_table(codes_table, grid)
    rows = read_table(frames_table, _FRAME_COLUMNS)
    if not rows:
        raise InputError(f"{frames_table} lists no frames. Add a line for each.")
    labels = [row.whole_number("code") for row in rows]
    for row, label in zip(rows, labels, strict=True):
        if label >= len(codes):
            raise row.error(
                f"code {label} is beyond {codes_table.name}, which has {len(codes)} codes. "
                f"Number them from 0 to {len(codes) - 1}."
            )
    return LightFieldFolder(tuple(_listed_files(folder, rows)), np.array(labels), codes)


def natural_order(path: Path) -> list[str | int]:
    """A sorting key by which 2.jpg comes before 10.jpg."""
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if part.isdecimal() else part for part in parts]


def _find_table(folder: Path, stem: str) -> Path | None:
    """Windows hides suffixes, so Notepad and Explorer add a second one unnoticed."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a take, or a folder of pictures.")
    names = {path.name.lower(): path.name for path in sorted(folder.iterdir())}
    for suffix in (".csv", ".csv.txt", ".csv.csv", ".tsv"):
        if name := names.get(stem + suffix):
            return folder / name
    for suffix in (".xlsx", ".xls", ".ods", ".numbers", ".csv.xlsx", ".txt"):
        if name := names.get(stem + suffix):
            raise InputError(f'{folder / name} is not read. Save it as "CSV UTF-8": {stem}.csv.')
    return None


def _listed_shots(table: Path, focus_steps: int | None) -> list[FolderShot]:
    rows = read_table(table, _SHOT_COLUMNS, _EXPOSURE_COLUMNS)
    _check_count(len(rows), f"{table} lists")
    shots, lines = [], dict[Path, int]()
    for row, path in zip(rows, _listed_files(table.parent, rows), strict=True):
        if lines.setdefault(path, row.line) != row.line:
            raise row.error(f"{path.name} is on line {lines[path]} too. List each photo once.")
        focus = _focus(row, focus_steps)
        shots.append(FolderShot(path, focus, _f_number(row), _exposure_s(row), _iso(row)))
    return shots


def _unlisted_shots(folder: Path, focus_steps: int | None) -> tuple[list[FolderShot], list[str]]:
    found = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _PICTURE_SUFFIXES and not path.name.startswith(".")
    ]
    best: dict[str, Path] = {}
    for path in sorted(found, key=lambda path: _PICTURE_SUFFIXES.index(path.suffix.lower())):
        best.setdefault(path.stem, path)
    paths = sorted(best.values(), key=natural_order)
    _check_count(len(paths), f"{folder} has no shots.csv, and in JPEG, PNG, TIFF or RAW it holds")
    last_step = (focus_steps or len(paths)) - 1
    shots = [FolderShot(path, n * last_step / (len(paths) - 1)) for n, path in enumerate(paths)]
    assumptions = [
        f"There is no shots.csv, so the {len(paths)} photos are taken as evenly spaced in focus, "
        f"in name order from {paths[0].name} (step 0) to {paths[-1].name} (step {last_step})."
    ]
    if twins := [path for path in found if best[path.stem] != path]:
        assumptions.append(
            f"Left out as another format of the same photo: {len(twins)} files, "
            f"such as {twins[0].name} beside {best[twins[0].stem].name}."
        )
    return shots, assumptions


def _check_count(count: int, subject: str) -> None:
    if not MIN_SHOTS <= count <= MAX_SHOTS:
        raise InputError(
            f"{subject} {count} photo{'' if count == 1 else 's'}, which is too "
            f"{'few' if count < MIN_SHOTS else 'many'}. A stack needs {MIN_SHOTS} to {MAX_SHOTS}."
        )


def _listed_files(folder: Path, rows: list[Row]) -> list[Path]:
    """The files that the rows name, found as forgivingly as Windows and macOS would."""

    def loose(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold()

    @cache
    def entries(parent: Path) -> dict[str, list[Path]]:
        by_name: dict[str, list[Path]] = {}
        for entry in parent.iterdir() if parent.is_dir() else ():
            by_name.setdefault(loose(entry.name), []).append(entry)
        return by_name

    def find(row: Row) -> Path:
        name = row.text("file")
        path = folder / name.replace("\\", "/")
        if path.is_file():
            return path
        if len(alike := entries(path.parent).get(loose(path.name), [])) == 1:
            return alike[0]
        if "\N{REPLACEMENT CHARACTER}" in name:
            raise row.error(f'{name!r} is not UTF-8 text. Save the table as "CSV UTF-8".')
        raise row.error(f"there is no file {name!r:.200} in {folder}. Check its name and suffix.")

    return [find(row) for row in rows]


def _focus(row: Row, focus_steps: int | None) -> int:
    focus = row.whole_number("focus")
    if focus_steps and focus >= focus_steps:
        raise row.error(
            f"focus {focus} is beyond --focus-steps {focus_steps}, "
            f"whose last step is {focus_steps - 1}. Change one of them."
        )
    if focus >= MAX_FOCUS_STEPS:
        raise row.error(
            f"focus {focus} is beyond the limit of {MAX_FOCUS_STEPS} steps. "
            "Give step numbers from 0, not distances or motor counts."
        )
    return focus


def _f_number(row: Row) -> float | None:
    text = re.sub(r"^([fƒ]\s*/?|1:)", "", row.cells.get("f_number", "").lower())
    return _within(row, "f_number", parse_number(text), 0.5, 128, "such as 2.8 or f/2.8")


def _exposure_s(row: Row) -> float | None:
    text = row.cells.get("exposure_s", "").lower()
    seconds = parse_number(re.sub(r'(ms|s|sec|")$', "", text))
    if seconds and text.endswith("ms"):
        seconds /= 1000
    example = "in seconds, such as 0.02 or 1/50 (which a spreadsheet may turn into a date)"
    return _within(row, "exposure_s", seconds, 1e-6, 3600, example)


def _iso(row: Row) -> float | None:
    # No ISO is as low as 1.6, so a mark before three digits can only group thousands.
    text = row.cells.get("iso", "").lower().removeprefix("iso").strip()
    text = re.sub(r"^(\d{1,2})[.,'\s](\d00)$", r"\1\2", text)
    return _within(row, "iso", parse_number(text), 6, 4_000_000, "such as 100")


def _within(
    row: Row, column: str, value: float | None, low: float, high: float, example: str
) -> float | None:
    if column in row.cells and (value is None or not low <= value <= high):
        raise row.error(
            f"{column} is {row.cells[column]!r}. "
            f"Write a number from {low:g} to {high:.0f}, {example}."
        )
    return value


def _filled_from_exif(
    shots: list[FolderShot], column: str, read_exif: Callable[[Path], ShotExif]
) -> tuple[list[FolderShot], str | None]:
    """The shots with one column complete or else empty, and what that assumed."""
    blanks = sum(getattr(shot, column) is None for shot in shots)
    if not blanks:
        return shots, None
    values = [getattr(shot, column) or getattr(read_exif(shot.path), column) for shot in shots]
    known = sorted({value for value in values if value})
    if None in values and blanks == len(shots) and len(known) <= 1:
        return shots, "Not every photo states its f-number, so all are taken to have the same."
    if None in values:
        raise InputError(
            f"{shots[values.index(None)].path} has no {column} in shots.csv or in its EXIF, "
            "though other photos have. Give it for every photo in shots.csv."
        )
    filled = [replace(shot, **{column: value}) for shot, value in zip(shots, values, strict=True)]
    span = f"{known[0]:g}" + (f" to {known[-1]:g}" if known[1:] else "")
    return filled, f"The {column} of {blanks} of the photos comes from EXIF ({span})."


def _refuse_repeats(shots: list[FolderShot], source: Path) -> None:
    seen: dict[FolderShot, Path] = {}
    for shot in shots:
        first = seen.setdefault(replace(shot, path=source), shot.path)
        if first != shot.path:
            aperture = f" at f/{shot.f_number:g}" if shot.f_number else ""
            raise InputError(
                f"{source}: {shot.path.name} repeats the setting of {first.name}, focus "
                f"{shot.focus:g}{aperture}. Remove one, or give their differing exposure_s or iso."
            )
