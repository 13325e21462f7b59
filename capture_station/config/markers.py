"""Marker frames: all open or all closed, in a rhythm that shows where a running order begins."""

import zlib
from itertools import count

import numpy as np

MARKER = (1, 1, 0, 0, 1, 0, 1)
"""Of the calibration's running orders. No shift of it matches two open frames."""
CODE_MARKER_FRAMES, PATTERN_MARKER_FRAMES = 7, 12
"""Few for a light field, in which they interrupt the motion."""
_ATTEMPTS = 40
_LEAST_GAP, _MOST_CLOSED = 0.3, 0.1
"""Shares of the range of brightness in a cycle. They leave room for a lamp that flickers by 50%."""


def shows_marker(cycle: np.ndarray, marker: tuple[int, ...], slack: float = 0) -> bool:
    """Whether the brightness of about a cycle of frames ends with the marker's."""
    last, is_open = cycle[-len(marker) :], np.array(marker, bool)
    darkest, span = cycle.min(), np.ptp(cycle)
    opened, closed = last[is_open].min(), last[~is_open].max()
    return bool(
        opened - closed > (_LEAST_GAP - slack) * span
        and closed - darkest < (_MOST_CLOSED + slack) * span
    )


def marker_for(open_shares: np.ndarray, checksum: int, length: int) -> tuple[int, ...]:
    """A marker that pictures of these brightnesses, from 0 to 1, do not imitate in any polarity.

    Their `checksum` chooses among such markers, so that a board with other pictures shows another.
    It has `length` frames, unless no marker that short will do.
    """
    for attempt in count():
        inner = length - 2 + attempt // _ATTEMPTS
        word = zlib.crc32(f"{checksum} {attempt}".encode())
        marker = (1, *(word >> bit % 32 & 1 for bit in range(inner)), 1)
        cycle = np.concatenate([open_shares, marker])
        shifts = (np.roll(cycle, n) for n in range(1, len(cycle)))
        if 2 <= marker.count(0) < inner and not any(
            shows_marker(sign * shifted, marker, 0.1) for shifted in shifts for sign in (1, -1)
        ):
            break
    return marker


def after_marker(marker: tuple[int, ...], codes: np.ndarray) -> np.ndarray:
    """(code, row, column)"""
    frames = np.multiply.outer(marker, np.ones(codes.shape[1:], codes.dtype)).astype(codes.dtype)
    return np.concatenate([frames, codes])
