"""A light field's true views: view_RR_CC files, a scene of the HCI benchmark, or an array."""

import configparser
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from capture_station.errors import InputError
from capture_station.images.header import read_common_header
from capture_station.images.pixels import as_float
from capture_station.images.read import read_picture
from capture_station.processing.export.hci import DISPARITY, PARAMETERS
from capture_station.processing.output_transform import OutputTransform

_VIEW = re.compile(r"view_(\d{1,2})_(\d{1,2})\.(png|tiff?|jpe?g|webp)", re.IGNORECASE)
_HCI_VIEW = re.compile(r"input_Cam(\d{1,4})\.png", re.IGNORECASE)
Cell = tuple[int, int]


@dataclass(frozen=True)
class TrueViews:
    views: np.ndarray
    """float32 (row, column, y, x, channel), linear."""
    disparity: np.ndarray | None = None
    """(y, x) of the middle view, in px per view, negative for near things."""


def holds_views(folder: Path) -> bool:
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    return any(_VIEW.fullmatch(name) or _HCI_VIEW.fullmatch(name) for name in names)


def central_views(source: Path | np.ndarray, grid: Cell) -> TrueViews:
    """That many rows and columns from the middle of the source's."""
    if isinstance(source, np.ndarray):
        return _from_array(source, grid)
    if hci := _named(source, _HCI_VIEW):
        whole = _hci_grid(source, len(hci))
        files = {divmod(int(name[1]), whole[1]): path for name, path in hci}
    else:
        files = {(int(name[1]), int(name[2])): path for name, path in _named(source, _VIEW)}
        first = np.min(list(files), axis=0).clip(max=1)  # Some count from 1.
        files = {(row - first[0], column - first[1]): p for (row, column), p in files.items()}
        whole = max(row for row, _ in files) + 1, max(column for _, column in files) + 1
    cells = _central_cells(whole, grid, source)
    for row, column in (cell for cell in cells if cell not in files):
        raise InputError(f"{source} lacks the view in row {row}, column {column} (from 0). Add it.")
    shape = read_common_header([files[cell] for cell in cells]).shape
    views = np.array([_light(files[cell]) for cell in cells]).reshape(*grid, *shape)
    is_centred = all((have - want) % 2 == 0 for have, want in zip(whole, grid, strict=True))
    return TrueViews(views, _disparity(source, shape[:2]) if is_centred else None)


def _from_array(views: np.ndarray, grid: Cell) -> TrueViews:
    views = views[..., None] if views.ndim == 4 else views
    if views.ndim != 5 or views.shape[4] not in (1, 3) or not np.isfinite(views).all():
        raise InputError(
            f"The views have shape {views.shape}. Give finite values as (row, column, y, x), with "
            "or without a last axis of 1 or 3 channels."
        )
    cells = _central_cells((views.shape[0], views.shape[1]), grid, "The array")
    chosen = np.array([as_float(views[cell]) for cell in cells])
    return TrueViews(chosen.reshape(*grid, *views.shape[2:]))


def _named(folder: Path, pattern: re.Pattern[str]) -> list[tuple[re.Match[str], Path]]:
    return [(name, path) for path in folder.iterdir() if (name := pattern.fullmatch(path.name))]


def _hci_grid(folder: Path, count: int) -> Cell:
    if not (folder / PARAMETERS).is_file() and math.isqrt(count) ** 2 == count:
        return math.isqrt(count), math.isqrt(count)
    parameters = configparser.ConfigParser()
    try:
        parameters.read(folder / PARAMETERS, "utf-8-sig")
        rows, columns = (parameters.getint("extrinsics", f"num_cams_{axis}") for axis in "yx")
    except (configparser.Error, ValueError):
        rows = columns = 0
    if min(rows, columns) < 1:
        raise InputError(
            f"{folder / PARAMETERS} does not give the grid of views. It needs num_cams_x and "
            "num_cams_y under [extrinsics]."
        )
    return rows, columns


def _central_cells(whole: Cell, grid: Cell, source: object) -> list[Cell]:
    top, left = ((have - want) // 2 for have, want in zip(whole, grid, strict=True))
    if min(top, left) < 0:
        raise InputError(
            f"{source} has {whole[0]}x{whole[1]} views, and the codes have {grid[0]}x{grid[1]} "
            "cells. Give --codes for a smaller grid; `station design codes --grid` makes them."
        )
    return [(top + row, left + column) for row, column in np.ndindex(grid)]


def _light(path: Path) -> np.ndarray:
    picture = read_picture(path)
    return OutputTransform(picture.transfer, "linear", 32).apply(picture.as_float())


def _disparity(folder: Path, shape: tuple[int, ...]) -> np.ndarray | None:
    readers: dict[str, Callable[[Path], np.ndarray]] = {
        DISPARITY: lambda path: -cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED),
        "disparity.npy": lambda path: np.load(path).astype(np.float32),
    }
    for path in (folder / name for name in readers if (folder / name).is_file()):
        try:
            if (disparity := readers[path.name](path)).shape == shape:
                return disparity
        except (TypeError, ValueError, EOFError, AttributeError, cv2.error):
            pass
        raise InputError(f"{path} is no map of the views' size. Mend it, or move it away.")
    return None
