"""The posterior mean of a Gaussian mixture, given some noisy values."""

import numpy as np

from station_reconstruction.stack.pixel.mixture import shares_of

MOST_WEIGHED = 32
"""Of more values than this, only as many principal directions decide the components' shares."""
SHARES_AT_ONCE = 2**21


class Evidence:
    """Which components explain observed values. The covariances include the noise."""

    def __init__(self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        """(component,), (component, given) and (component, given, given)."""
        overall = np.tensordot(weights, covariances, 1) + (means.T * weights) @ means
        axes = np.linalg.eigh(overall)[1][:, -MOST_WEIGHED:]
        means, covariances = means @ axes, axes.T @ covariances @ axes
        precisions = np.linalg.inv(covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        constant = (linear * means).sum(1) + np.linalg.slogdet(covariances)[1]
        # A log density is a polynomial in the values, so one matrix product gives them all.
        self._pairs = rows, columns = np.triu_indices(axes.shape[1])
        quadratic = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        terms = np.column_stack([quadratic, linear, np.log(weights) - constant / 2])
        self._axes, self._terms = axes.astype(np.float32), terms.T.astype(np.float32)

    def log_joint(self, observed: np.ndarray) -> np.ndarray:
        """(sample, component): log of weight times density, less a constant."""
        values = self._axes.T @ observed.T
        rows, columns = self._pairs
        powers = np.vstack([values[rows] * values[columns], values, np.ones_like(values[:1])])
        return powers.T @ self._terms


class PosteriorMean:
    def __init__(
        self,
        weights: np.ndarray,
        means: np.ndarray,
        covariances: np.ndarray,
        wanted_means: np.ndarray,
        cross: np.ndarray,
    ) -> None:
        """As for `Evidence`, then (component, wanted) and (component, given, wanted)."""
        self._evidence = Evidence(weights, means, covariances)
        gains = np.linalg.solve(covariances, cross)
        offsets = wanted_means - np.einsum("kg,kgw->kw", means, gains)
        self._gains, self._offsets = gains.astype(np.float32), offsets.astype(np.float32)

    def __call__(self, observed: np.ndarray) -> np.ndarray:
        """From float32 (sample, given) to (sample, wanted)."""
        estimate = np.empty((len(observed), self._offsets.shape[1]), np.float32)
        size = SHARES_AT_ONCE // len(self._offsets)
        for start in range(0, len(observed), size):
            estimate[start : start + size] = self._average(observed[start : start + size])
        return estimate

    def _average(self, observed: np.ndarray) -> np.ndarray:
        shares = shares_of(self._evidence.log_joint(observed))
        estimate = shares @ self._offsets
        for values, gains in zip(observed.T, self._gains.transpose(1, 0, 2), strict=True):
            estimate += values[:, None] * (shares @ gains)
        return estimate
