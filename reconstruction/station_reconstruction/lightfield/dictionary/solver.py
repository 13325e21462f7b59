"""From patches of coded frames to patches of views."""

import numpy as np

from station_reconstruction.lightfield.dictionary.pursuit import Pursuit

_RIDGE = 0.03
"""How far whitening may amplify differences between frames, against the strongest mode's energy."""
_SIGNIFICANCE = 12
"""An atom must explain this many times the noise's variance; the best of thousands gets close."""


class PatchSolver:
    """Solves patches seen through one window of codes (frame, row, column).

    Half-open codes give frames that are nearly alike, which hides from the pursuit the small
    differences that tell the views apart. So frames and atoms are both whitened first.
    """

    def __init__(self, atoms: np.ndarray, codes: np.ndarray) -> None:
        """`atoms` is (atom, row, column, y, x)."""
        mixing = codes.reshape(len(codes), -1).astype(float)
        energies, modes = np.linalg.eigh(mixing @ mixing.T)
        gains = 1 / np.sqrt(energies.clip(0) + _RIDGE * energies[-1])
        self._whiten = (gains[:, None] * modes.T).astype(np.float32)
        self._noise_gain = float(np.mean(gains**2))
        self._atoms = atoms
        sensing = self._whiten @ mixing.astype(np.float32)
        seen = (sensing @ atoms.reshape(len(atoms), mixing.shape[1], -1)).reshape(len(atoms), -1)
        # A patch's mean is free of charge: it is fitted beside the atoms, not by them.
        self._flat = np.repeat(sensing.sum(1), atoms.shape[3] * atoms.shape[4])
        self._atom_means, seen = self._split_mean(seen)
        self._pursuit = Pursuit(seen)
        self._most_atoms = min(4 + 2 * len(codes), 40)

    def solve(self, patches: np.ndarray, noise: float) -> np.ndarray:
        """Views (patch, row, column, y, x) from frames (patch, frame, y, x) with that noise RMS."""
        white = self._whiten @ patches.reshape(*patches.shape[:2], -1)
        means, signals = self._split_mean(white.reshape(len(patches), -1))
        least_gain = _SIGNIFICANCE * noise**2 * self._noise_gain
        code = self._pursuit.code(signals, self._most_atoms, least_gain)
        views = code.combine(self._atoms.reshape(len(self._atoms), -1))
        views += (means - (code.weights * self._atom_means[code.atoms]).sum(1))[:, None]
        return views.reshape(len(patches), *self._atoms.shape[1:])

    def _split_mean(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = signals @ self._flat / (self._flat @ self._flat)
        return means, signals - np.outer(means, self._flat)
