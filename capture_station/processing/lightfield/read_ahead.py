"""Reading frames in the background, a little before a method asks for them."""

from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from threading import Lock

import numpy as np

from station_reconstruction.lightfield.film import Film

_AHEAD = 3


def read_ahead(film: Film, keep_window: bool) -> Film:
    """The same film with a bounded cache. Its frames are shared, and so read-only."""
    # A window is about one cycle long, and reaches further where frames are lost.
    kept = max(len(film.codes), 25) * 3 // 2 if keep_window else 2
    return replace(film, read=_Cache(film, kept + _AHEAD).read)


class _Cache:
    def __init__(self, film: Film, capacity: int) -> None:
        self._film, self._capacity = film, capacity
        self._frames: OrderedDict[int, Future[np.ndarray]] = OrderedDict()
        self._readers = ThreadPoolExecutor(2, "read")
        self._lock = Lock()

    def read(self, number: int) -> np.ndarray:
        with self._lock:
            frame = self._request(int(number))
            if number - 1 in self._frames:
                following = self._film.labels[number + 1 : number + 1 + _AHEAD]
                for step in np.flatnonzero(following >= 0):
                    self._request(int(number + 1 + step))
        return frame.result()

    def _request(self, number: int) -> Future[np.ndarray]:
        if number not in self._frames:
            self._frames[number] = self._readers.submit(self._load, self._film, number)
        self._frames.move_to_end(number)
        if len(self._frames) > self._capacity:
            self._frames.popitem(last=False)
        return self._frames[number]

    @staticmethod
    def _load(film: Film, number: int) -> np.ndarray:
        frame = film.read(number)
        frame.flags.writeable = False
        return frame
