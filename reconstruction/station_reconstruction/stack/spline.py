"""The paper's baseline: a spline through each pixel's shots."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline, RBFInterpolator

from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Burst, Setting, Stack
from station_reconstruction.stack.methods import StackTraits
from station_reconstruction.stack.pointwise import PointwiseStack, Predictor

TRAITS = StackTraits()

APERTURE_WEIGHT = 0.3
"""How far apart the widest and narrowest aperture count, if the ends of focus are 1 apart."""


class _Spline:
    def arrays(self) -> Arrays:
        return {}

    def predictor(self, given: Sequence[Setting], wanted: Sequence[Setting]) -> Predictor:
        weights = spline_weights(given, wanted).astype(np.float32)
        return lambda samples: (weights @ samples.T).T


def spline_weights(given: Sequence[Setting], wanted: Sequence[Setting]) -> np.ndarray:
    """(wanted, given): cubic along a line of settings, else thin-plate. Flat beyond the shots."""
    known, asked = (np.array([(s.focus, 1 / s.f_number) for s in part]) for part in (given, wanted))
    low, high = known.min(0), known.max(0)
    scale = np.array([1, APERTURE_WEIGHT]) / np.where(high > low, high - low, 1)
    known, asked = (known - low) * scale, (np.clip(asked, low, high) - low) * scale
    # Brackets of one setting share its weight.
    known, which, repeats = np.unique(known, return_inverse=True, return_counts=True, axis=0)
    means = (np.eye(len(known)) / repeats)[:, which.ravel()]
    if np.linalg.matrix_rank(known - known[0]) == 2:
        return RBFInterpolator(known, means)(asked)
    axis = 0 if high[0] > low[0] else 1
    return CubicSpline(known[:, axis], means)(asked[:, axis])


def fit(burst: Burst, learned: Arrays | None = None, progress: Progress = silent) -> Stack:
    return PointwiseStack(burst, _Spline())


def restore(burst: Burst, arrays: Arrays) -> Stack:
    return fit(burst)


def choose_shots(
    count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None = None
) -> list[Setting]:
    """Even spacing in focus, taking turns among as few apertures as will hold the shots."""
    needed = min(max(-(-count // focus_steps), 2), len(f_numbers))
    apertures = [f_numbers[round(at)] for at in np.linspace(0, len(f_numbers) - 1, needed)]
    shots = []
    for turn, f_number in enumerate(apertures):
        share = len(range(turn, count, needed))
        steps = np.linspace(0, focus_steps - 1, share) if share > 1 else [turn * (focus_steps - 1)]
        shots += [Setting(round(step), f_number) for step in steps]
    return shots
