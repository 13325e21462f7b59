"""The prior on a pixel's profile: its values over a grid of focus steps and apertures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Arrays, Setting
from station_reconstruction.stack.pixel.mixture import Mixture, fit_mixture

FOCUS_CLUSTERS, GRID_CLUSTERS = 40, 90
RANK = 10
CONTRASTS = np.array([0.002, 0.006, 0.018, 0.054], np.float32)
"""Training removes each profile's spread. These put it back, for values in 0..1."""
CONTRAST_SPREAD = 0.3
MOST_TRAINED_DIMENSIONS = 96
_SHAPES = ("weights", "means", "factors", "residuals")


@dataclass(frozen=True)
class ProfilePrior:
    """`shapes` models profiles with mean 0 and spread 1, laid out as (focus, aperture) flattened.

    `focus` and `f_numbers` rise. `focus` runs from 0 at the first step to 1 at the last.
    """

    focus: np.ndarray
    f_numbers: np.ndarray
    shapes: Mixture

    def arrays(self) -> dict[str, np.ndarray]:
        shapes = {name: getattr(self.shapes, name) for name in _SHAPES}
        return {"focus": self.focus, "f_numbers": self.f_numbers, **shapes}

    @classmethod
    def from_arrays(cls, arrays: Arrays | None) -> "ProfilePrior":
        if arrays is None:
            raise ReconstructionError("The method pixel needs a prior. Train one, or name another.")
        return cls(arrays["focus"], arrays["f_numbers"], Mixture(*(arrays[n] for n in _SHAPES)))

    def at(self, settings: Sequence[Setting], focus_steps: int) -> Mixture:
        """The mixture of a pixel's values at these settings, less its mean, at every contrast."""
        focus, f_numbers = np.array(settings, float).T
        along = _hats(focus / (focus_steps - 1), self.focus)
        across = _hats(np.log(f_numbers), np.log(self.f_numbers))
        rows = (along[:, :, None] * across[:, None]).reshape(len(settings), -1)
        means = self.shapes.means @ rows.T
        # A profile's contrast is anywhere near one of the levels, not exactly at it.
        factors = np.dstack([rows @ self.shapes.factors, CONTRAST_SPREAD * means])
        return Mixture(
            np.tile(self.shapes.weights / len(CONTRASTS), len(CONTRASTS)),
            np.concatenate([contrast * means for contrast in CONTRASTS]),
            np.concatenate([contrast * factors for contrast in CONTRASTS]),
            np.concatenate([contrast**2 * self.shapes.residuals for contrast in CONTRASTS]),
        )

    def variances(self) -> np.ndarray:
        """The variance over the whole grid of the profiles of each component of `at`."""
        return np.repeat(CONTRASTS**2, len(self.shapes.weights))

    def energy_kept(self) -> np.ndarray:
        """The share of the profiles' energy in their clusters' means and first 0, 1, 2... axes."""
        shapes = self.shapes
        parts = np.column_stack([(shapes.means**2).sum(1), (shapes.factors**2).sum(1)])
        return np.cumsum(shapes.weights @ parts) / shapes.means.shape[1]


def train_prior(
    profiles: np.ndarray, focus: np.ndarray, f_numbers: np.ndarray, progress: Progress = silent
) -> ProfilePrior:
    """From float32 (sample, focus, aperture) values in 0..1, on the grid of `ProfilePrior`."""
    centred = profiles.reshape(len(profiles), -1)
    centred = centred - centred.mean(1, keepdims=True)
    spread = centred.std(1, keepdims=True)
    telling = spread[:, 0] > CONTRASTS[0]
    if np.count_nonzero(telling) < 20 * RANK:
        raise ReconstructionError(
            "Hardly any pixel changes with focus, so there is nothing to learn. "
            "Photograph scenes with texture inside the focus range."
        )
    samples = centred[telling] / spread[telling]
    # EM runs in the leading principal directions, which hold nearly all the energy.
    energies, axes = np.linalg.eigh(samples.T @ samples / len(samples))
    basis = axes[:, -MOST_TRAINED_DIMENSIONS:]
    clusters = FOCUS_CLUSTERS if len(f_numbers) == 1 else GRID_CLUSTERS
    small = fit_mixture(samples @ basis, clusters, RANK, progress=progress)
    left_over = small.residuals * basis.shape[1] + energies[:-MOST_TRAINED_DIMENSIONS].sum()
    shapes = replace(
        small,
        means=small.means @ basis.T,
        factors=basis @ small.factors,
        residuals=left_over / len(basis),
    )
    return ProfilePrior(focus, f_numbers, shapes)


def _hats(positions: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(position, node): the weights of linear interpolation, flat beyond the ends."""
    return np.column_stack([np.interp(positions, nodes, unit) for unit in np.eye(len(nodes))])
