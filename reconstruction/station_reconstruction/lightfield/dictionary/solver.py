"""From patches of coded frames to patches of views."""

import numpy as np

from station_reconstruction.lightfield.dictionary.pursuit import Pursuit

_RIDGE = 0.03
"""Limits how far whitening amplifies differences between frames. 1 would be no whitening."""
_DAMPING = 0.3
_SIGNIFICANCE = 12
"""An atom must explain this many times the noise's variance; the best of thousands gets close."""
_MOST_ATOMS = 32


class PatchSolver:
    """Solves patches seen through one window of codes (frame, row, column).

    Half-open codes give frames that are nearly alike, which hides from the pursuit the small
    differences that tell the views apart. So frames and atoms are both whitened first. What the
    atoms leave unexplained is shared among the views by least squares.
    """

    def __init__(self, atoms: np.ndarray, codes: np.ndarray) -> None:
        """`atoms` is (atom, row, column, y, x)."""
        mixing = codes.reshape(len(codes), -1).astype(float)
        energies, modes = np.linalg.eigh(mixing @ mixing.T)
        gains = 1 / np.sqrt(energies.clip(0) + _RIDGE * energies[-1])
        self._whiten = (gains[:, None] * modes.T).astype(np.float32)
        self._sensing = self._whiten @ mixing.astype(np.float32)
        self._noise_gain = float(np.mean(gains**2))
        self._shape = atoms.shape[1:]
        self._atoms = atoms.reshape(len(atoms), -1)
        seen = self._sensing @ atoms.reshape(len(atoms), mixing.shape[1], -1)
        self._pursuit = Pursuit(self._without_mean(seen).reshape(len(atoms), -1), _DAMPING)
        self._most_atoms = min(4 + 2 * len(codes), _MOST_ATOMS)

    def solve(self, patches: np.ndarray, noise: float) -> np.ndarray:
        """Views (patch, row, column, y, x) from frames (patch, frame, y, x) with that noise RMS."""
        count, length = patches.shape[:2]
        seen = self._whiten @ patches.reshape(count, length, -1)
        least_gain = _SIGNIFICANCE * noise**2 * self._noise_gain
        signals = self._without_mean(seen).reshape(count, -1)
        code = self._pursuit.code(signals, self._most_atoms, least_gain)
        views = code.combine(self._atoms).reshape(count, -1, seen.shape[-1])
        left = seen - self._sensing @ views
        views += self._mean(left) + self._sensing.T @ self._without_mean(left)
        return views.reshape(count, *self._shape)

    def _mean(self, seen: np.ndarray) -> np.ndarray:
        """The flat patches that best explain these (patch, frame, pixel), as (patch, 1, 1)."""
        flat = self._sensing.sum(1)
        return (seen.mean(-1) @ flat / (flat @ flat))[:, None, None]

    def _without_mean(self, seen: np.ndarray) -> np.ndarray:
        """A patch's mean is fitted beside the atoms, not by them."""
        return seen - self._mean(seen) * self._sensing.sum(1)[:, None]
