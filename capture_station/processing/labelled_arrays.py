"""A take or a time-lapse as one lazy xarray, with its settings and metadata as coordinates."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from capture_station.errors import InputError
from capture_station.processing.sources import read_photo
from capture_station.storage.records import Shot, Snap
from capture_station.storage.take import Take, is_take
from capture_station.storage.timelapse import numbered_takes

_SETTINGS = (
    "position",
    "pattern",
    "focus",
    "count",
    "f_number",
    "exposure_s",
    "iso",
    "gain_db",
    "code",
)
_PICTURE_DIMS = ("y", "x", "channel")
_MOST_AXES, _MOST_KEYS_TRIED = 5, 16
Coordinates = dict[str, tuple[tuple[str, ...], Any]]
"""By name: the dimensions, and the values along them."""


@dataclass
class _Pictures:
    """`read` gives the picture at an index of `sizes`, or None where there is none."""

    sizes: dict[str, int]
    read: Callable[[tuple[int, ...]], np.ndarray | None]
    example: np.ndarray
    whole: bool = True
    coordinates: Coordinates = field(default_factory=dict)


class _Lazy(BackendArray):
    def __init__(self, pictures: _Pictures, path: Path) -> None:
        self._pictures, self._path = pictures, path
        self.shape = (*pictures.sizes.values(), *pictures.example.shape)
        self.dtype = pictures.example.dtype if pictures.whole else np.dtype(np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        chosen = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        lists, axes = [np.atleast_1d(numbers) for numbers in chosen], len(self._pictures.sizes)
        found = np.empty([len(numbers) for numbers in lists], self.dtype)
        for place in np.ndindex(found.shape[:axes]):
            picture = self._pictures.read(tuple(int(lists[a][n]) for a, n in enumerate(place)))
            if picture is None:
                found[place] = np.nan
                continue
            if picture.shape != self._pictures.example.shape:
                raise InputError(
                    f"{self._path} holds pictures of several sizes, which make no one array. "
                    "Save each camera's snaps, and each region's, in a take of their own."
                )
            for axis, part in enumerate(key[axes:]):
                within = part if isinstance(part, slice) else np.atleast_1d(part)
                picture = picture[(slice(None),) * axis + (within,)]
            found[place] = picture
        return found.reshape([len(numbers) for numbers in chosen if np.ndim(numbers)])


def open_array(path: Path | str) -> xr.DataArray:
    """Pictures are read, and verified, only when their values are asked for.

    Video frames are the sensor's counts, (y, x) or (y, x, channel). Photos and snaps are as
    `read_photo` gives them. A picture that is missing from a grid is NaN.
    """
    path = Path(path)
    folders = [] if is_take(path) else numbered_takes(path)
    takes = [Take(folder) for folder in folders or [path]]
    pictures = _of_timelapse(takes) if folders else _of_take(takes[0])
    manifest, coordinates = takes[0].manifest, dict(pictures.coordinates)
    dims = (*pictures.sizes, *_PICTURE_DIMS[: pictures.example.ndim])
    if pictures.example.shape[2:] == (3,):
        coordinates["channel"] = ("channel",), ["r", "g", "b"]
    for key, value in _flattened(manifest.plan.metadata).items():
        name = f"metadata_{key}" if key in (*coordinates, *dims) else key
        if not isinstance(value, list):
            coordinates[name] = (), value
        elif along := _axis_for(value, manifest.plan.repeat, pictures):
            coordinates[name] = along
    attrs = {
        "kind": manifest.kind,
        "notes": manifest.plan.notes,
        "simulated": int(manifest.simulated),
    }
    for segment, _ in takes[0].segments[:1]:
        attrs |= {key: value for key, value in asdict(segment).items() if value is not None}
        attrs = {key: value for key, value in attrs.items() if key not in ("first", "time", "type")}
    variable = xr.Variable(dims, indexing.LazilyIndexedArray(_Lazy(pictures, path)))
    return xr.DataArray(variable, coordinates, name=manifest.plan.name or path.name, attrs=attrs)


def _axis_for(values: list[Any], repeat: int, pictures: _Pictures) -> tuple[Any, Any] | None:
    """A plan's list of one value for each pattern, or else for each take."""
    if any(isinstance(value, list | dict) for value in values):
        return None
    if len(values) == pictures.sizes.get("pattern"):
        return ("pattern",), values
    if "take" in pictures.sizes and len(values) == repeat:
        return ("take",), [values[number - 1] for number in pictures.coordinates["take"][1]]
    return None


def _of_timelapse(takes: list[Take]) -> _Pictures:
    """The takes that are like the fullest one. Others, such as one still being made, are NaN."""
    parts = [_of_take(take) if take.saved else None for take in takes]
    model = max(filter(None, parts), key=lambda p: math.prod(p.sizes.values()), default=None)
    model = model or _of_take(takes[0])
    parts = [part if part and part.sizes == model.sizes else None for part in parts]
    coordinates: Coordinates = {"take": (("take",), [int(take.path.name) for take in takes])}
    for name, (dims, values) in model.coordinates.items():
        each = [part.coordinates.get(name, ((), ())) for part in parts if part]
        if all(own == dims and np.array_equal(other, values) for own, other in each):
            coordinates[name] = dims, values
        elif all(parts) and name not in dims and all(own == dims for own, _ in each):
            coordinates[name] = ("take", *dims), np.stack([other for _, other in each])
    coordinates["started"] = ("take",), _dates([take.manifest.created for take in takes])

    def read(index: tuple[int, ...]) -> np.ndarray | None:
        return part.read(index[1:]) if (part := parts[index[0]]) else None

    whole = all(part and part.whole for part in parts)
    return _Pictures({"take": len(takes), **model.sizes}, read, model.example, whole, coordinates)


