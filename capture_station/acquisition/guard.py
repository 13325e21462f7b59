"""A thread for each device, so that a vendor call that never returns blocks nothing else."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from capture_station.acquisition.deadlines import Deadlines
from capture_station.errors import Aborted
from station_drivers.errors import DeviceError
from station_drivers.interfaces import Device

ABORT_GRACE_S = 3.0
TIDYING_GRACE_S = 15.0
"""How long a call may still take once the run is aborted."""
_RECOVERY_S = 3.0
"""How long a new call waits for one that was given up."""
_POLL_S = 0.1
_TIDYING = ("stop", "close")


class DeviceHung(DeviceError):
    """A call has not returned, so reconnecting cannot help."""


class _Call:
    """A future that costs little, since every video frame needs one."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.work, self.done = work, False
        self.result: Any = None
        self.error: Exception | None = None
        self.running = threading.Lock()
        self.running.acquire()


class GuardedDevice:
    """Stands in for a device, and makes its calls on the device's own thread.

    A `DeviceError` that passes through it gains the attribute `role`.
    """

    def __init__(
        self, role: str, device: Device, deadlines: Deadlines, aborting: Callable[[], bool]
    ) -> None:
        self._role, self._device = role, device
        self._deadlines, self._aborting = deadlines, aborting
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._abandoned: _Call | None = None
        threading.Thread(target=self._work, name=role, daemon=True).start()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    @property
    def stuck(self) -> bool:
        return self._abandoned is not None and not self._abandoned.done

    def retire(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        while call := self._calls.get():
            try:
                call.result = call.work()
            except Exception as error:
                call.error = error
            call.done = True
            call.running.release()

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        call = _Call(partial(getattr(self._device, method), *args, **kwargs))
        try:
            if self._abandoned and self.stuck:
                if method in _TIDYING:  # to happen as soon as the device comes back
                    return self._calls.put(call)
                self._await(self._abandoned, _RECOVERY_S, ABORT_GRACE_S)
            limit_s = self._deadlines.limit_s(method, *args, *kwargs.values())
            self._calls.put(call)
            self._await(call, limit_s, TIDYING_GRACE_S if method in _TIDYING else ABORT_GRACE_S)
            if call.error:
                raise call.error
        except DeviceError as error:
            error.role = self._role  # type: ignore[attr-defined]
            raise
        return call.result

    def _await(self, call: _Call, limit_s: float, grace_s: float) -> None:
        deadline = time.monotonic() + limit_s
        while not call.running.acquire(timeout=_POLL_S):
            grace_s -= _POLL_S * self._aborting()
            if grace_s > 0 and time.monotonic() < deadline:
                continue
            self._abandoned = call
            name = self._role.replace("_", " ")
            if grace_s <= 0:
                raise Aborted(f"The run was aborted while the {name} was not answering.")
            raise DeviceHung(f"The {name} hangs. Switch it off and on, and restart the daemon.")
