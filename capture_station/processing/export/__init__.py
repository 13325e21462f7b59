"""The one path from a result to files that other programs open. `formats` lists what it makes."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capture_station.errors import InputError, as_station_errors
from capture_station.processing.export.formats import FORMATS, SourceKind, flag

if TYPE_CHECKING:
    from capture_station.processing.export.output import Exported
    from capture_station.processing.result import Result
    from capture_station.storage.take import Take
    from station_reconstruction.common import Progress

_KINDS = {"stack": "a stack result", "lightfield": "a light-field result", "take": "a take"}
_OF_OUTPUT = ("region", "shrink", "bits", "linear")
_INSTEAD = {"f_number": "aperture", "aperture": "f_number", "f_number_to": "aperture_to"}


def export(
    what: str,
    source: "Result | Take | Path | str",
    out: Path | str,
    *,
    progress: "Progress | None" = None,
    **options: Any,
) -> "Exported":
    """What `station export WHAT SOURCE --out OUT` does, with that command's options.

    An option that is None counts as not given. `frames` is a slice.
    """
    from capture_station.processing.export.output import Output
    from station_reconstruction.common import silent

    if what not in FORMATS:
        raise InputError(f"There is no export called {what!r}. Choose from: {', '.join(FORMATS)}.")
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    with as_station_errors():
        kind, opened = _open(source, what)
        _check(what, kind, given)
        common = {name: given.pop(name) for name in _OF_OUTPUT if name in given}
        output = Output(Path(out), **common, progress=progress or silent)
        module = importlib.import_module(f"{__name__}.{what}")
        return getattr(module, f"from_{kind}")(opened, output, **given)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return tuple(map(_plain, value))
    return value.item() if hasattr(value, "item") else value


def _open(source: "Result | Take | Path | str", what: str) -> tuple[SourceKind, Any]:
    """A take, which may also be a plain folder, stays a path."""
    from capture_station.processing.result import Result
    from capture_station.processing.sources import open_result
    from capture_station.storage.result import is_result

    if isinstance(source, Result):
        return source.kind, source
    path = Path(getattr(source, "path", source))  # type: ignore[arg-type]
    if FORMATS[what].take is not None and path.exists() and not is_result(path):
        return "take", path
    result = open_result(path)
    return result.kind, result


def _check(what: str, kind: SourceKind, given: dict[str, Any]) -> None:
    entry = FORMATS[what]
    if (allowed := entry.options(kind)) is None:
        served = (name for other, name in _KINDS.items() if getattr(entry, other) is not None)
        raise InputError(f"This is {_KINDS[kind]}. `export {what}` needs {' or '.join(served)}.")
    for name in (name for name in given if name not in allowed):
        instead = _INSTEAD.get(name, "")
        remedy = f"Use {flag(instead)}." if instead in allowed else "Leave it out."
        raise InputError(f"{flag(name)} does not apply to {_KINDS[kind]}. {remedy}")
    for name in (name for name in entry.required.split() if name not in given):
        raise InputError(f"`export {what}` needs {flag(name)}.")
