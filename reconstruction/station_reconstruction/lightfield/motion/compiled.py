"""How the inner loops are compiled, and kept on disk."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_SHARED_SOURCES = Path(__file__), Path(__file__).with_name("simd.py")

inlined = numba.njit(forceinline=True, **_OPTIONS)
"""For the parts of kernels."""


def kernel(function: Callable[..., None]) -> Any:
    """Compiled once and kept on disk, or anew in each process if no folder can be written.

    Threads run it side by side. A kernel cannot make arrays: it fills those it is given. In return
    it counts no references to them, which would take longer than the arithmetic.
    """
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # how numba says that it has nowhere to write
        compiled._cache = _KernelCache(function)
    return compiled


class _KernelCache(FunctionCache):
    """numba watches only a kernel's own file, yet bakes in what the kernel takes from others."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all that numba needs to compile, which takes half a second."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # damaged, or it names a class that an update has renamed
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next start's time
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        fields = repr([getattr(argument, "fields", ()) for argument in signature]).encode()
        parts = fields, *map(Path.read_bytes, _SHARED_SOURCES), *_baked_in(self._py_func)
        return *super()._index_key(signature, codegen), hashlib.sha256(b"".join(parts)).hexdigest()


def _baked_in(function: FunctionType) -> Iterator[bytes]:
    """A function's code and the global constants that it names, and so on for those it calls."""
    code = function.__code__
    yield code.co_code + repr((code.co_consts, code.co_names)).encode()
    for value in map(function.__globals__.get, code.co_names):
        if isinstance(value, Dispatcher):
            yield from _baked_in(value.py_func)
        elif isinstance(value, np.ndarray | np.generic | int | float | tuple):
            yield repr(np.shape(value)).encode() + np.asarray(value).tobytes()
