"""Large arrays from memory that was used before: fresh pages cost up to ten times their filling."""

import math
import threading
import weakref

import numpy as np

from station_reconstruction.lightfield.motion.simd import aligned

_buffers = threading.local()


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
