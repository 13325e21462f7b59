"""Putting a calibration where its bench applies it, without losing an earlier one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from capture_station.config.bench import Bench
from capture_station.errors import DamageError, InputError
from capture_station.processing.calibration.charts import chart_takes
from capture_station.processing.calibration.lens import LensFitter
from capture_station.processing.calibration.plots import draw_report
from capture_station.processing.calibration.rig import fit_rig
from capture_station.storage.calibration import Calibration, Lens, Rig, load, save
from capture_station.storage.files import write_durably
from station_reconstruction.common import Progress, silent


@dataclass(frozen=True)
class Installed:
    calibration: Calibration
    file: Path
    report: Path
    replaced: Path | None
    """Where the calibration that the bench had before is kept."""


def dated_path(bench: Bench, label: str, suffix: str = "") -> Path:
    """An unused name among the bench's calibrations."""
    return unused(
        bench.data_folder / "calibrations", time.strftime(f"%Y%m%d-%H%M%S-{label}"), suffix
    )


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
    return next(path for path in paths if not path.exists())


def install(
    bench: Bench, folder: Path, lens: Lens | None = None, rig: Rig | None = None
) -> Installed:
    """Replace the given parts of the bench's calibration. `folder` gets a copy and the report."""
    file = bench.locate(bench.calibration)
    try:
        earlier = load(file) if file.exists() else Calibration()
    except DamageError:
        earlier = Calibration()
    calibration = Calibration(lens=lens or earlier.lens, rig=rig or earlier.rig)
    report = folder / "report.png"
    draw_report(calibration, report)
    save(calibration, folder / "calibration.json")
    replaced = dated_path(bench, "replaced", ".json") if file.exists() else None
    if replaced:
        replaced.parent.mkdir(parents=True, exist_ok=True)
        write_durably(replaced, file.read_bytes())
    file.parent.mkdir(parents=True, exist_ok=True)
    save(calibration, file)
    return Installed(calibration, file, report, replaced)


def refit(bench: Bench, places: Sequence[Path], progress: Progress = silent) -> Installed:
    """Fit and install whichever instruments these takes and folders of takes are of."""
    for place in places:
        if not chart_takes([place]):
            raise InputError(
                f"{place} holds no complete take of a chart. Name a folder that "
                "`station calibrate` made, or takes whose plans have a target."
            )
    takes = chart_takes(places)
    kinds = {take.manifest.kind for take in takes}
    lens = LensFitter(progress).lens(takes) if "stack" in kinds else None
    rig = fit_rig(takes) if "lightfield" in kinds else None
    return install(bench, dated_path(bench, "refit"), lens, rig)
