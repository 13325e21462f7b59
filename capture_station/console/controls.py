"""The operator's hand on the bench: a hold that is taken when needed and never kept for long.

A hold blocks the queue and other clients. So it ends when a job waits, when no page shows live
view any more, and when nobody has touched a control for some minutes.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from capture_station.client import Client, Hold
from capture_station.client.hold import Camera
from capture_station.errors import StationError

UNWATCHED_S = 8.0
"""Long enough to outlast a reload of the page."""
UNTOUCHED_S = 300.0
_ROUND_S = 0.5
Outcome = TypeVar("Outcome")


class Controls:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._hold: Hold | None = None
        self._touched = self._watched = 0.0
        self._lock, self._closed = threading.RLock(), threading.Event()
        threading.Thread(target=self._mind, name="controls", daemon=True).start()

    @property
    def held(self) -> bool:
        return self._hold is not None

    def use(self, step: Callable[[Hold], Outcome]) -> Outcome:
        with self._lock:
            try:
                if self._hold and not self._client.status()["hold"]:
                    self.release()  # the daemon restarted, or `station abort` ended it
                self._hold = self._hold or self._client.hold()
                return step(self._hold)
            finally:
                self._touched = self._watched = time.monotonic()

    def watch(self, camera: Camera) -> None:
        self._watched = time.monotonic()
        self._client.watch(camera, self._hold)

    def release(self) -> None:
        with self._lock:
            if hold := self._hold:
                self._hold = None
                with suppress(StationError):  # then it has ended already
                    hold.release()

    def abort(self) -> None:
        """End the step that is under way, which `use` may be waiting for in vain."""
        if self._hold and self._client.status()["hold"]:
            self._client.abort()

    def close(self) -> None:
        self._closed.set()
        self.release()

    def _mind(self) -> None:
        while not self._closed.wait(_ROUND_S):
            with self._lock:
                if self._hold and not self._worth_holding():
                    self.release()

    def _worth_holding(self) -> bool:
        now = time.monotonic()
        if now - self._watched > UNWATCHED_S or now - self._touched > UNTOUCHED_S:
            return False
        try:
            status = self._client.status()
        except StationError:
            return False
        return bool(status["hold"]) and not status["queued"]
