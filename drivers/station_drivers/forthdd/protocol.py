"""The board's control packets.

One reply is on record from a real board, over USB. Should yours differ from the layout that
`parse_reply` reads, that is the one function to replace.
"""

from dataclasses import dataclass
from enum import IntEnum

_REMARKS = b"pl"  # Progress and log packets, which may come before the reply.
_KINDS = b"arex" + _REMARKS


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
class BoardReply:
    kind: str
    """a: done. r: here is a value. e, x: failed."""
    payload: bytes
    whole: bool
    """It is as long as it says, so none of it is still to come."""


def checksum(data: bytes) -> int:
    """A sum with end-around carry: 255 stays 255, and 256 becomes 1."""
    total = sum(data)
    return (total - 1) % 255 + 1 if total else 0


def packet(call: Call, *arguments: int) -> bytes:
    body = bytes([ord("C"), Call(call), len(arguments), *arguments])
    return body + bytes([checksum(body)])


def parse_reply(data: bytes) -> BoardReply | None:
    """The reply: its kind, its payload's length less one, the payload, and perhaps a checksum.

    None if the data holds only remarks so far.
    """
    while data:
        end = data[1] + 3 if len(data) > 1 else 3
        body, rest = data[:end], data[end:]
        if data[0] not in _REMARKS:
            whole = len(body) == end and rest in (b"", bytes([checksum(body)]))
            return BoardReply(chr(data[0]), body[2:] if whole else b"", whole)
        # A remark's checksum may happen to be a packet's first letter. The next one follows it.
        summed = rest[:1] == bytes([checksum(body)]) and rest[1:2] in _KINDS
        data = rest[summed:]
    return None


def small_number(payload: bytes) -> int | None:
    """A value under 256, in one byte or in two of either order; None if it is no such thing."""
    if len(payload) == 1 or (len(payload) == 2 and 0 in payload):
        return sum(payload)
    return None
