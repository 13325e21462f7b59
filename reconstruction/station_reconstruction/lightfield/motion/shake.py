"""Vibration of the camera, which shifts whole frames and would otherwise pass for parallax.

Parallax shifts each region by its own disparity times the code's centre, and motion is smooth in
time. What is left of the shifts, and is the same in most regions, is shake. The part of it
that happens to follow the codes' centres looks like more disparity everywhere. It is found by the
Wiener filter's likelihood, since true disparity also blurs.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.flow.trajectories import Motion, follow
from station_reconstruction.lightfield.motion.noise import Noise
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.window import Window, shifted_window

_FEWEST_FRAMES = 12
_PASSES = 4
_LEVEL_PX = 4
_REGIONS = (6, 5)
_SLOPE = np.array([[-1, 9, -45, 0, 45, -9, 1]]) / 60
_LEAST_SHAKE_PX = 0.03
_AGREEMENT = 1.3
"""The least ratio of the shake to how far a usual region differs from it."""
_STEP, _MOST_STEPS = 0.15, 8
"""Between the disparities tried, in px per view, and how many there are to either side."""
_LEAST_PAN_PX = 3
_KNOWN = 0.4
"""A factor on the least shake that counts, once the window is known to shake."""


def follow_steadied(
    window: Window, noise: Noise, guess: np.ndarray | None = None
) -> tuple[Window, Motion]:
    """As `follow`. If the camera shook, that is in a window shifted to fit its reference."""
    steady, motion, shifts = window, follow(window, noise, guess), np.zeros((len(window.times), 2))
    for _ in range(_PASSES):
        if (left := _shake(steady, motion)) is None:
            break
        shifts += left - left[0]
        steady = shifted_window(window, shifts)
        motion = follow(steady, noise)
    if not steady.shaken:
        return steady, motion
    steady = shifted_window(window, shifts + _like_parallax(window, shifts, motion, noise))
    return steady, follow(steady, noise)


def _like_parallax(window: Window, shifts: np.ndarray, motion: Motion, noise: Noise) -> np.ndarray:
    """The part of the shake that `shifts` lack, since it follows the codes' centres."""
    step = _STEP * (window.centres - window.centres[0])
    deviation = shifts.std(0).max() / max(np.linalg.norm(step - step.mean(0)), 1e-3)
    reach = int(np.clip(np.ceil(3 * deviation), 1, _MOST_STEPS))
    tried = (shifted_window(window, shifts + n * step) for n in range(-reach, reach + 1))
    costs = np.array([LinearEstimate(each, motion, noise).still_costs().mean() for each in tried])
    best = int(np.clip(costs.argmin(), 1, len(costs) - 2))
    less, same, more = costs[best - 1 : best + 2]
    beyond = np.clip((less - more) / max(2 * (less + more - 2 * same), 1e-9), -1, 1)
    return (best - reach + beyond) * step


def _shake(window: Window, motion: Motion) -> np.ndarray | None:
    """(frame, [right, down]) in px, or None if there is none to be told from the parallax."""
    if len(window.times) < _FEWEST_FRAMES or motion.scan:
        return None
    shifts = _shifts_of_regions(motion.tracks)
    smooth = np.vander(window.times / abs(window.times).max(), len(window.times) // 4)
    # Judged with a parallax of any direction, so that a turned or mirrored rig is left alone.
    unexplained = _without(shifts, np.column_stack([smooth, window.centres]))
    shared = np.median(unexplained, 2, keepdims=True)
    apart = np.median(np.mean((unexplained - shared) ** 2, (0, 1)))
    least = max(_LEAST_SHAKE_PX, _AGREEMENT * apart**0.5) * (_KNOWN if window.shaken else 1)
    if np.mean(shared**2) < least**2:
        return None
    parallax = (window.centres - window.centres.mean(0)).reshape(-1, 1)
    left = np.median(_without(shifts.reshape(len(parallax), -1), parallax), 1).reshape(-1, 2)
    # Some of it has passed for motion of the whole scene. Far more than that is a pan.
    times, usual = window.times - window.times[0], np.median(motion.trajectories[::4, ::4], (0, 1))
    path = 2 * np.column_stack([times, times**2]) @ usual.reshape(2, 2)
    return left + path * (abs(path).max() < _LEAST_PAN_PX)


def _shifts_of_regions(tracks: np.ndarray) -> np.ndarray:
    """(frame, [right, down], region) in px from the frames' mean, for the more textured half."""

    def by_region(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, _REGIONS, interpolation=cv2.INTER_AREA).ravel()

    small = np.array([cv2.pyrDown(track) for track in tracks])
    mean = small.mean(0)
    slopes = [cv2.filter2D(mean, -1, taps / _LEVEL_PX) for taps in (_SLOPE, _SLOPE.T)]
    steep = np.array([[by_region(a * b) for a in slopes] for b in slopes]).T + 1e-12 * np.eye(2)
    pulls = np.array([[by_region(change * a) for a in slopes] for change in mean - small]).T
    firmness = np.linalg.eigvalsh(steep)[:, 0]
    textured = firmness >= np.median(firmness)
    return (np.linalg.pinv(steep[textured]) @ pulls[textured]).T


def _without(values: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """Of `values` (row, ...), what a least-squares fit by `causes` (row, cause) leaves."""
    return values - np.tensordot(causes @ np.linalg.pinv(causes), values, 1)
