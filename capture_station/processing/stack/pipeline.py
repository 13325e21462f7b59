"""From a take, a plain folder or arrays to a stack result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from capture_station.errors import DamageError, InputError
from capture_station.images.pixels import as_integers
from capture_station.processing.cost import stack_cost
from capture_station.processing.method_options import MethodOptions
from capture_station.processing.parallel import checked_workers
from capture_station.processing.stack.details import (
    FIT,
    PICTURES,
    Details,
    picture_stem,
    stored_burst,
)
from capture_station.processing.stack.preview import write_preview
from capture_station.processing.stack.priors import learned_for, read_prior
from capture_station.processing.stack.pyramid import write_pyramid
from capture_station.processing.stack.render import FittedStack, render
from capture_station.processing.stack.result import StackResult
from capture_station.processing.stack.source import Source, open_source, source_from_arrays
from capture_station.processing.stack.staging import stage
from capture_station.processing.writing import (
    claimed,
    in_folder,
    remove_own,
    require_same_settings,
)
from capture_station.storage.files import require_space
from capture_station.storage.result import (
    Occupied,
    ResultManifest,
    checksums,
    source_entry,
    write_manifest,
)
from station_reconstruction.common import Progress, Region, silent
from station_reconstruction.cores import limited_cores
from station_reconstruction.stack.burst import Arrays
from station_reconstruction.stack.methods import BRACKET_METHOD, METHODS, StackMethod

if TYPE_CHECKING:
    from capture_station.storage.take import Take

OWN_FILES = (f"{PICTURES}/*.np[yz]", FIT)


def reconstruct(
    source: "Take | Path | str | np.ndarray | Sequence[np.ndarray]",
    out: Path | str | None = None,
    *,
    method: str | StackMethod | None = None,
    align: bool = True,
    keep_all: bool = False,
    focus_steps: int | None = None,
    transfer: str | float | None = None,
    settings: Sequence[Any] | np.ndarray | None = None,
    gains: Sequence[float] | np.ndarray | None = None,
    prior: Path | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> StackResult:
    """Make a result in `out`, a new or empty folder. If that fails, what it made is removed.

    If `out` holds this very result already, that is given. `options` are the method's own.
    Arrays are (shot, y, x[, channel]), with `settings` and `gains` as in `source_from_arrays`.
    """
    chosen, prior = MethodOptions(METHODS, method, options), Path(prior) if prior else None
    transfer = None if transfer is None else str(transfer)
    if prior:
        read_prior(prior)
    if isinstance(source, np.ndarray | Sequence) and not isinstance(source, str):
        shots = source_from_arrays(source, settings, focus_steps, transfer, gains)
    elif settings is None and gains is None:
        named = Path(source) if isinstance(source, str | PathLike) else source
        shots = open_source(named, focus_steps, transfer)
    else:
        raise InputError("`settings` and `gains` go with arrays. Files list theirs in shots.csv.")
    asked = {
        "align": bool(align),
        "keep_all": bool(keep_all),
        "focus_steps": focus_steps and int(focus_steps),
        "transfer": transfer,
        "prior": prior and f"{checksums([prior])[0]:08x}",
        **chosen.settings,
    }

    def make(out: Path) -> StackResult:
        manifest = _manifest(shots, out, chosen.name, asked)
        with claimed(out) as earlier:
            if earlier and _is_done(out, earlier, manifest):
                with suppress(DamageError):  # Then it is made again.
                    result = StackResult(out)
                    result.verify()
                    return result
            try:
                remove_own(out, OWN_FILES, manifest=False)
                require_space(out, _bytes_needed(shots))
                write_manifest(out, manifest)
                details, values = shots.details, chosen.values
                notes = stage(shots, out, align, progress, check=not keep_all)
                details.notes += notes
                if len({shot.setting for shot in details.shots}) == 1:
                    manifest.method, values = BRACKET_METHOD, {}
                    details.notes.append("The shots differ only in exposure, and were merged.")
                grid = details.focus_steps, details.f_numbers
                learned = learned_for(manifest.method, *grid, prior, progress)
                return _fit(shots, out, manifest, learned, values, scheduler, progress)
            except BaseException:
                remove_own(out, OWN_FILES)
                raise

    with limited_cores(checked_workers(workers)):
        return in_folder(out, _bytes_needed(shots), make)


def fit_staged(
    source: Source,
    out: Path,
    method: str,
    learned: Arrays | None,
    asked: dict[str, Any],
    scheduler: str | None,
    progress: Progress,
    **options: Any,
) -> StackResult:
    """Finish the result whose shots lie in `out`."""
    chosen = MethodOptions(METHODS, method, options)
    manifest = _manifest(source, out, method, asked | chosen.settings)
    return _fit(source, out, manifest, learned, chosen.values, scheduler, progress)


def _manifest(source: Source, out: Path, method: str, asked: dict[str, Any]) -> ResultManifest:
    return ResultManifest(
        kind="stack",
        source=source_entry(source.path, out),
        source_digest=source.identity(),
        method=method,
        simulated=source.simulated,
        settings=asked,
        finished=False,
    )


def _is_done(out: Path, earlier: ResultManifest, wanted: ResultManifest) -> bool:
    """False for what a killed run left, which holds nothing worth keeping."""
    if earlier.kind == "stack" and not earlier.finished:
        return False
    if earlier.method == BRACKET_METHOD:  # The shots decided that, whatever was asked.
        wanted = wanted.model_copy(update={"method": BRACKET_METHOD})
    require_same_settings(out, earlier, wanted)
    if earlier.source_digest != wanted.source_digest:
        raise Occupied(
            f"{out} holds the result of other photos than {wanted.source_name} has now. "
            "Delete it, or name another folder."
        )
    if wanted.method not in METHODS.modules:  # Its code may have changed since.
        raise Occupied(f"{out} holds a result already. Delete it, or name another folder.")
    return True


def _fit(
    source: Source,
    out: Path,
    manifest: ResultManifest,
    learned: Arrays | None,
    options: Mapping[str, Any],
    scheduler: str | None,
    progress: Progress,
) -> StackResult:
    details, method = source.details, manifest.method
    details.still = not manifest.settings["align"]
    stack = METHODS.load(method).fit(stored_burst(out, details), learned, progress, **options)
    np.savez(out / FIT, **stack.arrays())  # type: ignore[arg-type]
    whole = Region(0, 0, source.header.width, source.header.height)
    _store_maps(FittedStack(out, method, details, stack), details, whole, scheduler, progress)
    details.quality = stack.quality()
    manifest.details = details.model_dump(mode="json")
    write_manifest(out, manifest)
    write_preview(StackResult(out, stack))
    manifest.finished = True
    write_manifest(out, manifest)
    return StackResult(out, stack)


def _bytes_needed(source: Source) -> int:
    header = source.header
    value_bytes = 2 if source.corrections else header.bits // 8
    return stack_cost(len(source.details.shots), header.shape, value_bytes).bytes


def _store_maps(
    fitted: FittedStack, details: Details, whole: Region, scheduler: str | None, progress: Progress
) -> None:
    """Depth and the sharp picture cost most and are always wanted, so they are computed once."""
    maps = render(
        partial(_maps, fitted, details.high_range),
        whole,
        1,
        len(details.shots),
        scheduler=scheduler,
        shared=[fitted.folder],
        stage="Finding depth",
        progress=progress,
    )
    for name, pixels in zip(("depth", "confidence", "sharp"), maps, strict=True):
        write_pyramid(picture_stem(fitted.folder, name), pixels)


def _maps(fitted: FittedStack, high_range: bool, tile: Region, shrink: int) -> list[np.ndarray]:
    depth, confidence = fitted.get().depth(tile, shrink)
    sharp = fitted.get().sharp(tile, shrink)
    return [
        depth[..., None].astype(np.float32, copy=False),
        as_integers(confidence[..., None], 8),
        sharp if high_range else as_integers(sharp, 16),
    ]
