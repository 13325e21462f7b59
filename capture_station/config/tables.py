"""CSV tables as Excel, Notepad and people write them, and as we write them back."""

import csv
import difflib
import io
import math
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.config.numbers import parse_number
from capture_station.errors import InputError

MAX_TABLE_BYTES = 20_000_000
MAX_CODES = 4096
MAX_GRID_SIDE = 16

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other names that people give it."""

_SEPARATORS = ",;\t| "
_TITLE_LINES = 50
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_WORDS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}
# Neither a file such as #1.jpg nor a spreadsheet's #REF! starts a comment.
_COMMENT = re.compile(r'[\s"]*#(?![\w-]+\.\w|[A-Z/0]+[!?]|N/A)')
_GRID_TITLE = re.compile(r"grid\W*(\d+) ?x ?(\d+)", re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    """One line of a table. `cells` holds the columns that are not blank."""

    path: Path
    line: int
    cells: Mapping[str, str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise self.error(f"{column} is empty. Fill it in, or remove the line.")
        return self.cells[column]

    def whole_number(self, column: str) -> int:
        value = parse_number(self.text(column))
        if value is None or value < 0 or not value.is_integer():
            raise self.error(f"{column} is {self.text(column)!r}. Write a whole number from 0.")
        return int(value)


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows under the header, which is the first line that names the required columns.

    Letter case, the order of columns, further columns, empty rows and # comments do not matter.
    """
    columns = {**required, **(optional or {})}
    names = {_folded(name): column for column in columns for name in (column, *columns[column])}
    lines = _read_lines(path)
    separator, header_line, header = _find_header(path, lines, names, list(required))
    places = _places(path, header, names)
    rows = []
    for line, cells in _split(path, lines, separator, skip=header_line):
        if cells == header:
            continue
        named = {column: cells[place] for column, place in places.items() if place < len(cells)}
        row = Row(path, line, {c: text for c, text in named.items() if text.lower() not in _BLANKS})
        if len(cells) > len(header):
            raise row.error(
                f"it has {len(cells)} cells under a header of {len(header)}. Write decimals with a "
                f'point, and put "quotes" around a name that holds {separator!r}.'
            )
        if row.cells:
            rows.append(row)
    return rows


def read_code_table(path: Path, grid: tuple[int, int] | None = None) -> np.ndarray:
    """Binary aperture codes as uint8 (code, row, column), 1 where open."""
    return read_code_weights(path, grid, binary=True).astype(np.uint8)


def read_code_weights(
    path: Path, grid: tuple[int, int] | None = None, binary: bool = False
) -> np.ndarray:
    """Aperture codes as float32 (code, row, column): the share of light that each cell passes.

    The file has a code on each line, row by row. Its grid is square, unless `grid` or a title such
    as "# grid 3x4" gives rows and columns.
    """
    lines = _read_lines(path)
    codes = _read_codes(path, lines, binary)
    if not any(map(any, codes.values())):
        raise InputError(f"{path} holds no open code. Write one on each line, in zeros and ones.")
    if len(codes) > MAX_CODES:
        raise InputError(f"{path} has {len(codes)} codes, beyond the limit of {MAX_CODES}.")
    width = statistics.mode(map(len, codes.values()))
    rows, columns = _grid(path, lines[: min(codes) - 1], width, grid)
    for line, code in codes.items():
        if len(code) != rows * columns:
            raise InputError(
                f"{path}, line {line}: the code has {len(code)} cells, but a {rows}x{columns} grid "
                f"has {rows * columns}. Write each code on one line, with every cell."
            )
    return np.array(list(codes.values()), np.float32).reshape(-1, rows, columns)


def format_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> str:
    """CSV text in which no text can be taken for a spreadsheet formula."""
    text = io.StringIO()
    for row in (*([header] if header else []), *rows):
        csv.writer(text, lineterminator="\n").writerow(map(_inert, row))
    return text.getvalue()


def format_code_table(codes: np.ndarray) -> str:
    """Binary codes (code, row, column) as text that `read_code_table` reads with their grid."""
    count, rows, columns = codes.shape
    title = "" if rows == columns else f"# grid {rows}x{columns}\n"
    return title + format_table(None, codes.reshape(count, -1).astype(int).tolist())


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and parse_number(cell) is None:
        return f"'{cell}"
    return cell


