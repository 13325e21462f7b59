"""Calls into libgphoto2, each with a deadline, and what their error codes mean."""

import importlib.util
import itertools
import os
import subprocess
import sys
import time
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from station_drivers.errors import (
    DeviceError,
    LibraryMissing,
    LinkLost,
    NotConnected,
    Unsupported,
    WrongState,
)

SYSTEM: str = sys.platform
_START_S = 30.0
_SLICE_S = 0.1  # A Ctrl-C that reaches another thread does not end a wait.
_WAKE = "Switch the camera on, wake it, and check its cable and battery."


class BodyBusy(DeviceError):
    """The body refused for now and did nothing, so the command may be repeated."""


class Claimed(NotConnected):
    """Another program has the USB device."""


class Refused(DeviceError):
    """The library's catch-all failure, which is also the first sign of a dropped link."""


_MEANINGS: dict[int, tuple[type[DeviceError], str]] = {
    -2: (WrongState, "Turn the mode dial to M, and check that a lens is mounted."),
    -3: (WrongState, "The card is full or locked: change or unlock it."),
    -6: (Unsupported, "This body cannot do that over its cable: use another body."),
    -7: (LinkLost, _WAKE),
    -10: (LinkLost, _WAKE),
    -52: (LinkLost, _WAKE),
    -53: (Claimed, "Another program holds the camera, usually the desktop."),
    -105: (NotConnected, _WAKE),
    -110: (BodyBusy, "Close the camera's menus and playback, or switch it off and on."),
}
_OTHERWISE = Refused, "Close the camera's menus, and enable live view shooting in them."
_FREEING = {
    "linux": "Run `gio mount -s gphoto2`.",
    "darwin": "Quit Photos and Image Capture. macOS restarts its own claimant at once, so keep "
    "`while :; do pkill -9 ptpcamerad; sleep 0.1; done` running while the station connects.",
}
_UDEV = (
    "This user probably may not open it. Put the line "
    '`SUBSYSTEM=="usb", ATTR{idVendor}=="04a9", MODE="0660", GROUP="plugdev"` in '
    "/etc/udev/rules.d/90-canon.rules, join the group plugdev, log in again, and replug the camera."
)


def translate(code: int, text: str, doing: str, opening_usb: bool = False) -> DeviceError:
    kind, remedy = _MEANINGS.get(code, _OTHERWISE)
    if kind is Claimed:
        remedy = f"{remedy} {_FREEING.get(SYSTEM, 'Close it.')}"
    elif code == -7 and opening_usb and SYSTEM == "linux":  # It was just seen, so it has power.
        kind, remedy = NotConnected, _UDEV
    return kind(f"The camera could not {doing} (libgphoto2 error {code}: {text}). {remedy}")


class Link:
    """The parent's end of a `Session`."""

    def __init__(self, timeout_s: float) -> None:
        if importlib.util.find_spec("gphoto2") is None:
            raise LibraryMissing(
                "The Canon driver needs the gphoto2 package, which runs on Linux and macOS. "
                "Install it with `pip install gphoto2`."
            )
        self._timeout_s = timeout_s
        self.lost = False
        """Whether a call has failed with `LinkLost`."""
        self._numbers = itertools.count()
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "station_drivers.canon.session", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd=Path(__file__).parents[2],  # So that it imports none of the user's scripts.
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"LC_ALL": "C", "LANGUAGE": "C"},  # Labels must be English.
                start_new_session=True,  # Ctrl-C must leave it alive, to restore the settings.
            )

    def call(self, doing: str, method: str, *arguments: object) -> Any:
        """Run a method of the session. `doing` completes "The camera could not ..."."""
        code, value = self._exchange(doing, method, arguments)
        if code == 0:
            return value
        opening_usb = method == "connect" and str(arguments[1]).startswith("usb:")
        error = translate(code, value, doing, opening_usb)
        if isinstance(error, Refused) and method not in ("connect", "detect"):
            still_there = self._exchange(doing, "next_file", (1,))[0] == 0
            error = error if still_there else translate(-7, "the link dropped", doing)
        self.lost |= isinstance(error, LinkLost)
        raise error

    def close(self) -> None:
        self.lost = True
        self._pipe.close()
        self._process.kill()
        self._process.wait()

    def _exchange(self, doing: str, method: str, arguments: tuple[object, ...]) -> tuple[int, Any]:
        number = next(self._numbers)
        limit_s = self._timeout_s + (_START_S if number == 0 else 0)
        deadline = time.monotonic() + limit_s
        try:
            self._pipe.send((number, method, arguments, limit_s))
            while (ready := self._pipe.poll(_SLICE_S)) or time.monotonic() < deadline:
                if not ready:
                    continue
                answered, code, value = self._pipe.recv()
                if answered == number:  # An interrupted call leaves its answer behind.
                    return code, value
            cause = (
                f"no answer in {limit_s:g} s. A body with no shots left does this, so check its "
                "card; otherwise switch it off and on"
            )
        except (EOFError, OSError):
            cause = "libgphoto2 has stopped. Switch the camera off and on"
        self.close()
        raise LinkLost(f"The camera could not {doing}: {cause}.")
