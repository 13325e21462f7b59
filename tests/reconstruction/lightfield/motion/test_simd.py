import numba
import numpy as np
import pytest

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion import simd
from station_reconstruction.lightfield.motion.simd import LANES, load, store
from station_reconstruction.lightfield.motion.wiener.eigen import components


@numba.njit
def compute(x, y, out):
    a, b = load(x, 0), load(y, 0)
    store(out[0], 0, (2 * a - b) / (b + 1))
    store(out[1], 0, simd.larger(a, b) + simd.root(b))
    store(out[2], 0, simd.swapped(a) * simd.total(b))
    store(out[3], 0, simd.rough_log(a))


def test_lanes_compute_as_arrays_do():
    x, y = np.exp(np.random.default_rng(0).normal(0, 3, (2, LANES)), dtype=np.float32)
    compute(x, y, out := aligned(4, LANES))
    exact = (2 * x - y) / (y + 1), np.maximum(x, y) + np.sqrt(y), np.roll(x, 8) * y.sum()
    np.testing.assert_allclose(out[:3], exact, rtol=1e-5)
    np.testing.assert_allclose(out[3], np.log(x), atol=0.006)


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (3, 3), (25, 25), (25, 4)])
def test_components_rebuild_their_matrices_the_strongest_first(size, rank):
    parts = np.random.default_rng(0).normal(size=(2, LANES, size, rank)) / np.sqrt(2 * rank)
    factors = parts[0] + 1j * parts[1]
    matrices = (factors @ factors.conj().swapaxes(1, 2)).astype(np.complex64)
    [values], [vectors] = components(simd.as_vectors(matrices.swapaxes(1, 2)))
    vectors = vectors[..., :LANES] + 1j * vectors[..., LANES:]
    rebuilt = np.einsum("km,kim,kjm->mij", values, vectors, vectors.conj())
    np.testing.assert_allclose(values.T, np.linalg.eigvalsh(matrices)[:, ::-1], atol=1e-4)
    np.testing.assert_allclose(rebuilt, matrices, atol=1e-3)
