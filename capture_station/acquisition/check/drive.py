"""Measuring a lens's focus drive from live view: its travel, and the play in its gears."""

import numpy as np

from capture_station.acquisition.burst.samples import Sample, distance, moved
from capture_station.errors import BenchError
from station_drivers.interfaces import StillCamera

_STRIDES = 16
"""In the guessed travel."""
_MOST_STRIDES = 16 * _STRIDES
_STILL_STRIDES = 3
"""After so many with no change, the lens is against its stop."""
_MARKS = 12


def measure_drive(camera: StillCamera, guessed_travel: int) -> tuple[float, float] | None:
    """The counts from stop to stop, and those that a reversal loses.

    None if the scene blurs away before the far stop, which then cannot be seen.
    """
    stride = max(guessed_travel // _STRIDES, 1)
    _drive_to_stop(camera, -guessed_travel, 1, fast=True)
    changes = _drive_to_stop(camera, stride, _STILL_STRIDES)
    if _drive_to_stop(camera, guessed_travel, 1, fast=True):
        return None
    # The last stride that moved was cut short by the stop, and so changed the picture less.
    whole = len(changes) - 1
    travel = stride * (whole + (min(changes[-1] / changes[-2], 1) if whole else 1))
    # Matching pictures is surest where focus changes them most.
    liveliest = stride * (int(np.argmax(changes)) + 0.5)
    camera.drive_focus(round(min(liveliest, travel / 2) - travel))
    return travel, _backlash(camera, reach=max(round(travel / 8), _MARKS))


def _drive_to_stop(
    camera: StillCamera, stride: int, patience: int, fast: bool = False
) -> list[float]:
    """How much each stride changed the picture, up to the last that did."""
    drive = camera.overdrive_focus if fast else camera.drive_focus
    noisy, before, last_seen = _sample(camera), _sample(camera), 0
    changes: list[float] = []
    noise = distance(noisy, before)
    while len(changes) < last_seen + patience or (not fast and len(changes) < _STRIDES // 2):
        if len(changes) == _MOST_STRIDES:
            raise BenchError(
                "Live view keeps changing with focus at its stop. Keep the scene still."
            )
        drive(stride)
        after = _sample(camera)
        changes.append(max(distance(before, after) ** 2 - noise**2, 0) ** 0.5)
        if moved(noisy, before, after):
            last_seen = len(changes)
        noisy, before = after, _sample(camera)
        noise = distance(noisy, before)
    if not (last_seen or fast):
        raise BenchError("The lens did not move. Set its switch to AF, and aim at a lit scene.")
    return changes[:last_seen]


def _backlash(camera: StillCamera, reach: int) -> float:
    """Step forwards past marks, go back as far, and see at which mark the picture has stopped."""
    camera.drive_focus(reach)  # takes up the play
    step, marks = reach // _MARKS, [_sample(camera)]
    for _ in range(_MARKS):
        camera.drive_focus(step)
        marks.append(_sample(camera))
    camera.drive_focus(-step * _MARKS)
    returned = _sample(camera)
    misses = np.array([distance(mark, returned) for mark in marks]) ** 2
    near = int(np.clip(misses.argmin(), 1, _MARKS - 1)) + np.arange(-1, 2)
    curve, slope, _ = np.polyfit(near, misses[near], 2)
    best = -slope / (2 * curve) if curve > 0 else misses.argmin()
    return step * float(np.clip(best, 0, _MARKS))


def _sample(camera: StillCamera) -> Sample:
    return Sample.of(camera.preview())
