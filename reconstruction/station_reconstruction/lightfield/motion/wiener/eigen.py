"""Eigenvectors of sixteen Hermitian matrices at a time, by one-sided Jacobi rotations.

Each frame needs thousands of small ones, which LAPACK solves one by one and several times slower.
"""

import numpy as np

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    Vector,
    filled,
    if_positive,
    inner,
    load,
    load_complex,
    root,
    store,
    store_complex,
    total,
)

_RIDGE = 2e-5
"""Added to every eigenvalue, so that those of 0 have vectors too."""
_SCALE = 1000
"""Keeps fourth powers of the ridge within float32."""
_MOST_SWEEPS = 30
_SETTLED = 1e-3
"""For a sweep's squared cosines between columns, summed. The sweep itself squares them again."""


def components(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of matrices (group, column, row, Complex) with diagonals of about 1.

    Gives falling eigenvalues (group, component, lane) and vectors (group, component, row, Complex).
    """
    size, vectors = matrices.shape[1], aligned(*matrices.shape)
    np.multiply(matrices, _SCALE, vectors)
    vectors[:, range(size), range(size), :LANES] += _RIDGE * _SCALE
    lengths = np.empty((len(vectors), size, LANES), np.float32)
    _diagonalise(vectors, lengths)
    return (lengths / _SCALE - _RIDGE).clip(0), vectors


@kernel
def _diagonalise(groups: np.ndarray, lengths: np.ndarray) -> None:
    """Once a matrix's columns are orthogonal, each is an eigenvector times its eigenvalue."""
    size = groups.shape[1]
    for group in range(len(groups)):
        columns, squares = groups[group], lengths[group]
        for _ in range(_MOST_SWEEPS):
            for n in range(size):
                store(squares[n], 0, inner(columns[n], columns[n], size)[0])
            unsettled = filled(0)
            for first in range(size):
                for second in range(first + 1, size):
                    unsettled += _rotate(columns, squares, first, second)
            if total(unsettled) < _SETTLED * LANES:
                break
        for n in range(size):
            length = root(inner(columns[n], columns[n], size)[0])
            store(squares[n], 0, length)
            for row in range(size):
                real, imaginary = load_complex(columns[n, row])
                store_complex(columns[n, row], real / length, imaginary / length)


@inlined
def _rotate(columns: np.ndarray, squares: np.ndarray, first: int, second: int) -> Vector:
    """Makes two columns orthogonal, the longer one first. Gives their former squared cosine."""
    p, q = columns[first], columns[second]
    pp, qq, (x, y) = load(squares[first], 0), load(squares[second], 0), inner(p, q, len(p))
    half, overlap = 0.5 * (pp - qq), x * x + y * y
    major = root(half * half + overlap) + if_positive(half, half, 0 - half) + 1e-15
    unit, moved = 1 / root(major * major + overlap), overlap / major
    store(squares[first], 0, if_positive(half, pp, qq) + moved)
    store(squares[second], 0, if_positive(half, qq, pp) - moved)
    # p becomes (a + ib) p + (c + id) q
    a, b = unit * if_positive(half, major, x), unit * if_positive(half, 0, y)
    c, d = unit * if_positive(half, x, major), unit * if_positive(half, 0 - y, 0)
    for row in range(len(p)):
        (pr, pi), (qr, qi) = load_complex(p[row]), load_complex(q[row])
        store_complex(p[row], a * pr - b * pi + c * qr - d * qi, a * pi + b * pr + c * qi + d * qr)
        store_complex(q[row], a * qr + b * qi - c * pr - d * pi, a * qi - b * qr - c * pi + d * pr)
    return overlap / if_positive(pp * qq, pp * qq, 1e-30)
