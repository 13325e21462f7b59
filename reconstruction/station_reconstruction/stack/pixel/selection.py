"""Choosing which values of a mixture to observe, so that the expected squared error is least."""

import numpy as np

LEAST_EXCHANGES = 64


class Selection:
    """Component k has the covariance F F' for F = `factors[k]`, (dimension, rank).

    Observing adds the variance `noise`. The error is the weighted sum of the posterior covariances'
    traces.
    """

    def __init__(self, weights: np.ndarray, factors: np.ndarray, noise: float) -> None:
        self._weights, self._factors, self._noise = weights, factors, noise
        # The error as a quadratic form in each component's coefficients.
        self._energies = factors.transpose(0, 2, 1) @ factors

    def greedy(self, count: int) -> list[int]:
        """The best of all pairs of dimensions, then the best next one in turn."""
        chosen = list(self._best_pair())
        while len(chosen) < count:
            chosen.append(self._best_next(chosen))
        return chosen

    def exchanged(self, chosen: list[int]) -> list[int]:
        """Each choice made again given the others, since the early ones knew nothing of them."""
        for _ in range(max(len(chosen), LEAST_EXCHANGES)):
            chosen = [*chosen[1:], self._best_next(chosen[1:])]
        return chosen

    def _best_pair(self) -> tuple[int, int]:
        gain = np.zeros((self._factors.shape[1],) * 2)
        for weight, factor, energy in zip(
            self._weights, self._factors, self._energies, strict=True
        ):
            scaled = factor / np.sqrt((factor**2).sum(1) + self._noise)[:, None]
            correlation, overlap = scaled @ scaled.T, scaled @ energy @ scaled.T
            alone = overlap.diagonal()
            together = alone + alone[:, None] - 2 * correlation * overlap
            gain += weight * together / (1 - correlation**2)
        np.fill_diagonal(gain, -1)
        return divmod(int(gain.argmax()), len(gain))

    def _best_next(self, chosen: list[int]) -> int:
        """One more observation changes each covariance by rank one, so its gain is a ratio."""
        factors, seen = self._factors, self._factors[:, chosen]
        precision = np.eye(factors.shape[2]) + seen.transpose(0, 2, 1) @ seen / self._noise
        posterior = np.linalg.inv(precision)
        reach, variance = (
            np.einsum("kdr,kdr->kd", factors @ form, factors)
            for form in (posterior @ self._energies @ posterior, posterior)
        )
        gain = self._weights @ (reach / (variance + self._noise))
        gain[chosen] = -1
        return int(gain.argmax())
