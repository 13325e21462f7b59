"""Filming true views through a code set, and scoring the views that methods make of the frames."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.config.codes import DEFAULT_CODES
from capture_station.config.tables import format_code_table, format_table, read_code_table
from capture_station.errors import InputError
from capture_station.images.write import write_picture
from capture_station.processing.evaluation.plots import Comparison, draw_errors, plot_view_scores
from capture_station.processing.evaluation.scores import (
    MethodScore,
    decibels,
    inner_mean,
    squared_error,
)
from capture_station.processing.evaluation.true_views import central_views
from capture_station.processing.lightfield import reconstruct
from station_reconstruction.common import Progress, to_srgb
from station_reconstruction.lightfield.refocus import shifted

NOISE = 0.002
"""RMS, as a share of white: about what a machine-vision camera has at half its range."""
MOST_FRAMES, FASTEST_PAN_PX = 1000, 20
DISPARITY_TOLERANCE_PX = 0.1


class LightFieldTrial:
    """`count` frames, by default one cycle, are filmed into `out`/frames. The middle one is scored.

    `codes` are a table's path or (code, row, column). The scene moves right by `pan` px a frame.
    """

    def __init__(
        self,
        source: Path | np.ndarray,
        out: Path,
        progress: Progress,
        count: int | None = None,
        codes: Path | np.ndarray = DEFAULT_CODES,
        noise: float = NOISE,
        pan: float = 0,
    ) -> None:
        table = codes if isinstance(codes, np.ndarray) else read_code_table(Path(codes))
        count = len(table) if count is None else count
        _check(table, count, noise, pan)
        self._truth, self._progress = central_views(source, table.shape[1:]), progress  # type: ignore[arg-type]
        self._labels, self._frames = [n % len(table) for n in range(count)], out / "frames"
        self.notes: list[str] = []
        # White just fills the most open code's frame. Views come back on the mean code's scale.
        totals, random = table.sum((1, 2)), np.random.default_rng(0)
        weights, self._gain = (
            (table / totals.max()).astype(np.float32),
            totals.mean() / totals.max(),
        )
        for number, label in enumerate(self._labels):
            still = np.tensordot(weights[label], self._truth.views, 2)
            light = shifted(still, 0, (count // 2 - number) * pan)
            frame = light + random.normal(0, noise, light.shape)
            path = self._frames / f"{number:04d}.png"
            write_picture(path, frame, "linear", bits=16, provenance={"simulated": True})
            progress("Filming", number + 1, count)
        rows = [(f"{number:04d}.png", label) for number, label in enumerate(self._labels)]
        (self._frames / "frames.csv").write_text(format_table(("file", "code"), rows), "utf-8")
        (self._frames / "codes.csv").write_text(format_code_table(table), "utf-8")

    def score(self, method: Any, out: Path, **options: Any) -> MethodScore:
        """Fill `out` with scores.csv, scores.png, errors.png, errors.tif and the result."""
        middle, truth, started = len(self._labels) // 2, self._truth, time.perf_counter()
        asked = {"method": method, "frames": slice(middle, middle + 1), "exact": True, **options}
        result = reconstruct(self._frames, out / "result", progress=self._progress, **asked)
        views, seconds = result.views(middle), time.perf_counter() - started
        errors, total = np.zeros(result.grid), np.zeros(result.shape[:2], np.float32)

        def compared(row: int, column: int) -> Comparison:
            real = to_srgb(truth.views[row, column].clip(0, 1))
            computed = to_srgb((views[row, column] / self._gain).clip(0, 1))
            name = f"view: row {row}, column {column}"
            return Comparison(name, real, computed, squared_error(computed, real))

        for cell in np.ndindex(result.grid):
            total += (error := compared(*cell).squared_error)
            errors[cell] = inner_mean(error)
        scores, worst = np.vectorize(decibels)(errors), divmod(int(errors.argmax()), result.grid[1])
        rows = [(*cell, f"{scores[cell]:.2f}") for cell in np.ndindex(result.grid)]
        (out / "scores.csv").write_text(format_table(("row", "column", "psnr_db"), rows), "utf-8")
        title = f"Method {result.method} from {len(self._labels)} frames"
        plot_view_scores(out / "scores.png", title, scores)
        overview = compared(result.grid[0] // 2, result.grid[1] // 2).computed
        draw_errors(out, title, result.provenance, overview, total / errors.size, compared(*worst))
        misses = None
        if truth.disparity is not None:
            off = abs(result.disparity(middle) - truth.disparity) > DISPARITY_TOLERANCE_PX
            misses = inner_mean(off)
        pooled, least = decibels(errors.mean()), float(scores.min())
        return MethodScore(
            result.method, self._labels, errors.size, pooled, worst, least, seconds, misses
        )


def _check(codes: np.ndarray, count: int, noise: float, pan: float) -> None:
    if codes.ndim != 3 or not (codes.any() and codes.min() >= 0 and codes.max() <= 1):
        raise InputError("The codes must be (code, row, column), from 0 (closed) to 1 (open).")
    for name, value, least, most in (
        ("count", count, 2, MOST_FRAMES),
        ("noise", noise, 0, 1),
        ("pan", pan, -FASTEST_PAN_PX, FASTEST_PAN_PX),
    ):
        if not least <= value <= most:
            raise InputError(f"--{name} is {value:g}. Give {least} to {most}.")
