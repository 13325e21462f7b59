"""Reading frames in the background, a little before a method asks for them."""

from concurrent.futures import Future
from dataclasses import replace
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from station_reconstruction.cores import thread_pool
from station_reconstruction.lightfield.film import Film

_AHEAD = 3


def read_ahead(film: Film, keep_window: bool) -> Film:
    """The same film with a bounded cache. Its frames are shared, and so read-only."""
    # A window is about one cycle long, and reaches further where frames are lost.
    kept = max(len(film.codes), 25) * 3 // 2 if keep_window else 2
    frames: LRUCache[int, Future[np.ndarray]] = LRUCache(kept + _AHEAD)
    readers, lock = thread_pool(_AHEAD), Lock()

    def load(number: int) -> np.ndarray:
        frame = film.read(number)
        frame.flags.writeable = False
        return frame

    @cached(frames, key=int)
    def request(number: int) -> Future[np.ndarray]:
        return readers.submit(load, int(number))

    def read(number: int) -> np.ndarray:
        with lock:
            frame = request(number)
            if number - 1 in frames:
                for step in np.flatnonzero(film.labels[number + 1 : number + 1 + _AHEAD] >= 0):
                    request(number + 1 + int(step))
        return frame.result()

    return replace(film, read=read)
