"""The child process in which libgphoto2 runs.

The library can loop for ever, follows the user's language, and closes file descriptor 0 when a
network session ends. In a process of its own it can be given a deadline and harms nobody.
"""

import contextlib
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

import gphoto2 as gp

assert sys.platform != "win32"

_NETWORK_MODEL = "Canon EOS (WLAN)"


class Session:
    """One method for each library call that the driver needs, with plain values in and out."""

    def __init__(self) -> None:
        self._camera = gp.Camera()

    def detect(self) -> list[tuple[str, str]]:
        """The model and port of each camera on USB."""
        return list(gp.Camera.autodetect().items())

    def connect(self, model: str | None, port: str) -> None:
        # Given less than both, the library picks a camera by itself.
        models, ports = gp.CameraAbilitiesList(), gp.PortInfoList()
        models.load()
        ports.load()
        self._camera.set_abilities(models[models.lookup_model(model or _NETWORK_MODEL)])
        self._camera.set_port_info(ports[ports.lookup_path(port)])
        self._camera.init()

    def disconnect(self) -> None:
        self._camera.exit()

    def read(self, name: str) -> tuple[str, tuple[str, ...]] | None:
        """A widget's value and choices, or None if the body has no such widget."""
        try:
            widget = self._camera.get_single_config(name)
        except gp.GPhoto2Error as error:
            if error.code != gp.GP_ERROR_BAD_PARAMETERS:
                raise
            return None
        if widget is None:
            return None
        listed = widget.get_type() in (gp.GP_WIDGET_RADIO, gp.GP_WIDGET_MENU)
        return str(widget.get_value() or ""), tuple(widget.get_choices()) if listed else ()

    def write(self, name: str, value: str | int) -> None:
        # Writing the whole tree would skip unchanged widgets, and so drop repeated focus steps.
        widget = self._camera.get_single_config(name)
        if widget is None:
            raise gp.GPhoto2Error(gp.GP_ERROR_BAD_PARAMETERS)
        widget.set_value(value)
        self._camera.set_single_config(name, widget)

    def preview(self) -> bytes:
        return _content(self._camera.capture_preview())

    def trigger(self) -> None:
        self._camera.trigger_capture()

    def next_file(self, wait_ms: int) -> tuple[str, bytes] | None:
        """The name and content of the next new file, or None once events have run out."""
        while True:
            event, path = self._camera.wait_for_event(wait_ms)
            if event == gp.GP_EVENT_TIMEOUT:
                return None
            if event == gp.GP_EVENT_FILE_ADDED:
                return path.name, self._fetch(path.folder, path.name)

    def _fetch(self, folder: str, name: str) -> bytes:
        content = _content(self._camera.file_get(folder, name, gp.GP_FILE_TYPE_NORMAL))
        if folder == "/":  # The library's copy in memory. Files on the card are the user's.
            self._camera.file_delete(folder, name)
        return content


def _content(file: Any) -> bytes:
    """The library's buffer is freed with `file`, so that must be held during the copy."""
    return bytes(file.get_data_and_size())


def serve(parent: Connection) -> None:
    """Answer each (number, method, arguments, seconds) with (number, error code, value)."""
    session = Session()
    with contextlib.suppress(EOFError, OSError):
        while True:
            number, method, arguments, limit_s = parent.recv()
            # Should the parent be killed, nobody else would end a call that hangs.
            signal.alarm(int(limit_s) + 2)
            try:
                reply: tuple[int, Any] = 0, getattr(session, method)(*arguments)
            except gp.GPhoto2Error as error:
                reply = error.code, error.string
            signal.alarm(0)
            parent.send((number, *reply))
    signal.alarm(5)  # The session is dropped on return, which says goodbye to the body.


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
