"""Reconstructing a full stack from a few of its shots, and scoring the others."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.config.tables import format_table
from capture_station.errors import InputError
from capture_station.images.pixels import as_float, upright
from capture_station.processing.evaluation.plots import Comparison, draw_errors, plot_shot_scores
from capture_station.processing.evaluation.scores import (
    MethodScore,
    decibels,
    inner_mean,
    squared_error,
)
from capture_station.processing.output_transform import OutputTransform
from capture_station.processing.stack.details import Details
from capture_station.processing.stack.pipeline import fit_staged
from capture_station.processing.stack.priors import learned_for
from capture_station.processing.stack.result import StackResult
from capture_station.processing.stack.source import open_source
from capture_station.processing.stack.staging import prepare
from station_reconstruction.common import Progress
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.burst import Arrays
from station_reconstruction.stack.methods import choose_shots

PIXELS_AT_ONCE = 8_000_000


class StackTrial:
    """All shots are aligned and levelled once, and each method is given `count` of them."""

    def __init__(
        self,
        source: Path,
        progress: Progress,
        count: int | None = None,
        align: bool = True,
        prior: Path | None = None,
    ) -> None:
        opened = open_source(source)
        _check_count(count, opened.details, source)
        self._count, self._align, self._prior = int(count or 0), align, prior and Path(prior)
        self._progress, self._prepared = progress, prepare(opened, align, progress)
        self._details = self._prepared.source.details
        _check_count(count, self._details, source)
        left_out = (f"{file.file} is left out: {file.reason}" for file in self._details.left_out)
        self.notes = [*self._details.notes, *self._prepared.notes, *left_out]

    def score(self, method: str, out: Path, **options: Any) -> MethodScore:
        """Fill `out` with scores.csv, scores.png, errors.png, errors.tif and the result."""
        details, progress = self._details, self._progress
        learned = learned_for(method, details.focus_steps, details.f_numbers, self._prior, progress)
        plain = [index for index, shot in enumerate(details.shots) if shot.gain == 1]
        given = self._best_shots(plain, method, learned)
        unseen = [index for index in plain if index not in given]
        few, started = self._prepared.store(given, out / "result", progress), time.perf_counter()
        asked = {"align": self._align, "count": self._count}
        result = fit_staged(few, out / "result", method, learned, asked, None, progress, **options)
        seconds = time.perf_counter() - started
        errors, mean_error, worst, rendering_s = self._errors(result, unseen)
        scores = {details.shots[index].setting: decibels(error) for index, error in errors.items()}
        self._write_table(out / "scores.csv", errors, given)
        title = f"Method {method} from {len(given)} shots"
        plot_shot_scores(out / "scores.png", title, result.settings, scores)
        scene = result.sharp(bits=8, colours="screen")
        draw_errors(out, title, result.provenance, scene, mean_error, worst)
        pooled, least = (
            decibels(float(np.mean([*errors.values()]))),
            min(scores, key=scores.__getitem__),
        )
        return MethodScore(
            method,
            result.settings,
            len(unseen),
            pooled,
            least,
            scores[least],
            seconds + rendering_s,
        )

    def _best_shots(self, offered: list[int], method: str, learned: Arrays | None) -> list[int]:
        """The shots that the method would ask for, or the nearest that the source has."""
        shots, steps = self._details.shots, self._details.focus_steps
        f_numbers = [shot.f_number for shot in shots]
        places = np.column_stack([[shot.focus for shot in shots], np.log(f_numbers)])
        chosen: list[int] = []
        for focus, f_number in choose_shots(self._count, steps, f_numbers, method, learned):
            distance = np.linalg.norm(places - (focus, np.log(f_number)), axis=1)
            chosen.append(min(set(offered) - set(chosen), key=distance.__getitem__))
        return sorted(chosen)

    def _errors(
        self, result: StackResult, unseen: list[int]
    ) -> tuple[dict[int, float], np.ndarray, Comparison, float]:
        """Each shot's mean squared error, the (y, x) mean, the worst shot, and seconds spent."""
        shots, transform = (
            self._details.shots,
            OutputTransform.of(result.details, False, 16, "screen"),
        )
        errors: dict[int, float] = {}
        total, worst, seconds = np.zeros(result.size[::-1], np.float32), None, 0.0
        batch = min(max(PIXELS_AT_ONCE // total.size, 1), 32)

        def real(index: int) -> np.ndarray:
            pixels = transform.apply(as_float(self._prepared.picture(index)))
            return upright(pixels, self._details.orientation)

        for first in range(0, len(unseen), batch):
            indices, started = unseen[first : first + batch], time.perf_counter()
            photos = result.photos([shots[n].setting for n in indices], bits=16, colours="screen")
            seconds += time.perf_counter() - started
            for index, truth, photo in zip(indices, in_threads(real, indices), photos, strict=True):
                total += (error := squared_error(as_float(photo), as_float(truth)))
                errors[index] = inner_mean(error)
                if errors[index] == max(errors.values()):
                    name = f"shot: {result.describe(shots[index].setting)}"
                    worst = Comparison(name, truth, photo, error)
                self._progress("Scoring", len(errors), len(unseen))
        assert worst
        return errors, total / len(unseen), worst, seconds

    def _write_table(self, path: Path, errors: dict[int, float], given: list[int]) -> None:
        rows = [
            (
                shot.file,
                f"{shot.focus:g}",
                shot.f_number if self._details.f_numbers else "",
                int(index in given),
                f"{decibels(errors[index]):.2f}" if index in errors else "",
            )
            for index, shot in enumerate(self._details.shots)
        ]
        header = ("file", "focus", "f_number", "given", "psnr_db")
        path.write_text(format_table(header, rows), encoding="utf-8")


def _check_count(count: int | None, details: Details, source: Path) -> None:
    plain = sum(shot.gain == 1 for shot in details.shots)
    if count is None or not 2 <= count < plain:
        raise InputError(
            f"--count is {'missing' if count is None else count}, and {source} has {plain} usable "
            "shots. Give at least 2, and leave some to be scored."
        )
