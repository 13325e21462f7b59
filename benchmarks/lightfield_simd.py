"""What the SIMD vector gains: three kernels beside plain numba loops, numpy and LAPACK."""

import time
from collections.abc import Callable

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.lightfield.motion.simd import as_vectors
from station_reconstruction.lightfield.motion.wiener.eigen import components
from station_reconstruction.lightfield.motion.wiener.hypotheses import STILL, PatchHypothesis
from station_reconstruction.lightfield.motion.wiener.models import JUDGED
from tests.reconstruction.lightfield.motion.problems import Patches

PATCHES = 400


@numba.njit(fastmath=True, error_model="numpy")
def plain_costs(
    frames: np.ndarray,
    contrast: np.ndarray,
    noise: np.ndarray,
    variances: np.ndarray,
    conjugates: np.ndarray,
) -> np.ndarray:
    """`twins.likelihood_costs` as one would write it in numba, given the eigenvectors."""
    costs = np.zeros(len(frames), np.float32)
    for patch in range(len(frames)):
        for f in range(frames.shape[1]):
            for k in range(frames.shape[2]):
                amount = np.complex64(0)
                for n in range(frames.shape[2]):
                    amount += conjugates[f, k, n] * frames[patch, f, n]
                expected = contrast[patch, f] * variances[f, k] + noise[patch, f]
                costs[patch] += (amount.real**2 + amount.imag**2) / expected + np.log(expected)
    return costs


def cpu_seconds(*works: Callable[[], object]) -> np.ndarray:
    """The least of each, taken in turn."""
    times = np.empty((15, len(works)))
    for turn, which in np.ndindex(times.shape):
        start = time.process_time()
        works[which]()
        times[turn, which] = time.process_time() - start
    return times.min(0)


def main() -> None:
    patches = Patches(PatchHypothesis(0.5, 0.35, STILL), PATCHES)
    among = patches.among.astype(np.complex64)
    variances, vectors = np.linalg.eigh(among[JUDGED])
    judged = [x.take(JUDGED, 1) for x in (patches.frames, patches.contrast, patches.noise)]
    conjugates, packed = vectors.conj().swapaxes(1, 2).copy(), as_vectors(among.swapaxes(1, 2))
    pairs = {
        "Likelihood, against plain numba": (
            patches.costs,
            lambda: plain_costs(*judged, variances, conjugates),
        ),
        "Likelihood, against its numpy twin": (patches.costs, patches.twin_costs),
        "Wiener filter, against its numpy twin": (patches.filter, patches.twin_filter),
        "Eigenvectors, against LAPACK": (lambda: components(packed), lambda: np.linalg.eigh(among)),
    }
    with threadpool_limits(1):
        for name, pair in pairs.items():
            ours, other = cpu_seconds(*pair)
            print(f"{name:40}{1000 * ours:7.2f} ms{other / ours:7.1f} times as fast")


if __name__ == "__main__":
    main()