def _of_take(take: Take) -> _Pictures:
    if not take.saved:
        raise InputError(f"{take.path} holds no pictures yet. Resume it first.")
    return _of_frames(take) if take.frames else _of_photos(take)


def _of_frames(take: Take) -> _Pictures:
    count, names = take.manifest.planned, take.manifest.patterns
    count = max(count, take.filmed) if take.complete or names else take.filmed
    sizes: dict[str, int] = {"frame": count}
    coordinates: Coordinates = {"frame": (("frame",), np.arange(count))}
    if names:
        cycles = -(-count // len(names))
        sizes = {"cycle": cycles, "pattern": len(names)} if cycles > 1 else {"pattern": len(names)}
        coordinates = {dim: ((dim,), np.arange(size)) for dim, size in sizes.items()}
        coordinates["pattern_name"] = ("pattern",), names
    elif take.cycle:
        coordinates["code"] = ("frame",), take.labels
    shape = tuple(sizes.values())
    times = [take.frames[n].time if n in take.frames else np.nan for n in range(math.prod(shape))]
    coordinates["time"] = tuple(sizes), _dates(times).reshape(shape)
    usable = {n for n in take.frames if not names or take.labels[n] >= 0}

    def read(index: tuple[int, ...]) -> np.ndarray | None:
        number = int(np.ravel_multi_index(index, shape))
        return take.read_frame(number) if number in usable else None

    example = take.read_frame(min(take.frames))
    return _Pictures(sizes, read, example, len(usable) == math.prod(shape), coordinates)


def _of_photos(take: Take) -> _Pictures:
    records: Sequence[Shot | Snap] = take.shots or take.all(Snap)
    rows = [_keys_of(record) for record in records]
    columns: dict[str, list[Any]] = {
        key: [row.get(key) for row in rows] for row in rows[::-1] for key in row
    }
    axes = _grid_axes(columns, len(rows))
    places = [_numbered(columns[key]) for key in axes]
    if not axes or len(set(zip(*places, strict=True))) < len(rows):
        seen: Counter[tuple[int, ...]] = Counter()
        repeats = []
        for row in range(len(rows)):
            repeats.append(seen[cell := tuple(place[row] for place in places)])
            seen[cell] += 1
        axes.append("repeat" if axes else "shot" if take.shots else "snap")
        places.append(repeats)
        columns[axes[-1]] = repeats
    order = np.empty([max(place) + 1 for place in places], int)
    order[tuple(places)] = np.arange(len(rows))
    coordinates = {key: _reduced(column, order, axes) for key, column in columns.items()}
    coordinates[axes[-1]] = (axes[-1],), np.atleast_1d(coordinates[axes[-1]][1])
    coordinates["time"] = tuple(axes), _dates([record.time for record in records])[order]
    sizes = dict(zip(axes, order.shape, strict=True))
    example = read_photo(take, records[0])
    return _Pictures(
        sizes, lambda i: read_photo(take, records[order[i]]), example, True, coordinates
    )


def _keys_of(record: Shot | Snap) -> dict[str, Any]:
    """The user's keys, then the settings. A user's key that is one of our names gains a prefix."""
    if isinstance(record, Shot):
        return {"focus": record.focus, "count": record.count, **asdict(record.asked)}
    settings = {k: record.settings[k] for k in _SETTINGS if record.settings.get(k) is not None}
    ours = (*settings, *_PICTURE_DIMS, "time", "snap", "repeat")
    metadata = _flattened(record.metadata).items()
    own = {k: v for k, v in metadata if not isinstance(v, list)}
    return {f"metadata_{k}" if k in ours else k: v for k, v in own.items()} | settings


def _flattened(metadata: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in metadata.items():
        is_table = isinstance(value, dict)
        flat |= _flattened(value, f"{prefix}{key}_") if is_table else {prefix + key: value}
    return flat


def _numbered(values: Sequence[Any]) -> list[int]:
    """Each value's number among the distinct ones, in order of first appearance."""
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _grid_axes(columns: Mapping[str, list[Any]], count: int) -> list[str]:
    """The keys that were swept, slowest first: the finest grid whose cells are filled equally."""
    varied = [key for key, column in columns.items() if None not in column and len(set(column)) > 1]
    best: tuple[str, ...] = ()
    best_cells = 1
    for number in range(1, _MOST_AXES + 1):
        for keys in combinations(varied[:_MOST_KEYS_TRIED], number):
            cells = math.prod(len(set(columns[key])) for key in keys)
            if count % cells or (cells, number) <= (best_cells, len(best)):
                continue
            filled = Counter(zip(*(columns[key] for key in keys), strict=True))
            if set(filled.values()) == {count // cells}:
                best, best_cells = keys, cells
    return sorted(best, key=lambda key: sum(a != b for a, b in pairwise(columns[key])))


def _reduced(column: list[Any], order: np.ndarray, axes: list[str]) -> tuple[tuple[str, ...], Any]:
    """A key's values along only those axes on which it varies."""
    numbers = np.array(_numbered(column))
    dims: list[str] = []
    for axis, name in reversed(list(enumerate(axes))):
        if (numbers[order] == numbers[order.take([0], axis)]).all():
            order = np.asarray(order.take(0, axis))
        else:
            dims.insert(0, name)
    values = np.array([np.nan if value is None else value for value in column])
    return tuple(dims), values[order]


def _dates(times: Sequence[float]) -> np.ndarray:
    """In UTC."""
    return (np.array(times) * 1e9).astype("timedelta64[ns]") + np.datetime64(0, "ns")
