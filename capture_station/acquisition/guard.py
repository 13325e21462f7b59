"""A thread for each device, so that a vendor call that never returns blocks nothing else."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import Any

from capture_station.errors import Aborted
from station_drivers.errors import LinkLost
from station_drivers.interfaces import Device

DEADLINE_S = 600.0
"""A last resort, beyond the drivers' own deadlines and a slow lens's whole travel."""
ABORT_GRACE_S = 3.0
TIDYING_GRACE_S = 15.0
"""How long a call may still take once the run is aborted."""
_TIDYING = ("stop", "close")


class Guard:
    """Stands in for a device, and makes its calls on the device's own thread."""

    def __init__(self, role: str, device: Device, aborting: Callable[[], bool]) -> None:
        self._role, self._device, self._aborting = role, device, aborting
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._abandoned: Future[Any] | None = None
        threading.Thread(target=self._work, name=role, daemon=True).start()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    @property
    def stuck(self) -> bool:
        return self._abandoned is not None and not self._abandoned.done()

    def retire(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        while job := self._calls.get():
            call, outcome = job
            try:
                outcome.set_result(call())
            except Exception as error:
                error.role = self._role  # type: ignore[attr-defined]
                outcome.set_exception(error)

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        outcome: Future[Any] = Future()
        job = partial(getattr(self._device, method), *args, **kwargs), outcome
        if self._abandoned and self.stuck:
            if method in _TIDYING:  # to happen as soon as the device comes back
                return self._calls.put(job)
            self._await(self._abandoned, 30, ABORT_GRACE_S)
        self._calls.put(job)
        self._await(outcome, DEADLINE_S, TIDYING_GRACE_S if method in _TIDYING else ABORT_GRACE_S)
        return outcome.result()

    def _await(self, outcome: Future[Any], limit_s: float, grace_s: float) -> None:
        deadline = time.monotonic() + limit_s
        while wait([outcome], 0.1).not_done:
            grace_s -= 0.1 * self._aborting()
            if grace_s > 0 and time.monotonic() < deadline:
                continue
            self._abandoned = outcome
            if grace_s <= 0:
                raise Aborted(f"The run was aborted while the {self._role} was not answering.")
            raise LinkLost(f"The {self._role} hangs. Switch it off and on, and restart the daemon.")
