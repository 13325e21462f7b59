"""The bench's devices as a run gets them: guarded, opened on demand, and accounted for."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import Any

from capture_station.acquisition.deadlines import Deadlines
from capture_station.acquisition.devices import Devices
from capture_station.acquisition.failures import as_station_error
from capture_station.acquisition.guard import GuardedDevice
from capture_station.config.bench import Bench
from capture_station.errors import BenchError, StationError
from station_drivers.errors import DeviceError

log = logging.getLogger(__name__)


class Instruments:
    """Used by the bench's thread alone, except that any thread may read `states`."""

    def __init__(
        self, bench: Bench, built: Devices, aborting: Callable[[], bool] = lambda: False
    ) -> None:
        self._bench = bench
        self._guards: dict[str, Any] = {
            role: GuardedDevice(role, getattr(built, role), Deadlines(bench, role), aborting)
            for role in bench.devices
        }
        self.devices = replace(built, **self._guards)
        self._identities: dict[str, dict[str, Any]] = {}
        self._problems: dict[str, str] = {}
        self._kept_alive_at = 0.0

    def open(self, roles: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Each device's identity, or one error with all that is wrong with any of them."""
        roles = list(roles)
        for role in roles:
            self._problems[role] = self._make_ready(role)
        if faulty := [role for role in roles if self._problems[role]]:
            raise BenchError("\n".join(f"{r}: {self._problems[r]}" for r in faulty), faulty[0])
        return {role: self._identities[role] for role in roles}

    def _make_ready(self, role: str) -> str:
        was_open, device = role in self._identities, self._guards[role]
        try:
            if not was_open:
                self._identities[role] = asdict(device.open())
            return " ".join(device.problems())
        except DeviceError as error:
            self.close([role])
            # It may have slept, or been replugged, since we last used it.
            return self._make_ready(role) if was_open else str(error)

    def close(self, roles: Iterable[str]) -> None:
        for role in roles:
            self._identities.pop(role, None)
            try:
                self._guards[role].close()
            except (DeviceError, StationError) as error:
                log.warning("The %s did not close cleanly. %s", role, error)

    def fail(self, roles: list[str], error: StationError) -> None:
        """Close these devices, so that their next use starts afresh, and note the one at fault."""
        self.close(roles)
        if isinstance(error, BenchError) and error.device and not self._problems.get(error.device):
            self._problems[error.device] = str(error).splitlines()[0]

    def keep_alive(self) -> None:
        if "still_camera" in self._identities and time.monotonic() - self._kept_alive_at > 2:
            self._kept_alive_at = time.monotonic()
            try:
                self._guards["still_camera"].keep_alive()
            except (DeviceError, StationError) as error:
                self.fail(["still_camera"], as_station_error(error))

    def shut_down(self) -> None:
        self.close(list(self._identities))
        for guard in self._guards.values():
            guard.retire()

    def states(self) -> dict[str, dict[str, Any]]:
        return {
            role: {
                "driver": choice.driver,
                "state": self._state(role),
                "identity": self._identities.get(role),
                "problem": self._problems.get(role) or None,
            }
            for role, choice in self._bench.devices.items()
        }

    def _state(self, role: str) -> str:
        if self._guards[role].stuck:
            return "hung"
        if self._problems.get(role):
            return "fault"
        return "ready" if role in self._identities else "closed"
