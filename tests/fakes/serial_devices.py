"""A ForthDD board and a Micro-Manager Arduino, each at the far end of a pseudo-terminal."""

import contextlib
import os
import select
import threading
import time


class Terminal:
    """`port` is a link that survives replugging, as those in /dev/serial/by-id do.

    Each entry of `garbled` turns one right answer into the pieces that are sent instead.
    """

    def __init__(self, port):
        self.port = port
        self.received = bytearray()
        self.garbled = []
        self.silent = False
        self._thread = None
        self.plug_in()

    def plug_in(self):
        import tty  # Not on Windows, where the other fakes must still load.

        self._far, self._near = os.openpty()
        tty.setraw(self._near)
        self.port.symlink_to(os.ttyname(self._near))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._unplugged.set()
            self._thread.join()
            self._thread = None
            self.port.unlink()
            os.close(self._far)
            os.close(self._near)

    close = unplug

    def send(self, data):
        os.write(self._far, data)

    def read(self, count):
        data = b""
        while len(data) < count:
            if self._unplugged.is_set():
                raise EOFError
            if select.select([self._far], [], [], 0.02)[0]:
                data += os.read(self._far, count - len(data))
        self.received += data
        return data

    def _serve(self):
        with contextlib.suppress(EOFError):
            while True:
                answer = self.answer()
                pieces = self.garbled.pop(0)(answer) if self.garbled else [answer]
                for number, piece in enumerate([] if self.silent else pieces):
                    time.sleep(0.03 if number else 0)
                    self.send(piece)


def _end_around_sum(data):
    total = 0
    for byte in data:
        total += byte
        total -= 255 * (total > 255)
    return total


def framed(kind, payload=b"\0"):
    """As the one reply on record: its length byte is the count less one, with no checksum."""
    return kind + bytes([len(payload) - 1]) + payload


def checksummed(kind, payload=b"\0"):
    return framed(kind, payload) + bytes([_end_around_sum(framed(kind, payload))])


class ForthDD(Terminal):
    """Plays a simulated modulator. No real reply with a number is known, so `number` can vary."""

    def __init__(self, port, modulator):
        modulator.open()
        self.modulator, self.orders = modulator, modulator.order_count()
        self.frame, self.number = framed, lambda value: value.to_bytes(2, "little")
        self.index_bytes = 1
        self.deactivated_at = None
        self.calls, self.forbidden = [], []
        self.selected, self.states, self.active_state = 0, [0x52], 0x56
        self.selects = True
        super().__init__(port)

    def answer(self):
        if (start := self.read(1)) != b"C":
            self.forbidden += [start] if start in b"WB" else []
            return b""
        function, count = self.read(2)
        arguments, (check,) = self.read(count), self.read(1)
        if check != _end_around_sum(bytes([ord("C"), function, count]) + arguments):
            return self.frame(b"e")
        self.calls.append(function)
        self.forbidden += [function] if function in (0x01, 0x05) else []
        return self.frame(*self._perform(function, arguments))

    def _perform(self, function, arguments):
        match function:
            case 0x02:
                return b"r", b"Tue Jan  5 10:20:15 2010\n"
            case 0x3B:
                return b"r", bytes([0, 0, 0x12, 0x34])
            case 0x20:
                return b"r", self.number(self.orders)
            case 0x21:
                return b"r", self.number(self.selected)
            case 0x26:
                state = self.states.pop(0) if len(self.states) > 1 else self.states[0]
                return b"r", self.number(state if self.orders else 0x57)
            case 0x23 if len(arguments) == self.index_bytes and arguments[0] < self.orders:
                self.selected = arguments[0] if self.selects else self.selected
            case 0x27:
                self.states = [0x55, self.active_state]
                self.modulator.play(self.selected)
            case 0x28:
                self.states, self.deactivated_at = [0x52], time.monotonic()
                self.modulator.stop()
            case _:
                return b"e", b"\1"
        return b"a", b"\0"


class Arduino(Terminal):
    def __init__(self, port, version=5):
        self.version, self.name = version, b"MM-Ard"
        self.patterns = [0] * (256 if version >= 4 else 12)
        # As another program might have left them.
        self.length, self.skip, self.blanking, self.rising = 0, 3, True, False
        self.armed, self.strobes, self.outputs = False, 0, 0
        super().__init__(port)

    def strobe(self):
        """One pulse on pin 2. Returns the outputs during it."""
        if not self.armed:
            return self.outputs
        self.strobes += 1
        played = self.strobes - 1 - self.skip
        return self.patterns[played % self.length] if played >= 0 and self.rising else 0

    def answer(self):
        (command,) = echo = self.read(1)
        match command:
            case 30:
                return self.name + b"\r\n"
            case 31:
                return b"%d\r\n" % self.version
            case 32 if self.version >= 3:
                return echo + (256).to_bytes(2, "big")  # Even version 3, which holds 12.
            case 33 if self.version >= 4:
                size = self.read(2)
                self.patterns[: size[1]] = self.read(size[1])
                return echo + size
            case 5:
                position, pattern = arguments = self.read(2)
                if position >= len(self.patterns):
                    return b"" if self.version == 3 else b"n:"
                self.patterns[position] = pattern & 0x3F
                return echo + arguments
            case 6:
                (self.length,) = self.read(1)
                return echo + bytes([self.length])
            case 7:
                (self.skip,) = self.read(1)
                return echo + bytes([self.skip])
            case 8 if self.length:
                self.armed, self.strobes = True, 0
            case 9:
                self.armed = False
                return echo + bytes([self.strobes % 256])
            case 1:
                (self.outputs,) = self.read(1)
            case 21:
                self.blanking = False
            case 22:
                self.rising = self.read(1) == b"\1"
            case _:
                return b""
        return echo
