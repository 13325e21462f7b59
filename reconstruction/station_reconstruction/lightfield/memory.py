"""Large arrays from memory that was used before: fresh pages cost up to ten times their filling."""

import math
import threading
import weakref

import numpy as np

_LINE = 16
"""The floats in a cache line."""
_buffers = threading.local()


def aligned(*shape: int) -> np.ndarray:
    """Unfilled float32 that starts on a cache line. Vectors that straddle two load half as fast."""
    spare = np.empty(math.prod(shape) + _LINE, np.float32)
    return spare[-spare.ctypes.data // 4 % _LINE :][: spare.size - _LINE].reshape(shape)


def buffer(name: str, *shape: int) -> np.ndarray:
    """Unfilled float32, which is this thread's until it asks for that name again."""
    size = math.prod(shape)
    if len(getattr(_buffers, name, ())) < size:
        setattr(_buffers, name, aligned(size))
    return getattr(_buffers, name)[:size].reshape(shape)


class Recycler:
    """Hands out unfilled float32 arrays of one shape, and takes each back when nothing uses it."""

    def __init__(self, *shape: int) -> None:
        self._shape, self._free = shape, list[np.ndarray]()

    def __call__(self) -> np.ndarray:
        store = self._free.pop() if self._free else aligned(math.prod(self._shape))
        lent = np.frombuffer(store.data, np.float32)  # all views of it keep this one alive
        weakref.finalize(lent, self._free.append, store)
        return lent.reshape(self._shape)
