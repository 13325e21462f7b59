"""Numbered events and live pictures. Publishing never waits for a subscriber."""

import threading
import time
import uuid
from collections import deque
from typing import Any

import zmq

from capture_station.client.picture import Picture
from capture_station.client.protocol import EVENT_TOPIC, FRAME_TOPIC, encode

KEPT_EVENTS = 10_000
MAX_LIVE_RATE_HZ = 60


class Publisher:
    """Any thread may publish. `instance` names this life of the daemon."""

    def __init__(self) -> None:
        self.instance = uuid.uuid4().hex
        self.last = 0
        self._sockets: list[zmq.Socket] = []
        self._kept: deque[dict[str, Any]] = deque(maxlen=KEPT_EVENTS)
        self._lock = threading.Lock()
        self._shown_at: dict[str, float] = {}

    def use(self, sockets: list[zmq.Socket]) -> None:
        with self._lock:
            self._sockets = sockets

    def report(self, event: str, **details: Any) -> None:
        with self._lock:
            self.last += 1
            stamp = {"number": self.last, "instance": self.instance, "time": time.time()}
            self._kept.append({**details, **stamp, "event": event})
            self._send([EVENT_TOPIC, encode(self._kept[-1])])

    def after(self, number: int) -> list[dict[str, Any]]:
        with self._lock:
            return [event for event in self._kept if event["number"] > number]

    def show(self, picture: Picture) -> None:
        with self._lock:
            camera = picture.facts["camera"]
            if time.monotonic() - self._shown_at.get(camera, 0) >= 1 / MAX_LIVE_RATE_HZ:
                self._shown_at[camera] = time.monotonic()
                header, data = picture.to_wire()
                self._send([FRAME_TOPIC, encode(header), data])

    def _send(self, parts: list[Any]) -> None:
        for socket in self._sockets:
            socket.send_multipart(parts, copy=False)
