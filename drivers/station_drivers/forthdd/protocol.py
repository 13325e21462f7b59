"""The board's control packets.

Only the first byte of a reply is known from a real board. Should yours differ from the layouts
that `parse_reply` accepts, that is the one function to replace.
"""

from dataclasses import dataclass
from enum import IntEnum

_REMARKS = b"pl"  # Progress and log packets, which may come before the reply.


class Call(IntEnum):
    """All that the driver can send. Rebooting, erasing, writing and burning are not here."""

    FIRMWARE_DATE = 0x02
    ORDER_COUNT = 0x20
    SELECTED_ORDER = 0x21
    SELECT_ORDER = 0x23
    STATE = 0x26
    ACTIVATE = 0x27
    DEACTIVATE = 0x28
    SERIAL_NUMBER = 0x3B


class State(IntEnum):
    """As on the sibling R11 board."""

    LOADING = 0x50
    STARTING = 0x51
    HELD_BY_SOFTWARE = 0x52
    HELD_BY_BOTH = 0x53
    HELD_BY_HARDWARE = 0x54
    ACTIVATING = 0x55
    ACTIVE = 0x56
    NO_REPERTOIRE = 0x57


@dataclass(frozen=True)
class Reply:
    kind: str
    """a: done. r: here is a value. e, x: failed."""
    payload: bytes
    checked: bool
    """It ends in a right checksum, so none of it is still to come."""


def checksum(data: bytes) -> int:
    """A sum with end-around carry: 255 stays 255, and 256 becomes 1."""
    total = sum(data)
    return (total - 1) % 255 + 1 if total else 0


def packet(call: Call, *arguments: int) -> bytes:
    body = bytes([ord("C"), Call(call), len(arguments), *arguments])
    return body + bytes([checksum(body)])


def parse_reply(data: bytes) -> Reply | None:
    """The reply: its kind, perhaps a length, the payload, perhaps a checksum.

    None if the data holds only remarks so far.
    """
    while data and data[0] in _REMARKS:
        data = data[data[1] + 3 :] if len(data) > 1 else b""
    if not data:
        return None
    checked = len(data) > 1 and data[-1] == checksum(data[:-1])
    payload = data[1:-1] if checked else data[1:]
    if len(payload) > 1 and payload[0] == len(payload) - 1:
        payload = payload[1:]
    return Reply(chr(data[0]), payload, checked)


def small_number(payload: bytes) -> int | None:
    """A value under 256, in one byte or in two of either order; None if it is no such thing."""
    if len(payload) == 1 or (len(payload) == 2 and 0 in payload):
        return sum(payload)
    return None
