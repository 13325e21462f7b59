"""The messages between a client and the daemon. docs/protocol.md is the reference."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from capture_station.config.validation import Table, validate
from capture_station.errors import InputError

VERSION = 1
MAX_REQUEST_BYTES = 1_000_000
EVENT_TOPIC, FRAME_TOPIC = b"event", b"frame"


class Request(Table):
    v: int
    id: str = Field(min_length=1, max_length=100)
    method: str = Field(max_length=100)
    params: dict[str, Any] = Field(default_factory=dict)
    client: str = Field("", max_length=100)
    deadline: float | None = None
    """On the daemon's clock. A request that arrives later is refused."""
    sent_to: str | None = None
    """On a retry, the daemon instance that may already have acted on the first copy."""


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message, allow_nan=False).encode()


def _json_object(parts: list[bytes]) -> dict[str, Any]:
    if len(parts) != 1 or len(parts[0]) > MAX_REQUEST_BYTES:
        raise InputError("A request is one message part of at most 1 MB.")
    with suppress(ValueError, RecursionError):
        message = json.loads(parts[0])
        # Python reads NaN, infinity and half a surrogate pair, which could never be written back.
        json.dumps(message, allow_nan=False, ensure_ascii=False).encode()
        if isinstance(message, dict):
            return message
    raise InputError("A request is a JSON object. See docs/protocol.md.")


def decode_request(parts: list[bytes]) -> Request:
    message = _json_object(parts)
    if message.get("v") != VERSION:
        raise InputError(f'This daemon speaks protocol {VERSION}. Send "v": {VERSION}.')
    return validate(Request, message, "request")


def id_of(parts: list[bytes]) -> str | None:
    """The id of a request that could not be decoded, if it has one."""
    with suppress(InputError):
        if isinstance(found := _json_object(parts).get("id"), str):
            return found[:100]
    return None


@dataclass(frozen=True)
class Picture:
    """Sensor pixels or a camera's file, with what is known about it."""

    content: np.ndarray | bytes
    facts: dict[str, Any]

    @property
    def pixels(self) -> np.ndarray:
        """A video frame as the sensor's uint8 or uint16 (y, x) or (y, x, RGB).

        A photo is decoded to float32 (y, x, channel) in 0..1: linear if RAW, or else sRGB.
        """
        if isinstance(self.content, np.ndarray):
            return self.content
        from capture_station.images.read import read_picture

        return read_picture(self.content).as_float()

    def to_wire(self) -> tuple[dict[str, Any], bytes | memoryview]:
        if isinstance(self.content, bytes):
            return self.facts, self.content
        pixels = np.ascontiguousarray(self.content)
        return {**self.facts, "dtype": pixels.dtype.name, "shape": pixels.shape}, pixels.data

    @classmethod
    def from_wire(cls, header: dict[str, Any], data: bytes) -> "Picture":
        facts = dict(header)
        if "dtype" not in facts:
            return cls(data, facts)
        return cls(np.frombuffer(data, facts.pop("dtype")).reshape(facts.pop("shape")), facts)
