"""Choosing which values of a mixture to observe, so that the expected squared error is least."""

import numpy as np


def choose_greedily(
    weights: np.ndarray, factors: np.ndarray, noise: np.ndarray, count: int
) -> list[int]:
    """The best of all pairs of dimensions, then the best next one in turn.

    Component k has the covariance F F' for F = `factors[k]`, (dimension, rank), and observing adds
    the variance `noise[k]`. The error is the weighted sum of the posterior covariances' traces.
    """
    chosen = list(_best_pair(weights, factors, noise))
    for dimension in chosen:
        factors = _after_observing(factors, noise, dimension)
    while len(chosen) < count:
        overlap = factors @ (factors.transpose(0, 2, 1) @ factors)
        variance = (factors**2).sum(2) + noise[:, None]
        gain = weights @ ((overlap * factors).sum(2) / variance)
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        factors = _after_observing(factors, noise, chosen[-1])
    return chosen


def _best_pair(weights: np.ndarray, factors: np.ndarray, noise: np.ndarray) -> tuple[int, int]:
    gain = np.zeros((factors.shape[1],) * 2)
    for weight, factor, added in zip(weights, factors, noise, strict=True):
        scaled = factor / np.sqrt((factor**2).sum(1) + added)[:, None]
        correlation, overlap = scaled @ scaled.T, scaled @ (factor.T @ factor) @ scaled.T
        alone = overlap.diagonal()
        together = alone + alone[:, None] - 2 * correlation * overlap
        gain += weight * together / (1 - correlation**2)
    np.fill_diagonal(gain, -1)
    return divmod(int(gain.argmax()), len(gain))


def _after_observing(factors: np.ndarray, noise: np.ndarray, dimension: int) -> np.ndarray:
    """The rank-one update of each covariance, applied to its factor (Potter's form)."""
    row = factors[:, dimension]
    variance = (row**2).sum(1) + noise
    step = row / (variance + np.sqrt(variance * noise))[:, None]
    return factors - (factors @ row[:, :, None]) * step[:, None]
