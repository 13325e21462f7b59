"""What a run of a plan has to work with."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from capture_station.acquisition.devices import Devices
from capture_station.config.bench import Bench
from capture_station.errors import Aborted
from capture_station.storage.records import Remark
from capture_station.storage.writer import TakeWriter

log = logging.getLogger(__name__)


class Control:
    """Requests to pause and abort, set by the daemon and obeyed by the run."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.pausing = False
        self.paused = False
        self.was_paused = False
        self.aborting = False

    @property
    def interrupted(self) -> bool:
        """The run should leave its devices safe and call `checkpoint`."""
        return self.pausing or self.aborting

    def pause(self, wanted: bool = True) -> None:
        with self._changed:
            self.pausing = wanted
            self._changed.notify_all()

    def abort(self) -> None:
        with self._changed:
            self.aborting = True
            self._changed.notify_all()

    def checkpoint(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait out a pause, calling `meanwhile` every few seconds; raise if aborted."""
        try:
            while self.pausing and not self.aborting:
                self.paused = self.was_paused = True
                meanwhile()
                with self._changed:
                    self._changed.wait_for(lambda: self.aborting or not self.pausing, 3)
        finally:
            self.paused = False
        self.sleep(0)

    def sleep(self, seconds: float) -> None:
        """Wait, but raise as soon as the run is aborted."""
        with self._changed:
            if self._changed.wait_for(lambda: self.aborting, seconds):
                raise Aborted("The run was aborted.")


@dataclass(frozen=True)
class Run:
    """The devices are open and the take exists. The caller writes the take's `End`."""

    bench: Bench
    devices: Devices
    writer: TakeWriter
    control: Control
    report: Callable[..., None]
    """Publish an event: `report(name, **json_values)`."""
    show: Callable[[np.ndarray | bytes, dict[str, Any]], None]
    """Offer sensor pixels or a JPEG, with facts about them, to live viewers. It never blocks."""

    def report_saved(self, **details: Any) -> None:
        """Call after a commit."""
        planned = self.writer.take.manifest.planned
        self.report("saved", frames=self.writer.saved, planned=planned, **details)

    def remark(self, text: str) -> None:
        """Tell the operator now, and whoever inspects the take later."""
        log.warning(text)
        self.writer.add(Remark(text))
        self.report("remark", text=text)
