"""How the inner loops are compiled."""

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}

kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
"""Compiled once and kept on disk. Threads run it side by side.

A kernel cannot make arrays: it fills those it is given. In return it counts no references to
them, which would take longer than the arithmetic.
"""

inlined = numba.njit(forceinline=True, **_OPTIONS)
"""For the parts of kernels."""


@kernel
def start_numba() -> None:
    """The first call of any kernel loads numba's own parts. This can do so while files are read."""
