"""Writing a result of either kind, so that nothing is mixed, lost or left in the way.

The manifest is written first, marked unfinished. So a folder that a killed run leaves is known as
that run's, and the same command may carry on in it.
"""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from capture_station.errors import InputError
from capture_station.storage.files import require_unused
from capture_station.storage.result import (
    MANIFEST,
    PREVIEW,
    Occupied,
    ResultManifest,
    is_result,
    read_manifest,
    sole_writer,
)

Made = TypeVar("Made")
MOST_TEMPORARY_BYTES = 2e9


def in_folder(out: Path | str | None, size: float, make: Callable[[Path], Made]) -> Made:
    """`make(out)`. With no `out`, a temporary folder lasts as long as the result."""
    if out is not None:
        return make(Path(out))
    if size > MOST_TEMPORARY_BYTES:
        raise InputError(
            f"The result may take {size / 1e9:.1f} GB, and the limit without a folder is "
            f"{MOST_TEMPORARY_BYTES / 1e9:g} GB. Name a folder for it as `out`."
        )
    folder = Path(tempfile.mkdtemp(prefix="station-"))
    try:
        result = make(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


@contextmanager
def claimed(out: Path) -> Iterator[ResultManifest | None]:
    """Hold an unused folder, or one with a result, whose manifest is then given."""
    if not is_result(out):
        _require_unused(out)  # before a lock is put into somebody's folder
    with sole_writer(out):
        if is_result(out):
            yield read_manifest(out)
        else:
            _require_unused(out)
            yield None


def _require_unused(out: Path) -> None:
    try:
        require_unused(out)
    except InputError as error:
        raise Occupied(str(error)) from None


def require_same_settings(out: Path, earlier: ResultManifest, now: ResultManifest) -> None:
    if (earlier.format, earlier.versions["station"]) != (now.format, now.versions["station"]):
        raise Occupied(
            f"{out} is not empty: it holds a result of another release, which still opens. "
            "Name another folder."
        )
    was, wanted = ({"kind": m.kind, "method": m.method} | m.settings for m in (earlier, now))
    for name in wanted | was:
        if was.get(name) != wanted.get(name):
            before, asked = ("unset" if s.get(name) is None else s[name] for s in (was, wanted))
            raise Occupied(
                f"{out} is not empty: it was begun with {name} {before}, not {asked}. "
                "Give the same settings, or name another folder."
            )


def remove_own(out: Path, patterns: Sequence[str], manifest: bool = True) -> None:
    """Remove the files that a run makes, and the folders that this empties. Others' files stay."""
    for pattern in (*patterns, PREVIEW, *[MANIFEST] * manifest):
        for path in out.glob(pattern):
            path.unlink(missing_ok=True)
    for folder in {Path(pattern).parent for pattern in patterns} - {Path()}:
        with suppress(OSError):
            (out / folder).rmdir()
