"""A Gaussian mixture whose components have few dimensions each, and its fitting by EM."""

from dataclasses import dataclass

import numpy as np

from station_reconstruction.common import Progress, silent

LEAST_VARIANCE = 1e-6
NEGLIGIBLE_SHARE = 1e-3


@dataclass(frozen=True)
class Mixture:
    """Component k has the covariance factors[k] factors[k]' + residuals[k] I."""

    weights: np.ndarray
    """(component,), summing to 1."""
    means: np.ndarray
    """(component, dimension)."""
    factors: np.ndarray
    """(component, dimension, rank), orthogonal columns from the longest to the shortest."""
    residuals: np.ndarray
    """(component,)."""

    def log_joint(self, samples: np.ndarray) -> np.ndarray:
        """(sample, component): log of weight times density, less a constant, for whole samples."""
        count, dimensions, rank = self.factors.shape
        variances = (self.factors**2).sum(1) + self.residuals[:, None]
        axes = self.factors / np.sqrt(variances)[:, None]
        along = samples @ axes.transpose(1, 0, 2).reshape(dimensions, -1)
        along = along.reshape(-1, count, rank) - np.einsum("kd,kdr->kr", self.means, axes)
        distance = (samples**2).sum(1)[:, None] - 2 * samples @ self.means.T
        distance += (self.means**2).sum(1) - np.einsum("skr,skr->sk", along, along)
        volume = np.log(variances).sum(1) + (dimensions - rank) * np.log(self.residuals)
        return np.log(self.weights) - (distance / self.residuals + volume) / 2


def shares_of(log_joint: np.ndarray) -> np.ndarray:
    """Each component's share of each sample. It overwrites its (sample, component) argument."""
    log_joint -= log_joint.max(1, keepdims=True)
    shares = np.exp(np.maximum(log_joint, -40, out=log_joint), out=log_joint)
    shares /= shares.sum(1, keepdims=True)
    return shares


def fit_mixture(
    samples: np.ndarray, components: int, rank: int, rounds: int = 8, progress: Progress = silent
) -> Mixture:
    """EM on float32 (sample, dimension), from clusters around some of the samples.

    Components that end up with too few samples to estimate are dropped.
    """
    rank = min(rank, samples.shape[1] - 1)
    shares = _first_shares(samples, components)
    for done in range(1, rounds + 1):
        mixture = _most_likely(samples, shares, rank)
        if done < rounds:
            parts = np.array_split(samples, len(samples) // 4096 + 1)
            shares = np.concatenate([shares_of(mixture.log_joint(part)) for part in parts])
        progress("Training the prior", done, rounds)
    return mixture


def _first_shares(samples: np.ndarray, components: int) -> np.ndarray:
    centres = np.random.default_rng(0).permutation(samples)[:components]
    nearest = (samples @ centres.T - (centres**2).sum(1) / 2).argmax(1)
    return np.eye(len(centres), dtype=np.float32)[nearest]


def _most_likely(samples: np.ndarray, shares: np.ndarray, rank: int) -> Mixture:
    totals = shares.sum(0)
    kept = np.flatnonzero(totals >= min(2 * rank, totals.max()))
    means, factors, residuals = zip(
        *(_component(samples, shares[:, k], rank) for k in kept), strict=True
    )
    weights = totals[kept] / totals[kept].sum()
    return Mixture(*(np.array(part, np.float32) for part in (weights, means, factors, residuals)))


def _component(
    samples: np.ndarray, shares: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Probabilistic PCA (Tipping and Bishop) of weighted samples."""
    members = np.flatnonzero(shares > NEGLIGIBLE_SHARE)
    weights = shares[members] / shares[members].sum()
    mean = weights @ samples[members]
    spread = (samples[members] - mean) * np.sqrt(weights)[:, None]
    variances, axes = np.linalg.eigh(spread.T @ spread)
    residual = max(variances[:-rank].mean(), LEAST_VARIANCE)
    lengths = np.sqrt(np.maximum(variances[: -rank - 1 : -1] - residual, 0))
    return mean, axes[:, : -rank - 1 : -1] * lengths, residual
