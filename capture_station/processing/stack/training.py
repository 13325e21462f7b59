"""Learning a user's own lens from fully captured stacks."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.errors import InputError
from capture_station.images.pixels import as_float
from capture_station.processing.destination import require_new
from capture_station.processing.stack.copies import for_each_shot
from capture_station.processing.stack.details import stored_burst
from capture_station.processing.stack.priors import write_prior
from capture_station.processing.stack.source import Source, open_source
from capture_station.processing.stack.staging import PreparedShots, prepare
from station_reconstruction.common import Progress, silent
from station_reconstruction.stack import defocus, pixel, spline
from station_reconstruction.stack.burst import Burst, Setting

SAMPLES = 40_000
HELD_OUT_SHARE = 0.2
BORDER_SHARE = 0.04
LENS_SHOTS = 24
"""Of each stack, this many whole photos fit the default method's lens model."""


@dataclass(frozen=True)
class Training:
    """Errors are PSNR (peak 1, on the files' own curve) of pixels that training did not see."""

    shots: int
    """How many chosen shots the other settings were predicted from."""
    held_out_psnr_db: float
    spline_psnr_db: float
    clusters: int
    energy_by_dimension: list[float]
    """The share of the energy in the clusters' means and their first 0, 1, 2... dimensions."""


def train(
    paths: Sequence[Path], out: Path, align: bool = True, progress: Progress = silent
) -> Training:
    """Write a prior that serves every method."""
    require_new(out)
    sources = [open_source(path) for path in paths]
    grid = _common_grid(sources)
    steps, f_numbers = sources[0].details.focus_steps, sorted({f for _, f in grid})
    out.parent.mkdir(parents=True, exist_ok=True)
    samples, bursts = [], []
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        for index, source in enumerate(sources):
            prepared = prepare(source, align, progress, check=False)
            samples.append(_sample(prepared, SAMPLES // len(sources), progress))
            bursts.append(_spread_burst(prepared, Path(scratch, str(index)), progress))
        lens = defocus.learn(bursts, progress)
    cut = round(len(samples[0]) * (1 - HELD_OUT_SHARE))
    seen, held_out = (np.vstack([s[part] for s in samples]) for part in (np.s_[:cut], np.s_[cut:]))
    profiles = seen.reshape(len(seen), steps, len(f_numbers))
    prior = pixel.train_prior(profiles, np.linspace(0, 1, steps), np.array(f_numbers), progress)
    report = _report(prior, held_out, grid)
    write_prior(out, {**prior.arrays(), **lens})
    return report


def _common_grid(sources: Sequence[Source]) -> list[Setting]:
    first = sources[0]
    f_numbers = sorted({shot.f_number for shot in first.details.shots})
    grid = [Setting(*at) for at in itertools.product(range(first.details.focus_steps), f_numbers)]
    for source in sources:
        settings = [shot.setting for shot in source.details.shots]
        if missing := sorted(set(grid) - set(settings)):
            raise InputError(
                f"{source.path} is not a full stack: it lacks {len(missing)} of {len(grid)} "
                f"settings, such as focus {missing[0].focus} at f/{missing[0].f_number:g}. "
                'Capture with shots = "all".'
            )
        if settings != grid or any(shot.gain != 1 for shot in source.details.shots):
            raise InputError(
                f"{source.path} has brackets, or settings that {first.path} has not. "
                "Train on stacks from one plan, with one exposure of each setting."
            )
    if len(grid) < 4:
        raise InputError(f"{first.path} has only {len(grid)} shots. Training needs at least 4.")
    return grid


def _sample(prepared: PreparedShots, count: int, progress: Progress) -> np.ndarray:
    """float32 (sample, shot), from left to right so that the last ones show another place."""
    source, rng = prepared.source, np.random.default_rng(0)
    height, width, channels = source.header.shape
    rows, columns = (
        (side * rng.uniform(BORDER_SHARE, 1 - BORDER_SHARE, count)).astype(int)
        for side in (height, width)
    )
    where = rows, np.sort(columns), rng.integers(channels, size=count)
    samples = np.empty((count, len(source.details.shots)), np.float32)

    def pick(index: int) -> None:
        samples[:, index] = as_float(prepared.picture(index)[where])

    for_each_shot(source, pick, range(samples.shape[1]), "Sampling", progress)
    return samples


def _spread_burst(prepared: PreparedShots, folder: Path, progress: Progress) -> Burst:
    count = len(prepared.warps)
    indices = np.linspace(0, count - 1, min(count, LENS_SHOTS)).round().astype(int).tolist()
    return stored_burst(folder, prepared.store(indices, folder, progress).details)


def _report(prior: pixel.ProfilePrior, held_out: np.ndarray, grid: list[Setting]) -> Training:
    steps, f_numbers = len(prior.focus), prior.f_numbers.tolist()
    count = min(8 if len(f_numbers) == 1 else 16, len(grid) // 2)
    given = sorted(pixel.choose_shots(count, steps, f_numbers, prior.arrays()))
    wanted = [setting for setting in grid if setting not in given]
    shots, truth = (held_out[:, [grid.index(s) for s in part]] for part in (given, wanted))
    estimator = pixel.Estimator(prior, steps).suited_to(shots[::4], given)

    def psnr_db(estimate: np.ndarray) -> float:
        return float(-10 * np.log10(np.mean((estimate - truth) ** 2)))

    return Training(
        count,
        psnr_db(estimator.predictor(given, wanted)(shots)),
        psnr_db(shots @ spline.spline_weights(given, wanted).T),
        len(prior.shapes.weights),
        prior.energy_kept().tolist(),
    )
