"""The prior at work on one burst, with the noise and wander that its shots show."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from station_reconstruction.stack.burst import Arrays, Setting
from station_reconstruction.stack.pixel.mixture import shares_of
from station_reconstruction.stack.pixel.posterior import Evidence, PosteriorMean
from station_reconstruction.stack.pixel.prior import ProfilePrior
from station_reconstruction.stack.pointwise import Predictor

NOISES = (0.001, 0.002, 0.004, 0.008)
WANDERS = (0.03, 0.2, 1.0)
MOST_FITTED_SHOTS = 24


@dataclass(frozen=True)
class Estimator:
    """`noise` is the shots' standard deviation, for values in 0..1.

    `wander` is how far the lens departs from the prior: the variance, relative to a profile's own,
    of a random walk over the settings. With much of it the estimate is linear interpolation.
    """

    prior: ProfilePrior
    focus_steps: int
    noise: float = NOISES[1]
    wander: float = WANDERS[0]

    def arrays(self) -> Arrays:
        return {**self.prior.arrays(), "noise_and_wander": np.array([self.noise, self.wander])}

    def predictor(self, given: Sequence[Setting], wanted: Sequence[Setting]) -> Predictor:
        weights, means, covariances = self._moments(given, wanted)
        count = len(given)
        estimate = PosteriorMean(
            weights,
            means[:, :count],
            covariances[..., :count],
            means[:, count:],
            covariances[..., count:],
        )

        def predict(samples: np.ndarray) -> np.ndarray:
            level = samples.mean(1, keepdims=True)
            return estimate(samples - level) + level

        return predict

    def suited_to(self, samples: np.ndarray, settings: Sequence[Setting]) -> "Estimator":
        """With the noise and wander under which (sample, shot) values are likeliest."""
        some = slice(None, None, -(-len(settings) // MOST_FITTED_SHOTS))
        centred = samples[:, some] - samples[:, some].mean(1, keepdims=True)

        def likelihood(trial: Estimator) -> float:
            log_joint = Evidence(*trial._moments(settings[some], [])).log_joint(centred)
            best = log_joint.max(1)
            return float(np.mean(best - np.log(shares_of(log_joint).max(1))))

        trials = itertools.product(NOISES, WANDERS)
        return max((replace(self, noise=n, wander=w) for n, w in trials), key=likelihood)

    def _moments(
        self, given: Sequence[Setting], wanted: Sequence[Setting]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights, means of given then wanted, and covariances of the given with both."""
        count, settings = len(given), [*given, *wanted]
        mixture = self.prior.at(settings, self.focus_steps)
        covariances = mixture.factors[:, :count] @ mixture.factors.transpose(0, 2, 1)
        focus, f_numbers = np.array(settings).T
        places = np.column_stack([focus / self.focus_steps, np.log(f_numbers) / 8])
        walk = np.exp(-np.linalg.norm(places[:count, None] - places, axis=2))
        walked = self.wander * self.prior.variances() + 8 * mixture.residuals
        # The constant term leaves each pixel's overall level free.
        covariances += walked[:, None, None] * walk + 1
        covariances[:, range(count), range(count)] += self.noise**2
        return mixture.weights, mixture.means, covariances
