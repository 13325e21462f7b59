"""The tables that describe a plain folder's pictures. Nothing here opens a picture."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from capture_station.config.numbers import parse_f_number, parse_number, parse_seconds
from capture_station.config.tables import Row, read_table
from capture_station.errors import InputError

MIN_SHOTS, MAX_SHOTS = 2, 2000
MAX_FOCUS_STEPS = 2000

_FILE = ("filename", "image", "photo", "picture", "path")
_SHOT_COLUMNS = {"file": _FILE, "focus": ("focus_step", "step")}
_CODE_COLUMN = {"code": ("code_number", "code_index")}
_PAGE_COLUMN = {"page": ("slice",)}
EXPOSURE_COLUMNS = {
    "f_number": ("aperture", "f_stop", "f", "f_no"),
    "exposure_s": ("exposure", "exposure_time", "exposure_time_s", "shutter", "shutter_speed"),
    "iso": ("iso_speed",),
}


@dataclass(frozen=True)
class FolderShot:
    """`page` counts from 0, in a file that holds many pictures."""

    path: Path
    focus: float
    f_number: float | None = None
    exposure_s: float | None = None
    iso: float | None = None
    page: int | None = None


@dataclass(frozen=True)
class FolderFrame:
    path: Path
    code: int
    page: int | None = None


def read_shot_table(table: Path, focus_steps: int | None) -> list[FolderShot]:
    rows = read_table(table, _SHOT_COLUMNS, {**EXPOSURE_COLUMNS, **_PAGE_COLUMN})
    check_count(len(rows), f"{table} lists")
    shots, lines = [], dict[tuple[Path, int | None], int]()
    for row, path in zip(rows, _listed_files(table.parent, rows), strict=True):
        page = _page(row)
        if (first := lines.setdefault((path, page), row.line)) != row.line:
            raise row.error(f"{path.name} is on line {first} too. List each photo once.")
        focus = _focus(row, focus_steps)
        shots.append(FolderShot(path, focus, _f_number(row), _exposure_s(row), _iso(row), page))
    return shots


def read_frame_table(table: Path, code_count: int, film: Path | None = None) -> list[FolderFrame]:
    """In time order. With a `film` that holds all frames, the table need name no files."""
    file: dict[str, tuple[str, ...]] = {"file": _FILE}
    required, optional = ({}, file) if film else (file, {})
    rows = read_table(table, {**required, **_CODE_COLUMN}, {**optional, **_PAGE_COLUMN})
    if not rows:
        raise InputError(f"{table} lists no frames. Add a line for each.")
    for row in rows:
        if (code := row.whole_number("code")) >= code_count:
            raise row.error(
                f"code {code} is beyond codes.csv, which has {code_count} codes. "
                f"Number them from 0 to {code_count - 1}."
            )
    named = any("file" in row.cells for row in rows)
    paths = [film] * len(rows) if film and not named else _listed_files(table.parent, rows)
    return [
        FolderFrame(path, row.whole_number("code"), _page(row))
        for row, path in zip(rows, paths, strict=True)
    ]


def natural_order(path: Path) -> list[str | int]:
    """A sorting key by which 2.jpg comes before 10.jpg."""
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if part.isdecimal() else part for part in parts]


def find_table(folder: Path, stem: str) -> Path | None:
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


def check_count(count: int, subject: str) -> None:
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
        raise row.error(f"there is no file {name!r:.200} in {folder}. Check its name and suffix.")

    return [find(row) for row in rows]


def _page(row: Row) -> int | None:
    return row.whole_number("page") if "page" in row.cells else None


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
    f_number = parse_f_number(row.cells.get("f_number", ""))
    return _within(row, "f_number", f_number, 0.5, 128, "such as 2.8 or f/2.8")


def _exposure_s(row: Row) -> float | None:
    seconds = parse_seconds(row.cells.get("exposure_s", ""))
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
