"""A small cache that threads share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Like `lru_cache`, but threads that want the same value wait for one of them to make it."""

    def __init__(self, make: Callable[[Key], Value], size: int) -> None:
        self._make, self._size, self._lock = make, size, threading.Lock()
        self._slots: OrderedDict[Key, tuple[threading.Lock, list[Value]]] = OrderedDict()

    def __call__(self, key: Key) -> Value:
        with self._lock:
            making, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with making:
            if not made:
                made.append(self._make(key))
            return made[0]
