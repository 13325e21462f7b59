"""Keeping a chosen thing in focus while it moves."""

from collections.abc import Iterable

import cv2
import numpy as np

_REACH_PX = 9
_SAME_THING = 0.3
"""Points whose disparity is within this many px per view of the chosen one move with it."""
_DRIFT_PER_FRAME, _LONGEST_DRIFT = 0.02, 20
"""By how much a hidden thing's disparity may change, and for how many frames that adds up."""
_RECENT_FRAMES = 9
_ROUND_TRIP_PX = 0.7
_STEADY_FRAMES = 5
_FLOW = {"winSize": (13, 13), "maxLevel": 3}


def follow(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], x: float, y: float
) -> tuple[np.ndarray, np.ndarray]:
    """The disparity (frame,) and place (frame, xy) of what lies at (x, y) in the first frame.

    Each frame is a uint8 (y, x) picture with its disparity. The place moves by the median
    Lucas-Kanade flow of the points around it that share its depth. While the thing is hidden it
    keeps its speed, and the focus is held.
    """
    place, hidden_for = np.array([x, y], np.float32), 0
    last, points = None, np.empty((0, 2), np.float32)
    focuses: list[float] = []
    speeds: list[np.ndarray] = []
    places = []
    for picture, disparity in frames:
        if last is not None and (speed := _flow(last, picture, points)) is not None:
            speeds.append(speed)
            place = place + speed
        elif speeds:
            place = place + np.median(speeds[-_RECENT_FRAMES:], axis=0)
        focus = focuses[-1] if focuses else np.median(_around(place, disparity, 2)[1])
        points, values = _around(place, disparity, _REACH_PX)
        slack = _SAME_THING + _DRIFT_PER_FRAME * min(hidden_for, _LONGEST_DRIFT)
        if (alike := abs(values - focus) < slack).sum() > len(values) / 8:
            focus, hidden_for = np.median(values[alike]), 0
        else:
            alike[:], hidden_for = False, hidden_for + 1
        # The outline of something nearer would drag the flow along with it.
        nearer = _around(place, disparity, 2 * _REACH_PX)[1] < focus - slack
        is_crossed = len(speeds) >= _RECENT_FRAMES and nearer.sum() > len(nearer) / 5
        last, points = picture, points[alike & ~np.bool_(is_crossed)]
        focuses.append(float(focus))
        places.append(place)
    padded = np.pad(focuses, _STEADY_FRAMES // 2, "edge")
    return np.convolve(padded, np.ones(_STEADY_FRAMES), "valid") / _STEADY_FRAMES, np.array(places)


def _around(place: np.ndarray, disparity: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Every other pixel of the picture near the place, as (point, xy), and its disparity."""
    steps = np.arange(-reach, reach + 1, 2)
    points = np.rint(place).astype(int) + np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    points = points[((points >= 0) & (points < disparity.shape[::-1])).all(axis=1)]
    return points.astype(np.float32), disparity[points[:, 1], points[:, 0]]


def _flow(before: np.ndarray, after: np.ndarray, points: np.ndarray) -> np.ndarray | None:
    """The median motion of those points that can be followed there and back."""
    if not len(points):
        return None
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, **_FLOW)
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, there, None, **_FLOW)
    sure = found[:, 0].astype(bool) & (np.linalg.norm(back - points, axis=1) < _ROUND_TRIP_PX)
    return np.median((there - points)[sure], axis=0) if sure.any() else None
