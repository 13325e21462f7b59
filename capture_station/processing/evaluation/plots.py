"""The pictures of an evaluation."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from capture_station.images.pixels import as_integers
from capture_station.images.write import Provenance, write_picture
from capture_station.processing.sheet import Cell, SheetRow, write_sheet
from station_reconstruction.stack.burst import Setting

BRIGHTEST_ERROR = 0.05


class Comparison(NamedTuple):
    name: str
    real: np.ndarray
    computed: np.ndarray
    squared_error: np.ndarray


def plot_shot_scores(
    path: Path, title: str, given: Sequence[Setting], psnr_db: dict[Setting, float]
) -> None:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    focus, f_numbers = np.array(list(psnr_db)).T
    given_focus, given_f = np.array(given).T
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
    axes.set(xlabel="focus step", title=title)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)


def plot_view_scores(path: Path, title: str, psnr_db: np.ndarray) -> None:
    """`psnr_db` is (row, column)."""
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes, (rows, columns) = figure.subplots(), psnr_db.shape
    figure.colorbar(axes.imshow(psnr_db), label="PSNR (dB)")
    axes.set(xlabel="column", ylabel="row", xticks=range(columns), yticks=range(rows), title=title)
    figure.savefig(path, dpi=120)


def draw_errors(
    folder: Path,
    title: str,
    provenance: Provenance,
    scene: np.ndarray,
    mean_squared_error: np.ndarray,
    worst: Comparison,
) -> None:
    """`scene` is an sRGB picture that shows what lies where."""
    scale = f"brightest at {BRIGHTEST_ERROR:g}"
    write_picture(folder / "errors.tif", np.sqrt(mean_squared_error), None, provenance=provenance)
    overall = [Cell(scene, "the scene"), Cell(_heat(mean_squared_error), f"RMS error, {scale}")]
    one = [
        Cell(worst.real, "real"),
        Cell(worst.computed, "computed"),
        Cell(_heat(worst.squared_error), f"error, {scale}"),
    ]
    rows = [
        SheetRow("Over all that was scored", overall, 2),
        SheetRow(f"The worst {worst.name}", one, 3),
    ]
    write_sheet(folder / "errors.png", title, rows, provenance)


def _heat(squared_error: np.ndarray) -> np.ndarray:
    levels = as_integers(np.sqrt(squared_error) / BRIGHTEST_ERROR, 8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
