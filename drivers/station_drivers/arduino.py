"""An Arduino with Micro-Manager's firmware, as a trigger sequencer.

Strobes arrive on pin 2. Bits 0 to 5 of a pattern appear on pins 8 to 13 while a strobe lasts.
"""

import contextlib
import time
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

from pydantic import Field

from station_drivers.errors import DeviceError, LinkLost, NotConnected, Unsupported
from station_drivers.interfaces import Attached, Identity, Sequencer
from station_drivers.serial_line import SerialLine, SerialOptions, attached_ports

USB_VENDORS = (0x2341, 0x2A03, 0x1A86)  # Arduino's two, and the serial chip of most copies.
_PATTERNS = range(64)


class _Command(IntEnum):
    SET_OUTPUTS = 1
    STORE_PATTERN = 5
    SET_LENGTH = 6
    SKIP_TRIGGERS = 7
    ARM = 8
    STOP = 9
    BLANKING_OFF = 21
    SET_EDGE = 22
    IDENTITY = 30
    VERSION = 31
    CAPACITY = 32
    UPLOAD = 33


class ArduinoOptions(SerialOptions):
    edge: Literal["rising", "falling"] = "rising"
    """The edge of the strobe with which an exposure starts."""
    reset_s: float = Field(2.0, ge=0, le=60)
    """Opening the port resets the board, which then needs this long."""


class ArduinoSequencer(Sequencer):
    Options = ArduinoOptions

    def __init__(self, options: ArduinoOptions) -> None:
        self._options = options
        self._line = SerialLine("sequencer", options, baud=57600)
        self._version = self._capacity = 0

    @classmethod
    def discover(cls) -> list[Attached]:
        return attached_ports(lambda vendor: vendor in USB_VENDORS)

    def open(self) -> Identity:
        self.close()
        self._line.open()
        try:
            time.sleep(self._options.reset_s)
            self._identify()
        except BaseException as error:
            self._line.close()
            if isinstance(error, LinkLost):
                raise NotConnected(str(error)) from None
            raise
        details = {"firmware": str(self._version), "capacity": str(self._capacity)}
        return Identity("Micro-Manager Arduino", "unknown", details=details)

    def close(self) -> None:
        if self._line.is_open:
            with contextlib.closing(self._line), contextlib.suppress(DeviceError):
                self.stop()

    def arm(self, patterns: Sequence[int]) -> None:
        if not 1 <= len(patterns) <= self._capacity:
            raise Unsupported(
                f"{self._line.name} holds 1 to {self._capacity} patterns, not {len(patterns)}. "
                f"Its firmware is version {self._version}; version 5 of Micro-Manager's "
                "AOTFcontroller.ino holds 255."
            )
        if wrong := [pattern for pattern in patterns if pattern not in _PATTERNS]:
            raise Unsupported(f"The sequencer has six outputs: use 0 to 63, not {wrong[0]}.")
        self.stop()
        self._load(patterns)
        self._send(_Command.BLANKING_OFF)
        self._send(_Command.SET_EDGE, self._options.edge == "rising")
        self._send(_Command.SKIP_TRIGGERS, 0, echoed=1)
        self._send(_Command.ARM)

    def stop(self) -> int:
        (count,) = self._send(_Command.STOP, returns=1)
        self._send(_Command.SET_OUTPUTS, 0)
        return count

    def _identify(self) -> None:
        name = self._text(_Command.IDENTITY)
        version = self._text(_Command.VERSION) if name == b"MM-Ard" else name
        if not version.isdigit():
            raise NotConnected(
                f"{self._line.name} answered {version.hex(' ')}, which is not Micro-Manager's "
                "firmware. Correct `port` in station.toml, or flash AOTFcontroller.ino."
            )
        self._version, self._capacity = int(version), 12
        if self._version >= 4:  # Version 3 reports 256 too, and is silent beyond 12.
            reported = int.from_bytes(self._send(_Command.CAPACITY, returns=2), "big")
            self._capacity = min(reported, 255)  # The length travels as one byte.

    def _load(self, patterns: Sequence[int]) -> None:
        if self._version >= 4:
            self._send(_Command.UPLOAD, 0, len(patterns), *patterns, echoed=2)
        else:
            for position, pattern in enumerate(patterns):
                self._send(_Command.STORE_PATTERN, position, pattern, echoed=2)
        self._send(_Command.SET_LENGTH, len(patterns), echoed=1)

    def _text(self, command: _Command) -> bytes:
        return self._line.ask(bytes([command]), lambda reply: reply.endswith(b"\n")).strip()

    def _send(self, command: _Command, *arguments: int, echoed: int = 0, returns: int = 0) -> bytes:
        """The board repeats the command and `echoed` arguments, and adds `returns` bytes."""
        request = bytes([command, *arguments])
        echo, length = request[: 1 + echoed], 1 + echoed + returns
        reply = self._line.ask(request, lambda reply: len(reply) >= length)
        if len(reply) != length or not reply.startswith(echo):
            raise DeviceError(
                f"{self._line.name} answered {reply.hex(' ')} to {request.hex(' ')}. "
                "Unplug it and plug it in again."
            )
        return reply[len(echo) :]
