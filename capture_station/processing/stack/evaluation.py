"""Reconstructing a full stack from a few of its shots, and scoring the others."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.config.tables import format_table
from capture_station.errors import InputError
from capture_station.images.pixels import as_float, upright
from capture_station.processing.stack.evaluation_plots import Comparison, draw_errors, plot_scores
from capture_station.processing.stack.pipeline import fit_staged
from capture_station.processing.stack.priors import learned_for
from capture_station.processing.stack.result import StackResult
from capture_station.processing.stack.source import Source, open_source
from capture_station.processing.stack.survey import Survey, survey
from capture_station.processing.stack.threads import in_threads
from capture_station.storage.files import filling, require_unused
from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Setting
from station_reconstruction.stack.methods import DEFAULT_METHOD, choose_shots, method_named

BORDER_SHARE = 0.05
"""Left out on each side, where aligned shots have nothing to show."""
PIXELS_AT_ONCE = 8_000_000


@dataclass(frozen=True)
class Evaluation:
    """PSNR is of sRGB values with peak 1. `psnr_db` pools the errors of all scored shots."""

    method: str
    given: list[Setting]
    scored: int
    psnr_db: float
    worst: Setting
    worst_psnr_db: float


def evaluate(
    path: Path,
    out: Path,
    count: int,
    method: str = DEFAULT_METHOD,
    prior: Path | None = None,
    align: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Fill `out` with scores.csv, scores.png, errors.png, errors.tif and the result."""
    method_named(method)
    require_unused(out)
    source = open_source(path)
    shots = source.details.shots
    plain = [index for index, shot in enumerate(shots) if shot.gain == 1]
    if not 2 <= count < len(plain):
        raise InputError(
            f"--count is {count}, and {path} has {len(plain)} shots. Give at least 2, and leave "
            "some to be scored."
        )
    learned = learned_for(
        method, source.details.focus_steps, source.details.f_numbers, prior, progress
    )
    given = _best_shots(source, plain, count, method, learned)
    unseen = [index for index in plain if index not in given]
    with filling(out):
        surveyed = survey(source, align, out, progress)
        few = surveyed.store(given, out / "result", progress)
        asked = {"align": align, "count": count}
        result = fit_staged(few, out / "result", method, learned, asked, None, progress)
        errors, mean_error, worst = _score(surveyed, result, unseen, progress)
        scores = {shots[index].setting: _decibels(error) for index, error in errors.items()}
        _write_table(out / "scores.csv", source, errors, given)
        plot_scores(out / "scores.png", result, scores)
        draw_errors(out, result, mean_error, worst)
    pooled = _decibels(float(np.mean(list(errors.values()))))
    return Evaluation(
        method, result.settings, len(unseen), pooled, worst.setting, scores[worst.setting]
    )


def _best_shots(
    source: Source, offered: list[int], count: int, method: str, learned: Arrays | None
) -> list[int]:
    """The shots that the method would ask for, or the nearest that the source has."""
    shots, steps = source.details.shots, source.details.focus_steps
    f_numbers = [shot.f_number for shot in shots]
    places = np.column_stack([[shot.focus for shot in shots], np.log(f_numbers)])
    chosen: list[int] = []
    for focus, f_number in choose_shots(count, steps, f_numbers, method, learned):
        distance = np.linalg.norm(places - (focus, np.log(f_number)), axis=1)
        chosen.append(min(set(offered) - set(chosen), key=distance.__getitem__))
    return sorted(chosen)


def _score(
    surveyed: Survey, result: StackResult, unseen: list[int], progress: Progress
) -> tuple[dict[int, float], np.ndarray, Comparison]:
    """Each shot's mean squared error, the (y, x) mean over shots, and the worst shot."""
    details, (width, height) = surveyed.source.details, result.size
    x, y = round(width * BORDER_SHARE), round(height * BORDER_SHARE)
    errors: dict[int, float] = {}
    total, worst = np.zeros((height, width), np.float32), None
    batch = min(max(PIXELS_AT_ONCE // total.size, 1), 32)

    def real(index: int) -> np.ndarray:
        developed = result.look(bits=16).develop(as_float(surveyed.picture(index)))
        return upright(developed, details.orientation)

    for first in range(0, len(unseen), batch):
        indices = unseen[first : first + batch]
        photos = result.photos([details.shots[index].setting for index in indices], bits=16)
        for (index, truth), photo in zip(in_threads(real, indices), photos, strict=True):
            miss = as_float(photo) - as_float(truth)
            error = np.einsum("yxc,yxc->yx", miss, miss) / miss.shape[2]
            total += error
            errors[index] = float(error[y : height - y, x : width - x].mean())
            if errors[index] == max(errors.values()):
                worst = Comparison(details.shots[index].setting, truth, photo, error)
            progress("Scoring", len(errors), len(unseen))
    assert worst
    return errors, total / len(unseen), worst


def _write_table(path: Path, source: Source, errors: dict[int, float], given: list[int]) -> None:
    rows = [
        (
            shot.file,
            f"{shot.focus:g}",
            shot.f_number if source.details.f_numbers else "",
            int(index in given),
            f"{_decibels(errors[index]):.2f}" if index in errors else "",
        )
        for index, shot in enumerate(source.details.shots)
    ]
    header = ("file", "focus", "f_number", "given", "psnr_db")
    path.write_text(format_table(header, rows), encoding="utf-8")


def _decibels(mean_squared_error: float) -> float:
    return float(-10 * np.log10(mean_squared_error + 1e-12))
