"""Orthogonal matching pursuit for many signals at once."""

from typing import NamedTuple

import numpy as np

_BATCH = 32
"""Signals pursued together: enough to hide Python's overhead, few enough to stay in cache."""
_CORRELATED_AT_ONCE = 2048


class SparseCode(NamedTuple):
    """Each signal as a weighted sum of a few atoms. Unused places have weight 0."""

    atoms: np.ndarray
    """int (signal, place)"""
    weights: np.ndarray
    """float32 (signal, place)"""

    def combine(self, atoms: np.ndarray) -> np.ndarray:
        """The sums (signal, value), given atoms as (atom, value)."""
        from scipy.sparse import csr_array

        count, places = self.atoms.shape
        starts = np.arange(count + 1) * places
        entries = self.weights.flatten(), self.atoms.flatten(), starts
        matrix = csr_array(entries, shape=(count, len(atoms)))
        matrix.eliminate_zeros()
        return matrix @ atoms


class Pursuit:
    """Finds sparse codes over float32 atoms (atom, value) of any length.

    `damping` charges for large weights as ridge regression does, in units of the atoms' mean
    energy. It keeps a short atom from explaining noise with a huge weight.
    """

    def __init__(self, atoms: np.ndarray, damping: float = 1e-6) -> None:
        energies = np.einsum("av,av->a", atoms, atoms)
        self._lengths = np.sqrt(energies + np.float32(damping * energies.mean()))
        self._units = atoms / self._lengths[:, None]
        self._gram = self._units @ self._units.T
        np.fill_diagonal(self._gram, 1)

    def code(self, signals: np.ndarray, most_atoms: int, least_gain: float) -> SparseCode:
        """Add atoms to each signal (signal, value) while they explain `least_gain` of energy."""
        atoms = np.zeros((len(signals), most_atoms), np.intp)
        weights = np.zeros(atoms.shape, np.float32)
        # Signals of like energy stop at about the same step, so batches waste little.
        order = np.argsort(np.einsum("sv,sv->s", signals, signals), kind="stable")
        for start in range(0, len(order), _CORRELATED_AT_ONCE):
            group = order[start : start + _CORRELATED_AT_ONCE]
            correlations = signals[group] @ self._units.T
            for first in range(0, len(group), _BATCH):
                part = slice(first, first + _BATCH)
                found = self._pursue(correlations[part], most_atoms, least_gain)
                atoms[group[part]], weights[group[part]] = found
        return SparseCode(atoms, weights / self._lengths[atoms])

    def _pursue(self, correlations: np.ndarray, most_atoms: int, least_gain: float) -> SparseCode:
        """The pursuit itself, which needs only the Gram matrix and never forms a residual.

        Chosen atoms are made orthonormal one by one. `basis` holds every atom's part along each of
        those directions, and `triangle` that of the chosen atoms alone.
        """
        count, atom_count = correlations.shape
        each = np.arange(count)
        basis = np.empty((count, most_atoms, atom_count), np.float32)
        triangle = np.tile(np.eye(most_atoms, dtype=np.float32), (count, 1, 1))
        along = np.zeros((count, most_atoms), np.float32)
        chosen = np.zeros((count, most_atoms), np.intp)
        going = np.ones(count, bool)
        for step in range(most_atoms):
            best = abs(correlations).argmax(1)
            known = basis[each, :step, best]
            novelty = 1 - (known**2).sum(1)
            going &= (novelty > 1e-3) & (correlations[each, best] ** 2 > least_gain * novelty)
            if not going.any():
                break
            length = np.sqrt(np.where(going, novelty, np.float32(1)))
            direction = self._gram[best] - (known[:, None] @ basis[:, :step])[:, 0]
            np.multiply(direction, (going / length)[:, None], out=basis[:, step])
            chosen[:, step] = best
            triangle[:, :step, step], triangle[:, step, step] = known, length
            along[:, step] = going * correlations[each, best] / length
            correlations -= along[:, step, None] * basis[:, step]
        return SparseCode(chosen, np.linalg.solve(triangle, along[..., None])[..., 0])
