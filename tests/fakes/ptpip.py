"""The camera's side of PTP over IP, on loopback."""

import contextlib
import socket
import struct
import threading

OK, FAILED, UNSUPPORTED, BUSY = 0x2001, 0x2002, 0x2005, 0x2019
_INIT_ACK, _EVENT_ACK, _RESPONSE, _START_DATA, _LAST_DATA = 2, 4, 7, 9, 12


class Refusal(Exception):
    """Answer with this response code."""


class Hangup(Exception):
    """Drop the link instead of answering."""


class Stall(Exception):
    """Never answer."""


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def string(text):
    return bytes([len(text) + 1]) + (text + "\0").encode("utf-16-le") if text else b"\0"


def array(items):
    return struct.pack(f"<I{len(items)}H", len(items), *items)


class Server:
    """Serves one host at a time. `answer(opcode, parameters, data)` gives (data, parameters)."""

    def __init__(self, answer):
        self._answer = answer
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._links = []
        port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{port}:{port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def hang_up(self):
        for link in list(self._links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.hang_up()
        self._thread.join()
        self._listener.close()

    def _serve(self):
        while True:
            try:
                commands = self._accept()
            except OSError:
                return
            with contextlib.suppress(Hangup, OSError):
                _receive(commands)
                name = "EOS\0".encode("utf-16-le")
                _send(commands, _INIT_ACK, words(1) + bytes(16) + name + words(0x10000))
                events = self._accept()
                _receive(events)
                _send(events, _EVENT_ACK, b"")
                while True:
                    with contextlib.suppress(Stall):
                        self._transact(commands)
            while self._links:
                self._links.pop().close()

    def _accept(self):
        link, _ = self._listener.accept()
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._links.append(link)
        return link

    def _transact(self, link):
        _, request = _receive(link)
        phase, opcode, transaction = struct.unpack_from("<IHI", request)
        parameters = [word for (word,) in struct.iter_unpack("<I", request[10:])]
        given, kind = b"", None
        while phase == 2 and kind != _LAST_DATA:
            kind, payload = _receive(link)
            given += b"" if kind == _START_DATA else payload[4:]
        try:
            code, (data, results) = OK, self._answer(opcode, parameters, given)
        except Refusal as refusal:
            code, data, results = refusal.args[0], None, ()
        if data is not None:
            _send(link, _START_DATA, struct.pack("<IQ", transaction, len(data)))
            _send(link, _LAST_DATA, words(transaction) + data)
        _send(link, _RESPONSE, struct.pack("<HI", code, transaction) + words(*results))


def _send(link, kind, payload):
    link.sendall(words(8 + len(payload), kind) + payload)


def _receive(link):
    if hasattr(
        socket, "TCP_QUICKACK"
    ):  # The host holds back data until its request is acknowledged.
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    header = link.recv(8, socket.MSG_WAITALL)
    if len(header) < 8:
        raise Hangup
    length, kind = struct.unpack("<II", header)
    return kind, link.recv(length - 8, socket.MSG_WAITALL) if length > 8 else b""
