"""What all simulated devices share: a cable that can be pulled, and a pace."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from station_drivers.errors import LinkLost, NotConnected
from station_drivers.interfaces import Device, Identity
from station_drivers.simulated.options import Simulation


class SimulatedDevice(Device):
    identity: ClassVar[Identity]

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._open = False
        self._unplugged = False

    def open(self) -> Identity:
        if self._unplugged and not self.simulation.replugs:
            raise NotConnected(f"{self.identity.model} is not attached. Plug it in again.")
        self._open, self._unplugged = True, False
        return self.identity

    def close(self) -> None:
        self._open = False

    def unplug(self) -> None:
        self._unplugged = True

    def _require_link(self) -> None:
        if not self._open:
            raise NotConnected(f"{self.identity.model} is closed. Open it first.")
        if self._unplugged:
            raise LinkLost(f"{self.identity.model} stopped answering. Check its cable and power.")

    @contextmanager
    def _taking(self, seconds: float) -> Iterator[None]:
        """A command that lasts this long on a paced bench, rendering included."""
        self._require_link()
        due = time.monotonic() + seconds
        yield
        if self.simulation.paced:
            time.sleep(max(due - time.monotonic(), 0))
