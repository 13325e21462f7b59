"""Marker frames: all open or all closed, in a rhythm that shows where a running order begins."""

import numpy as np

MARKER = (1, 1, 0, 0, 1, 0, 1)
"""No shift of it matches two open frames."""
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


def marker_for(open_shares: np.ndarray) -> tuple[int, ...]:
    """The shortest marker that pictures of these brightnesses, from 0 to 1, do not imitate."""
    marker: tuple[int, ...] = MARKER
    while True:
        cycle = np.concatenate([open_shares, marker])
        shifts = (np.roll(cycle, n) for n in range(1, len(cycle)))
        if not any(shows_marker(sign * s, marker, 0.1) for s in shifts for sign in (1, -1)):
            return marker
        marker = (1, 1, 0, *marker[2:])


def after_marker(marker: tuple[int, ...], codes: np.ndarray) -> np.ndarray:
    """(code, row, column)"""
    frames = np.multiply.outer(marker, np.ones(codes.shape[1:], codes.dtype)).astype(codes.dtype)
    return np.concatenate([frames, codes])