def _read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB. Check the file.")
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _split(
    path: Path, lines: list[str], separator: str, skip: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and trimmed cells, without comments, empty rows and trailing empty cells."""
    kept = ("\n" if _COMMENT.match(line) else f"{line}\n" for line in lines[skip:])
    reader = csv.reader(kept, delimiter=separator, skipinitialspace=True)
    line = skip + 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotes.") from None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _find_header(
    path: Path, lines: list[str], names: Mapping[str, str], required: list[str]
) -> tuple[str, int, list[str]]:
    """The separator, and the header's line number and cells."""
    missing = required
    for separator in _SEPARATORS:
        for line, text in enumerate(lines[:_TITLE_LINES], 1):
            # The header itself may be written as a comment, as numpy does.
            for _, cells in _split(path, [text.lstrip("#")], separator):
                found = {names.get(_folded(cell)) for cell in cells}
                if found.issuperset(required):
                    return separator, line, cells
                missing = min(missing, [name for name in required if name not in found], key=len)
    raise InputError(
        f"{path} has no column named {' or '.join(missing)}. "
        f"Start it with a header such as: {','.join(required)}"
    )


def _places(path: Path, header: list[str], names: Mapping[str, str]) -> dict[str, int]:
    """Where each column is. Its own name counts before the others that it goes by."""
    folded, places = [_folded(cell) for cell in header], {}
    for column in {names[cell] for cell in folded if cell in names}:
        own = [place for place, cell in enumerate(folded) if cell == _folded(column)]
        places[column], *more = own or [p for p, c in enumerate(folded) if names.get(c) == column]
        if more:
            raise InputError(f"{path} has two columns for {column}. Remove or rename one.")
    # Passing over a misspelt column would change the result without a word.
    absent = [name for name, column in names.items() if column not in places]
    for cell in header:
        if close := difflib.get_close_matches(_folded(cell), absent, n=1, cutoff=0.8):
            raise InputError(f"{path} has a column {cell!r}. Did you mean {names[close[0]]!r}?")
    return places


def _read_codes(path: Path, lines: list[str], binary: bool) -> dict[int, list[float]]:
    """Codes by line number. Lines above the first that are not mostly weights are a title."""

    def weight(cell: str) -> float | None:
        # 00001 is five cells, not one.
        value = _WORDS.get(cell.lower(), None if cell.isdecimal() else parse_number(cell))
        fits = value is not None and (value in (0, 1) if binary else 0 <= value <= 1)
        return value if fits else None

    def fit(separator: str) -> int:
        rows = _split(path, lines[:_TITLE_LINES], separator)
        return sum(weight(cell) is not None for _, cells in rows for cell in cells)

    # Where two fit equally well, the commas are decimal marks.
    separator = max(_SEPARATORS, key=lambda mark: (fit(mark), mark != ","))
    codes: dict[int, list[float]] = {}
    for line, cells in _split(path, lines, separator):
        while not cells[0]:
            del cells[0]
        if len(cells) == 1 and set(cells[0]) <= set("01 "):
            cells = list(cells[0].replace(" ", ""))
        weights = [value for value in map(weight, cells) if value is not None]
        if len(weights) == len(cells):
            codes[line] = weights
        elif codes or 2 * len(weights) > len(cells):
            wrong = next(cell for cell in cells if weight(cell) is None)
            wanted = "0 or 1" if binary else "a number from 0 to 1"
            raise InputError(f"{path}, line {line}: a cell is {wrong!r}. Write {wanted} in each.")
    return codes


def _grid(
    path: Path, title: list[str], width: int, wanted: tuple[int, int] | None
) -> tuple[int, int]:
    side = math.isqrt(width)
    if named := _GRID_TITLE.search(" ".join(title)):
        grid = int(named[1]), int(named[2])
        if wanted and tuple(wanted) != grid:
            raise InputError(
                f"{path} is for a {grid[0]}x{grid[1]} grid, but {wanted[0]}x{wanted[1]} is needed. "
                "Use codes made for this grid."
            )
    elif wanted or side * side == width:
        grid = wanted or (side, side)
    else:
        raise InputError(
            f"{path} has {width} cells in each code, which fills no square grid (5x5 needs 25). "
            'Mend the table, or give its rows and columns in a first line such as "# grid 3x4".'
        )
    if max(grid) > MAX_GRID_SIDE:
        raise InputError(f"{path}: a grid may have at most {MAX_GRID_SIDE} rows and columns.")
    return grid
