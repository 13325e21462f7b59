"""The ForthDD driver."""

import contextlib
import time

from pydantic import Field

from station_drivers.arduino import USB_VENDORS as ARDUINO_VENDORS
from station_drivers.errors import DeviceError, LinkLost, NotConnected, WrongState
from station_drivers.forthdd.protocol import Call, State, packet, parse_reply, small_number
from station_drivers.interfaces import Attached, Identity, Modulator
from station_drivers.serial_line import SerialLine, SerialOptions, attached_ports

_RELOAD = "Run `station repertoire`, and load the file that it writes with MetroCon."


class ForthDDOptions(SerialOptions):
    baud: int = Field(115200, gt=0)
    pass_s: float = Field(0.25, ge=0, le=10)
    """At least as long as an image and its inverse take."""


class ForthDDModulator(Modulator):
    Options = ForthDDOptions

    def __init__(self, options: ForthDDOptions) -> None:
        self._options = options
        self._line = SerialLine("modulator", options, options.baud)
        self._playing = False

    @classmethod
    def discover(cls) -> list[Attached]:
        # The board has an RS-232 socket, so any maker's adapter may lead to it.
        return attached_ports(lambda vendor: vendor not in ARDUINO_VENDORS)

    def open(self) -> Identity:
        self.close()
        self._line.open()
        try:
            self.order_count()
            date, serial = self._optional(Call.FIRMWARE_DATE), self._optional(Call.SERIAL_NUMBER)
        except BaseException as error:
            self._line.close()
            if isinstance(error, DeviceError):
                raise NotConnected(str(error)) from None
            raise
        firmware = date.decode("ascii", "replace").strip("\0\r\n ")
        return Identity(
            "ForthDD SXGA-3DM", serial.hex() or "unknown", details={"firmware": firmware}
        )

    def close(self) -> None:
        if self._line.is_open:
            with contextlib.closing(self._line), contextlib.suppress(DeviceError):
                self.stop()

    def problems(self) -> list[str]:
        if self._number(Call.STATE) == State.NO_REPERTOIRE or self.order_count() == 0:
            return [f"The modulator holds no repertoire. {_RELOAD}"]
        return []

    def order_count(self) -> int:
        return self._number(Call.ORDER_COUNT)

    def play(self, order: int) -> None:
        count = self.order_count()
        if order not in range(count):
            raise WrongState(
                f"The modulator holds {count} running orders, so none is number {order}. {_RELOAD}"
            )
        self.stop()
        self._select(order)
        if (selected := self._number(Call.SELECTED_ORDER)) != order:
            raise WrongState(
                f"The modulator selected running order {selected} instead of {order}. "
                "Close MetroCon, and switch the board off and on."
            )
        self._playing = True
        self._call(Call.ACTIVATE)
        self._await_activation()

    def stop(self) -> None:
        if self._playing:
            # The last strobe's image must be followed by its inverse, or charge builds up.
            time.sleep(self._options.pass_s)
        self._playing = False
        self._call(Call.DEACTIVATE)

    def _select(self, order: int) -> None:
        try:
            self._call(Call.SELECT_ORDER, order)
        except LinkLost:
            raise
        except DeviceError:
            # Later boards count orders in two bytes, of which the count shows the low one.
            count = self._call(Call.ORDER_COUNT)
            self._call(Call.SELECT_ORDER, *(order if byte else 0 for byte in count))

    def _await_activation(self) -> None:
        deadline = time.monotonic() + self._options.timeout_s
        # An order that hardware activates rightly waits until the first strobe.
        while (state := self._number(Call.STATE)) not in (State.ACTIVE, State.HELD_BY_HARDWARE):
            if state == State.NO_REPERTOIRE:
                raise WrongState(f"The modulator holds no repertoire. {_RELOAD}")
            if time.monotonic() > deadline:
                raise WrongState(
                    f"The modulator did not become active: its state is still {state:#04x}. "
                    "Switch the board off and on."
                )

    def _call(self, call: Call, *arguments: int) -> bytes:
        """The payload of the board's reply, which must say that the call succeeded."""
        request = packet(call, *arguments)
        data = self._line.ask(request, _is_whole)
        deadline = time.monotonic() + self._options.timeout_s
        while (reply := parse_reply(data)) is None and time.monotonic() < deadline:
            data = self._line.listen(_is_whole)
        if reply is None or not (reply.kind == "a" or (reply.kind == "r" and reply.whole)):
            raise self._puzzling(call, data)
        return reply.payload

    def _number(self, call: Call) -> int:
        payload = self._call(call)
        if (number := small_number(payload)) is None:
            raise self._puzzling(call, payload)
        return number

    def _optional(self, call: Call) -> bytes:
        try:
            return self._call(call)
        except DeviceError:
            return b""

    def _puzzling(self, call: Call, data: bytes) -> DeviceError:
        return DeviceError(
            f"{self._line.name} answered [{data[:32].hex(' ')}] to {call.name}, which is a refusal "
            "or no known reply. Check `port` and `baud` in station.toml, and close MetroCon."
        )


def _is_whole(data: bytes) -> bool:
    return (reply := parse_reply(data)) is not None and reply.whole
