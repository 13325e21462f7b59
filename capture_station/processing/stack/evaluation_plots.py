"""The pictures of an evaluation."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from capture_station.images.pixels import as_integers
from capture_station.images.write import write_picture
from capture_station.processing.sheet import Cell, Row, contact_sheet
from capture_station.processing.stack.result import StackResult
from station_reconstruction.stack.burst import Setting

BRIGHTEST_ERROR = 0.05


class Comparison(NamedTuple):
    setting: Setting
    real: np.ndarray
    computed: np.ndarray
    squared_error: np.ndarray


def plot_scores(path: Path, result: StackResult, psnr_db: dict[Setting, float]) -> None:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    focus, f_numbers = np.array(list(psnr_db)).T
    given_focus, given_f = np.array(result.settings).T
    scores = list(psnr_db.values())
    if len(apertures := sorted({*f_numbers, *given_f})) == 1:
        axes.plot(focus, scores, "o", label="computed")
        axes.vlines(given_focus, min(scores), max(scores), "grey", "dotted", label="given")
        axes.set_ylabel("PSNR (dB)")
    else:
        dots = axes.scatter(focus, np.searchsorted(apertures, f_numbers), 110, scores, marker="s")
        axes.plot(given_focus, np.searchsorted(apertures, given_f), "rx", label="given")
        axes.set_yticks(range(len(apertures)), [f"f/{f_number:g}" for f_number in apertures])
        figure.colorbar(dots, label="PSNR (dB)")
    axes.set(xlabel="focus step", title=_title(result))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)


def draw_errors(
    folder: Path, result: StackResult, mean_squared_error: np.ndarray, worst: Comparison
) -> None:
    provenance, scale = result.manifest.provenance, f"brightest at {BRIGHTEST_ERROR:g}"
    write_picture(folder / "errors.tif", np.sqrt(mean_squared_error), None, provenance=provenance)
    overall = [
        Cell(result.sharp(bits=8), "all in focus"),
        Cell(_heat(mean_squared_error), f"RMS error, {scale}"),
    ]
    one = [
        Cell(worst.real, "real"),
        Cell(worst.computed, "computed"),
        Cell(_heat(worst.squared_error), f"error, {scale}"),
    ]
    rows = [
        Row("Over all scored shots", overall, 2),
        Row(f"The worst shot: {result.describe(worst.setting)}", one, 3),
    ]
    sheet = contact_sheet(_title(result), rows)
    write_picture(folder / "errors.png", sheet, "srgb", provenance=provenance)


def _title(result: StackResult) -> str:
    title = f"Method {result.manifest.method} from {len(result.settings)} shots"
    return title + ", SIMULATED" * result.simulated


def _heat(squared_error: np.ndarray) -> np.ndarray:
    levels = as_integers(np.sqrt(squared_error) / BRIGHTEST_ERROR, 8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
