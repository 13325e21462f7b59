"""The display driver."""

import contextlib
import importlib.util
import json
import math
import subprocess
import sys
from concurrent import futures
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from station_drivers.errors import LibraryMissing, LinkLost, NotConnected, WrongState
from station_drivers.interfaces import Attached, Display, DisplayOptions, Identity, require_levels

_START_S = 60.0
_EXTEND = "Extend the desktop onto the panel, at its own resolution and 100% scale."
Size = tuple[int, int]


class MonitorOptions(DisplayOptions):
    monitor: int | None = Field(None, ge=0)
    """By default the only one of the panel's size, unless that is the main monitor, 0."""
    timeout_s: float = Field(10.0, gt=0, le=600)
    """The longest wait for the window system."""


class MonitorDisplay(Display):
    Options = MonitorOptions

    def __init__(self, options: MonitorOptions) -> None:
        self._options = options
        self._window: _WindowProcess | None = None
        self._shown = b""

    @classmethod
    def discover(cls) -> list[Attached]:
        with contextlib.closing(_WindowProcess()) as window:
            monitors = window.monitors()
        return [
            Attached(
                f"perhaps monitor {number}: set size_px = {list(size)} under [panel]",
                {"monitor": str(number)},
            )
            for number, size in enumerate(monitors)
            if number
        ]

    def open(self) -> Identity:
        self.close()
        self._window = window = _WindowProcess()
        self._shown = bytes(math.prod(self._options.size_px))
        try:
            number = _choose(window.monitors(), self._options.monitor, self._options.size_px)
            if problem := window.ask(b"%d\n" % number, _START_S).get("problem"):
                raise WrongState(f"The panel cannot be shown exactly: {problem}. {_EXTEND}")
        except BaseException as error:
            self.close()
            if isinstance(error, LinkLost):
                raise NotConnected(str(error)) from None
            raise
        return Identity(f"Display of {_named(self._options.size_px)}", f"monitor {number}")

    def close(self) -> None:
        window, self._window = self._window, None
        if window:
            window.close()

    def problems(self) -> list[str]:
        self._send(self._shown)  # The window may have gone while the bench was idle.
        return []

    def show(self, levels: np.ndarray) -> None:
        require_levels(levels, self._options.size_px)
        self._send(levels.tobytes())

    def stop(self) -> None:
        self.show(np.zeros(self._options.size_px[::-1], np.uint8))

    def _send(self, picture: bytes) -> None:
        if self._window is None:
            raise NotConnected("The display is closed. Open it first.")
        self._shown = picture
        if problem := self._window.ask(picture, self._options.timeout_s).get("problem"):
            raise LinkLost(f"The panel no longer shows its picture: {problem}. Check its cable.")


class _WindowProcess:
    """The parent's end of `window.main`."""

    def __init__(self) -> None:
        if importlib.util.find_spec("pygame") is None:
            raise LibraryMissing(
                "The display driver needs pygame-ce. Run `pip install 'capture-station[display]'`."
            )
        self._process = subprocess.Popen(
            [sys.executable, "-m", "station_drivers.display.window"],
            cwd=Path(__file__).parents[2],  # So that it imports none of the user's scripts.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C must leave the picture up until the run has ended.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._exchanges = futures.ThreadPoolExecutor(1, "display")

    def monitors(self) -> list[Size]:
        return [(width, height) for width, height in self.ask(b"", _START_S)["monitors"]]

    def ask(self, request: bytes, timeout_s: float) -> dict[str, Any]:
        try:
            return dict(self._exchanges.submit(self._exchange, request).result(timeout_s))
        except (futures.TimeoutError, OSError, ValueError):
            self._process.kill()
            raise LinkLost(
                "The panel's window has closed or does not answer. Check the video cable, and that "
                "the desktop is still running."
            ) from None

    def close(self) -> None:
        self._process.kill()
        self._exchanges.shutdown()
        with contextlib.suppress(OSError):
            self._process.communicate()

    def _exchange(self, request: bytes) -> Any:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(request)
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())


def _choose(monitors: list[Size], wanted: int | None, size_px: Size) -> int:
    if not monitors:
        raise NotConnected(
            "There is no desktop to show the panel's pictures on. Start the station from the "
            "desktop's own session, or set DISPLAY."
        )
    fitting = [number for number, size in enumerate(monitors) if size == size_px]
    # Were the panel unplugged, the operator's own screen might be the only one of its size.
    if wanted is None and len(others := [number for number in fitting if number]) == 1:
        return others[0]
    if wanted is not None and wanted in fitting:
        return wanted
    listed = ", ".join(f"{number} is {_named(size)}" for number, size in enumerate(monitors))
    remedy = (
        "Set `monitor` under [modulator.options] to the panel's."
        if fitting
        else f"{_EXTEND} Or correct size_px under [panel]."
    )
    raise NotConnected(f"The panel is {_named(size_px)}, and of the monitors {listed}. {remedy}")


def _named(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
