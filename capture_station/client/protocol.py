"""The messages between a client and the daemon. docs/protocol.md is the reference."""

import json
from contextlib import suppress
from typing import Any

from pydantic import Field

from capture_station.config.validation import Table, plain, validate
from capture_station.errors import InputError

VERSION = 1
MAX_REQUEST_BYTES = 1_000_000
MAX_PART_BYTES = 16_000_000
"""A longer part is not even read."""
EVENT_TOPIC, FRAME_TOPIC = b"event", b"frame"


class RequestMessage(Table):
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
    return json.dumps(message, allow_nan=False, default=_plain).encode()


def _plain(value: object) -> Any:
    if (converted := plain(value)) is value:
        raise TypeError(f"{type(value).__name__} is no text, number, date, list or dict")
    return converted


def _json_object(parts: list[bytes]) -> dict[str, Any]:
    if not 1 <= len(parts) <= 2 or len(parts[0]) > MAX_REQUEST_BYTES:
        raise InputError("A request is one message part of at most 1 MB.")
    with suppress(ValueError, RecursionError):
        message = json.loads(parts[0])
        # Python reads NaN, infinity and half a surrogate pair, which could never be written back.
        json.dumps(message, allow_nan=False, ensure_ascii=False).encode()
        if isinstance(message, dict):
            return message
    raise InputError("A request is a JSON object. See docs/protocol.md.")


def decode_request(parts: list[bytes]) -> RequestMessage:
    message = _json_object(parts)
    if message.get("v") != VERSION:
        raise InputError(f'This daemon speaks protocol {VERSION}. Send "v": {VERSION}.')
    request = validate(RequestMessage, message, "request")
    if (len(parts) == 2) != (request.method == "show"):
        raise InputError("A request is one message part. Only `show` has pixels as a second.")
    return request


def id_of(parts: list[bytes]) -> str | None:
    """The id of a request that could not be decoded, if it has one."""
    with suppress(InputError):
        if isinstance(found := _json_object(parts).get("id"), str):
            return found[:100]
    return None
