"""The paper's method: a Gaussian mixture over each pixel's values at all settings.

Ito, Tambe, Mitra, Sankaranarayanan and Veeraraghavan, Compressive Epsilon Photography (2014).
"""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Burst, Setting, Stack
from station_reconstruction.stack.methods import StackTraits
from station_reconstruction.stack.pixel.estimate import Estimator
from station_reconstruction.stack.pixel.prior import ProfilePrior, train_prior
from station_reconstruction.stack.pixel.selection import Selection
from station_reconstruction.stack.pointwise import PointwiseStack, sample_pixels

__all__ = ["Estimator", "ProfilePrior", "choose_shots", "fit", "restore", "train_prior"]

TRAITS = StackTraits(needs_mixture=True)

PLANNED_NOISE = 1 / 255
LEVEL_SPREAD = 0.3
"""Of a pixel's mean value, which the shots must tell too."""


def fit(burst: Burst, learned: Arrays | None, progress: Progress = silent) -> Stack:
    estimator = Estimator(ProfilePrior.from_arrays(learned), burst.focus_steps)
    return PointwiseStack(burst, estimator.suited_to(sample_pixels(burst), burst.settings))


def restore(burst: Burst, arrays: Arrays) -> Stack:
    prior = ProfilePrior.from_arrays(arrays)
    return PointwiseStack(burst, Estimator(prior, burst.focus_steps, *arrays["noise_and_wander"]))


def choose_shots(
    count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None
) -> list[Setting]:
    grid = [Setting(focus, f_number) for focus in range(focus_steps) for f_number in f_numbers]
    mixture = ProfilePrior.from_arrays(learned).at(grid, focus_steps)
    factors = np.dstack([mixture.factors, np.full_like(mixture.means, LEVEL_SPREAD)])
    selection = Selection(mixture.weights, factors, PLANNED_NOISE**2)
    return [grid[index] for index in selection.exchanged(selection.greedy(count))]
