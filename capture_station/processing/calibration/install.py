"""Putting a calibration where its bench applies it, without losing an earlier one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from capture_station.config.bench import Bench
from capture_station.errors import DamageError, InputError
from capture_station.processing.calibration.charts import chart_takes
from capture_station.processing.calibration.lens import LensFitter
from capture_station.processing.calibration.plots import draw_report
from capture_station.processing.calibration.report import differences
from capture_station.processing.calibration.rig import fit_rig
from capture_station.storage.calibration import Calibration, load, save
from capture_station.storage.files import unused_path, write_durably
from station_reconstruction.common import Progress, silent

REPORT = "report.png"


@dataclass(frozen=True)
class Installed:
    calibration: Calibration
    file: Path
    report: Path
    replaced: Path | None
    """Where the calibration that the bench had before is kept."""
    differences: list[str]
    """From the calibration that the bench had before."""


def dated_path(bench: Bench, label: str, suffix: str = "") -> Path:
    """An unused name among the bench's calibrations."""
    name = time.strftime(f"%Y%m%d-%H%M%S-{label}{suffix}")
    return unused_path(bench.data_folder / "calibrations" / name)


def applied(bench: Bench) -> Calibration:
    """What a new calibration would replace. A damaged file holds nothing."""
    file = bench.locate(bench.calibration)
    try:
        return load(file) if file.exists() else Calibration()
    except DamageError:
        return Calibration()


def newer_parts(present: Calibration, fitted: Calibration) -> list[str]:
    """Those of `present` that were measured after what would replace them, in words."""
    pairs = {"lens": (present.lens, fitted.lens), "rig": (present.rig, fitted.rig)}
    return [
        f"The bench's {name} was measured at {old.made}, after these takes ({new.made})."
        for name, (old, new) in pairs.items()
        if old and new and old.made > new.made
    ]


def install(
    bench: Bench, folder: Path, fitted: Calibration, replace_newer: bool = False
) -> Installed:
    """Replace the bench's parts that were `fitted`. `folder` gets a copy and the report."""
    file, earlier = bench.locate(bench.calibration), applied(bench)
    if (newer := newer_parts(earlier, fitted)) and not replace_newer:
        lines = [*newer, *differences(earlier, fitted), "Add --replace-newer to go back to them."]
        raise InputError("\n".join(lines))
    calibration = Calibration(lens=fitted.lens or earlier.lens, rig=fitted.rig or earlier.rig)
    folder.mkdir(parents=True, exist_ok=True)
    write_durably(folder / REPORT, draw_report(calibration))
    save(calibration, folder / "calibration.json")
    replaced = dated_path(bench, "replaced", ".json") if file.exists() else None
    if replaced:
        replaced.parent.mkdir(parents=True, exist_ok=True)
        write_durably(replaced, file.read_bytes())
    file.parent.mkdir(parents=True, exist_ok=True)
    save(calibration, file)
    return Installed(calibration, file, folder / REPORT, replaced, differences(earlier, fitted))


def refit(
    bench: Bench, places: Sequence[Path], progress: Progress = silent, replace_newer: bool = False
) -> Installed:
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
    return install(
        bench, dated_path(bench, "refit"), Calibration(lens=lens, rig=rig), replace_newer
    )
