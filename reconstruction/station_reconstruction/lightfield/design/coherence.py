"""The average mutual coherence of a dictionary as a set of codes sees it.

Codes C mix views and leave pixels alone. So the inner product of two coded atoms is linear in the
small matrix M = C'C, and a sum of squares over all pairs of atoms is a quadratic form in M. Once
that form is known, a candidate costs the same however many atoms there are.
"""

import numpy as np

_MOST_DIRECTIONS = 25
"""Up to this many views the measure is exact. Beyond, atoms keep their strongest directions."""


class Coherence:
    """The RMS cosine between coded atoms, each pair weighted by the product of their energies."""

    def __init__(self, atoms: np.ndarray) -> None:
        """`atoms` is (atom, row, column, y, x)."""
        by_view = atoms.reshape(len(atoms), atoms.shape[1] * atoms.shape[2], -1)
        _, directions = np.linalg.eigh(np.tensordot(by_view, by_view, ([0, 2], [0, 2])))
        self._directions = directions[:, -_MOST_DIRECTIONS:].astype(np.float32)
        turned = self._directions.T @ by_view
        size, pixels = turned.shape[1:]
        flat = turned.reshape(len(atoms), -1)
        moments = (flat.T @ flat).reshape(size, pixels, size, pixels)
        # The sum over all pairs of atoms, each with itself included, of their squared product.
        pairs = np.einsum("apcq,bpdq->abcd", moments, moments, optimize=True).reshape(size**2, -1)
        energies = (turned @ turned.transpose(0, 2, 1)).reshape(len(atoms), -1)
        selves, total = energies.T @ energies, energies.sum(0)
        # M is symmetric, so its upper triangle says it all.
        rows, columns = np.triu_indices(size)
        self._upper = rows * size + columns
        unfold = np.zeros((size**2, len(rows)), np.float32)
        for place in (self._upper, columns * size + rows):
            unfold[place, np.arange(len(rows))] = 1
        forms = pairs - selves, np.outer(total, total) - selves
        self._forms = np.hstack([unfold.T @ form @ unfold for form in forms])

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """For sets of codes (set, code, row, column), one value each."""
        return self.of_projected(self.project(codes))

    def project(self, codes: np.ndarray) -> np.ndarray:
        """Codes (..., row, column) as `of_projected` wants them."""
        return codes.reshape(*codes.shape[:-2], -1).astype(np.float32) @ self._directions

    def of_projected(self, sets: np.ndarray) -> np.ndarray:
        # A copy, because numpy's special routine for A'A is slow on small matrices.
        mixing = np.ascontiguousarray(sets.transpose(0, 2, 1)) @ sets
        upper = np.take(mixing.reshape(len(sets), -1), self._upper, axis=1)
        halves = (upper @ self._forms).reshape(len(sets), 2, -1)
        overlap, energy = np.einsum("sfu,su->fs", halves, upper)
        return np.sqrt(overlap / energy)
