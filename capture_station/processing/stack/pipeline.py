"""From a take or a plain folder to a result."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.images.pixels import as_integers
from capture_station.processing.stack.details import FIT, Details, picture_stem, stored_burst
from capture_station.processing.stack.preview import write_preview
from capture_station.processing.stack.priors import learned_for
from capture_station.processing.stack.pyramid import write_pyramid
from capture_station.processing.stack.render import FittedStack, render
from capture_station.processing.stack.result import StackResult
from capture_station.processing.stack.source import Source, open_source
from capture_station.processing.stack.staging import stage
from capture_station.storage.files import filling, require_space, require_unused
from capture_station.storage.result import ResultManifest, write_manifest
from station_reconstruction.common import Progress, Region, silent
from station_reconstruction.stack.burst import Arrays
from station_reconstruction.stack.methods import DEFAULT_METHOD, method_named


def reconstruct(
    source: Path | str,
    out: Path | str,
    *,
    method: str | None = None,
    align: bool = True,
    focus_steps: int | None = None,
    prior: Path | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> StackResult:
    """Make a result in `out`, a new or empty folder. If that fails, `out` is left as it was."""
    out, method = Path(out), method or DEFAULT_METHOD
    method_named(method)
    require_unused(out)
    shots = open_source(Path(source), focus_steps)
    details = shots.details
    require_space(out, _bytes_needed(shots))
    learned = learned_for(method, details.focus_steps, details.f_numbers, prior, progress)
    asked = {"align": align, "prior": str(Path(prior).resolve()) if prior else None}
    with filling(out):
        details.notes += stage(shots, out, align, progress)
        return fit_staged(shots, out, method, learned, asked, scheduler, progress)


def fit_staged(
    source: Source,
    out: Path,
    method: str,
    learned: Arrays | None,
    asked: dict[str, Any],
    scheduler: str | None,
    progress: Progress,
) -> StackResult:
    """Finish the result whose shots lie in `out`."""
    details = source.details
    details.still = not asked["align"]
    stack = method_named(method).fit(stored_burst(out, details), learned, progress)
    np.savez(out / FIT, **stack.arrays())  # type: ignore[arg-type]
    details.quality = stack.quality()
    whole = Region(0, 0, source.header.width, source.header.height)
    _store_maps(FittedStack(out, method, details, stack), details, whole, scheduler, progress)
    manifest = ResultManifest(
        kind="stack",
        source=str(source.path.resolve()),
        method=method,
        simulated=source.simulated,
        settings=asked,
        details=details.model_dump(mode="json"),
    )
    write_manifest(out, manifest)
    result = StackResult(out, stack)
    write_preview(result)
    return result


def _bytes_needed(source: Source) -> int:
    header = source.header
    value_bytes = 2 if source.corrections else header.bits // 8
    per_pixel = header.channels * (value_bytes * len(source.details.shots) + 4) + 5
    return round(1.15 * per_pixel * header.width * header.height)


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
