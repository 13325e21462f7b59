"""Requests with ids and deadlines. A retry keeps its id, so the daemon acts on it only once."""

import json
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import zmq

from capture_station.client.address import Endpoint
from capture_station.client.protocol import VERSION, encode
from capture_station.errors import InputError, NoDaemon, error_with_code

TIMEOUT_S = 20.0
LONG_TIMEOUT_S = 600.0
"""For requests that move devices or choose shots."""
RETRY_S = 2.0


class Reply(NamedTuple):
    result: Any
    parts: list[bytes]


class Connection:
    """One socket to the daemon, used from one thread at a time.

    `find` gives the daemon's endpoint, and raises `NoDaemon` if it is known to be gone.
    """

    def __init__(self, find: Callable[[], Endpoint], client_id: str) -> None:
        self._find, self._client_id = find, client_id
        self._socket: zmq.Socket | None = None
        self._instance = ""
        self._clock_offset_s: float | None = None

    def request(
        self,
        method: str,
        params: dict[str, Any],
        timeout_s: float = TIMEOUT_S,
        parts: Sequence[bytes] = (),
        once: str | None = None,
    ) -> Reply:
        """Requests that agree in `once` count as copies of one."""
        if self._clock_offset_s is None and method != "status":
            self.request("status", {}, min(timeout_s, TIMEOUT_S))
        message = {"v": VERSION, "id": once or uuid.uuid4().hex, "client": self._client_id}
        request: dict[str, Any] = {**message, "method": method, "params": params}
        if self._clock_offset_s is not None:
            request["deadline"] = time.time() + self._clock_offset_s + timeout_s
        try:
            reply, data = self._exchange(request, parts, timeout_s)
        except NoDaemon:
            self.close()  # so that nothing still queued reaches a later daemon
            raise
        self._instance, self._clock_offset_s = reply["instance"], reply["time"] - time.time()
        if "error" in reply:
            raise error_with_code(**reply["error"])
        return Reply(reply["result"], data)

    def _exchange(
        self, request: dict[str, Any], pixels: Sequence[bytes], timeout_s: float
    ) -> tuple[dict[str, Any], list[bytes]]:
        try:
            data = encode(request)
        except (TypeError, ValueError) as error:
            raise InputError(f"Only plain JSON values can be sent: {error}.") from None
        socket = self._socket = self._socket or self._find().connect(zmq.DEALER)
        socket.send_multipart([data, *pixels])
        started = sent = time.monotonic()
        while True:
            while socket.poll(250):
                header, *parts = socket.recv_multipart()
                reply = json.loads(header)
                if reply["id"] in (request["id"], None) and "ping" not in reply:
                    return reply, parts
            endpoint, now = self._find(), time.monotonic()
            if now - started > timeout_s:
                remedy = "Check that it runs" + (" and lists your key" * bool(endpoint.server_key))
                raise NoDaemon(f"The daemon did not answer within {timeout_s:g} s. {remedy}.")
            if now - sent > RETRY_S and self._instance:
                socket.send_multipart([encode({**request, "sent_to": self._instance}), *pixels])
                sent = now

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._instance, self._clock_offset_s = None, "", None
