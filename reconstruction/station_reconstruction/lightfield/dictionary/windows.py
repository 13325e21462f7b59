"""Learning how many frames to use at each speed, on simulated motion."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX
from station_reconstruction.lightfield.dictionary.solver import PatchSolver
from station_reconstruction.lightfield.refocus import shifted

SPEEDS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
WINDOWS = (3, 5, 9, 13, 17, 25)
NOISE = 1 / 255
_TIMES = np.array(sorted(range(-12, 13), key=abs))
_MARGIN_PX = 16


def quality_table(
    atoms: np.ndarray,
    codes: np.ndarray,
    light_fields: Sequence[np.ndarray],
    speeds: Sequence[float] = SPEEDS,
    windows: Sequence[int] = WINDOWS,
    progress: Progress = silent,
) -> np.ndarray:
    """PSNR in dB (peak 1) as (speed, window), for light fields that slide past the camera.

    `codes` is as a `Film` has them. Each light field is (row, column, y, x, channel), over 40 px
    each way, and takes its own heading.
    """
    random = np.random.default_rng(0)
    shown = codes[_TIMES % len(codes)]
    solvers = [PatchSolver(atoms, shown[:window]) for window in windows]
    greys = [views.mean(-1) for views in light_fields]
    headings = random.uniform(0, 2 * np.pi, len(greys))
    truth = np.concatenate([_cut(grey) for grey in greys])
    errors = np.empty((len(speeds), len(windows)))
    for row, speed in enumerate(speeds):
        films = [_film(grey, shown, speed, way) for grey, way in zip(greys, headings, strict=True)]
        frames = np.concatenate([_cut(film) for film in films])
        frames += NOISE * random.standard_normal(frames.shape, np.float32)
        for column, (window, solver) in enumerate(zip(windows, solvers, strict=True)):
            errors[row, column] = np.mean((solver.solve(frames[:, :window], NOISE) - truth) ** 2)
        progress("Windows", row + 1, len(speeds))
    return -10 * np.log10(errors)


def best_windows(quality: np.ndarray) -> np.ndarray:
    """The window for each speed of a `quality_table`. Faster motion never gets a longer one."""
    return np.minimum.accumulate(np.array(WINDOWS)[quality.argmax(1)])


def _film(grey: np.ndarray, shown: np.ndarray, speed: float, heading: float) -> np.ndarray:
    frames = np.tensordot(shown, grey, 2)
    steps = np.outer(_TIMES * speed, [np.sin(heading), np.cos(heading)])
    return np.stack([shifted(frame, *step) for frame, step in zip(frames, steps, strict=True)])


def _cut(pictures: np.ndarray) -> np.ndarray:
    """Patches (patch, ..., y, x) from the inside of (..., y, x)."""
    tops, lefts = (range(_MARGIN_PX, n - _MARGIN_PX, PATCH_PX) for n in pictures.shape[-2:])
    return np.stack(
        [pictures[..., y : y + PATCH_PX, x : x + PATCH_PX] for y in tops for x in lefts]
    )
