"""K-SVD: learning atoms in which patches of light fields are sparse."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.lightfield.dictionary.pursuit import Pursuit, SparseCode

PATCH_PX = 8
_LEAST_CONTRAST = 0.01


def sample_patches(views: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Patches of views (row, column, y, x, channel), as (patch, value) of mean 0 and length 1.

    Each is mirrored and transposed at random, in position and viewpoint alike, which keeps its
    disparity. Flat patches teach nothing, and are drawn only when there are no others.
    """
    rows, columns, height, width, channels = views.shape
    drawn = 2 * count
    limits = height - PATCH_PX + 1, width - PATCH_PX + 1, channels
    y, x, channel = (random.integers(limit, size=drawn) for limit in limits)
    windows = np.lib.stride_tricks.sliding_window_view(views, (PATCH_PX, PATCH_PX), (2, 3))
    patches = np.moveaxis(windows[:, :, y, x, channel], 2, 0).astype(np.float32)
    flat = patches.std((1, 2, 3, 4)) < _LEAST_CONTRAST
    patches = patches[np.argsort(flat, kind="stable")[:count]]
    for axes in ((1, 3), (2, 4)):
        mirrored = random.random(count) < 0.5
        patches[mirrored] = np.flip(patches[mirrored], axes)
    if rows == columns:
        turned = random.random(count) < 0.5
        patches[turned] = patches[turned].transpose(0, 2, 1, 4, 3)
    values = patches.reshape(count, -1)
    return _unit(values - values.mean(1, keepdims=True))


def first_atoms(patches: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Atoms to start from: some of the patches themselves."""
    return patches[random.choice(len(patches), count, replace=False)]


def improve(atoms: np.ndarray, patches: np.ndarray, sparsity: int = 8) -> tuple[np.ndarray, float]:
    """One round of K-SVD: better atoms (atom, value), and the share of energy they leave out.

    Each patch may use `sparsity` atoms.
    """
    code = Pursuit(atoms).code(patches, sparsity, least_gain=1e-3)
    residuals = code.combine(atoms)
    np.subtract(patches, residuals, out=residuals)
    worst_first = iter(np.argsort(-np.einsum("pv,pv->p", residuals, residuals)))
    atoms = atoms.copy()
    for atom, places in zip(atoms, _places_of_each_atom(code, len(atoms)), strict=True):
        if len(places):
            users = places // sparsity
            residuals[users] = _refit(atom, code.weights.flat[places], residuals[users])
        else:
            atom[:] = patches[next(worst_first)]
    return atoms, float(np.einsum("pv,pv->p", residuals, residuals).mean())


def _places_of_each_atom(code: SparseCode, count: int) -> Sequence[np.ndarray]:
    used = np.flatnonzero(code.weights)
    used = used[np.argsort(code.atoms.flat[used], kind="stable")]
    return np.split(used, np.searchsorted(code.atoms.flat[used], np.arange(1, count)))


def _refit(atom: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Fit one atom, in place, to what its patches leave without it. Returns their new residuals.

    One power iteration from the old atom stands in for the singular value decomposition.
    """
    residuals += np.outer(weights, atom)
    atom[:] = _unit(weights @ residuals)
    residuals -= np.outer(residuals @ atom, atom)
    return residuals


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
