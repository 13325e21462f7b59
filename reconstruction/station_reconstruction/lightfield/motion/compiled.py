"""How the inner loops are compiled."""

import numba

kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", _nrt=False)
"""Compiled once and kept on disk. Threads run it side by side.

A kernel cannot make arrays: it fills those it is given. In return it counts no references to
them, which would take longer than the arithmetic.
"""

inlined = numba.njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)
"""For the parts of kernels."""
