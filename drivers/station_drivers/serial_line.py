"""A serial port on which every wait ends, and whose failures name the port."""

import contextlib
import errno
import logging
import sys
import time
from collections.abc import Callable, Iterator

import serial
from pydantic import Field
from serial.tools import list_ports

from station_drivers.errors import LinkLost, NotConnected
from station_drivers.interfaces import Attached, DriverOptions

if sys.platform == "win32":
    TerminalError = OSError
else:
    from termios import error as TerminalError

log = logging.getLogger(__name__)

_POLL_S = 0.02
_QUIET_S = 0.3
_CHECK_PORT = (
    "Check its power and cable, and `port` in station.toml (`station devices` lists ports)."
)
_REMEDIES = {
    errno.EACCES: "Join the group that owns the port (usually dialout), and log in again.",
    errno.EAGAIN: "Close the program that is using it.",
    errno.EBUSY: "Close the program that is using it.",
}


class SerialOptions(DriverOptions):
    port: str
    """Such as /dev/ttyUSB0 or COM3."""
    timeout_s: float = Field(2.0, gt=0, le=600)
    """The longest wait for an answer."""


def attached_ports(usb_vendors: Callable[[int], bool]) -> list[Attached]:
    """The USB serial ports of some vendors. None is opened, since that resets some boards."""
    return [
        Attached(f"perhaps {port.description} on {port.device}", {"port": port.device})
        for port in sorted(list_ports.comports(), key=lambda port: port.device)
        if port.vid is not None and usb_vendors(port.vid)
    ]


class SerialLine:
    """8N1 without flow control."""

    def __init__(self, device: str, options: SerialOptions, baud: int) -> None:
        self.name = f"The {device} on {options.port} at {baud} baud"
        self._timeout_s = options.timeout_s
        self._port = serial.Serial(
            baudrate=baud, timeout=_POLL_S, write_timeout=options.timeout_s, exclusive=True
        )
        self._port.port = options.port

    @property
    def is_open(self) -> bool:
        return bool(self._port.is_open)

    def open(self) -> None:
        try:
            self._port.open()
        except (OSError, ValueError, TerminalError) as error:
            remedy = _REMEDIES.get(getattr(error, "errno", None) or 0, _CHECK_PORT)
            cause = getattr(error, "strerror", None) or error
            raise NotConnected(f"{self.name} cannot be opened ({cause}). {remedy}") from None

    def close(self) -> None:
        self._port.close()

    def ask(self, request: bytes, is_whole: Callable[[bytes], bool]) -> bytes:
        """Send a request, and read until the reply is whole or the line has long been quiet."""
        with self._in_use():
            self._port.reset_input_buffer()  # A stale reply must not answer this request.
            self._port.write(request)
        log.debug("%s was sent %s", self.name, request.hex(" "))
        return self.listen(is_whole)

    def listen(self, is_whole: Callable[[bytes], bool]) -> bytes:
        reply, heard = b"", time.monotonic()
        deadline = heard + self._timeout_s
        while time.monotonic() < deadline:
            with self._in_use():
                more = self._port.read(256)
            if more:
                reply, heard = reply + more, time.monotonic()
            elif reply and (is_whole(reply) or time.monotonic() - heard > _QUIET_S):
                break
        if not reply:
            raise LinkLost(f"{self.name} did not answer in {self._timeout_s:g} s. {_CHECK_PORT}")
        log.debug("%s answered %s", self.name, reply.hex(" "))
        return reply

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        if not self.is_open:
            raise NotConnected(f"{self.name} is closed. Open it first.")
        try:
            yield
        except (OSError, TerminalError) as error:
            raise LinkLost(f"{self.name} has gone ({error}). {_CHECK_PORT}") from None
