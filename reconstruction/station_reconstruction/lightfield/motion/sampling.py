"""A band of a window's frames, sampled along the paths so that the scene stands still."""

import numpy as np

from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.covering import uncover
from station_reconstruction.lightfield.motion.noise import CLIPPED
from station_reconstruction.lightfield.motion.paths import Motion
from station_reconstruction.lightfield.motion.window import Window

_TAPS, _PHASES = 10, 128
_SPAN = 11
"""Covers the taps of two pixels side by side."""
_F = np.float32
_OUTSIDE = _F(-1000)
_BURNT = _F(2)
"""Added to mark a sample that clipped, and so only gives the least that it can have been."""


def sample(window: Window, motion: Motion, top: int, left: int, out: np.ndarray) -> None:
    """Fills `out` (y, channel, frame, x), frames in the order of their codes.

    Its corner is at the even px (top, left). Beyond the picture the outermost blocks repeat, and
    where a path leaves the picture the reference stands in.
    """
    height, channels, _, width = out.shape
    rows, columns = np.arange(top, top + height, 2) // 2, np.arange(left, left + width, 2) // 2
    rows, columns = rows.clip(0, len(motion.paths) - 1), columns.clip(0, motion.paths.shape[1] - 1)
    paths = motion.paths[np.ix_(rows, columns)]
    scratch = np.empty((2, channels, width), np.float32), np.empty((2, 3 * _SPAN), np.float32)
    # Paths start in the reference. If that stands in for a lost frame, they lead there first.
    times, wanted = window.times - window.times[0], -window.times[0]
    travels = 2 * np.column_stack([times - wanted, times**2 - wanted**2]).astype(np.float32)
    slots = np.argsort(window.code_order)
    for frame, gain, travel, slot in zip(window.frames, motion.gains, travels, slots, strict=True):
        places = 2 * rows, 2 * columns
        _sample_frame(frame, gain, paths, travel, *places, *scratch, out, slot, slots[0])
    _mend_clipped(out)
    times, sliding = times[window.code_order], motion.sliding[np.ix_(rows, columns)]
    uncover(out, slots[0], times, sliding, motion.noise)


def _interpolators() -> np.ndarray:
    """Weights (phase, tap) that shift the frequencies of ordinary pictures with least error."""
    frequencies = np.linspace(0, 0.44, 64)[:, None]

    def response(offsets: np.ndarray) -> np.ndarray:
        wave = np.exp(2j * np.pi * frequencies * offsets) / (frequencies + 0.03)
        return np.vstack([wave.real, wave.imag])

    taps, phases = np.arange(_TAPS) - (_TAPS // 2 - 1), np.arange(_PHASES + 1) / _PHASES
    weights = np.linalg.lstsq(response(taps), response(phases), rcond=None)[0].T
    return np.ascontiguousarray(weights / weights.sum(1, keepdims=True), np.float32)


_INTERPOLATORS = _interpolators()


@kernel
def _sample_frame(
    frame: np.ndarray,
    gain: float,
    paths: np.ndarray,
    travel: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    lines: np.ndarray,
    taps: np.ndarray,
    out: np.ndarray,
    slot: int,
    reference: int,
) -> None:
    height, width, channels = frame.shape
    for y, row in enumerate(rows):
        for x, column in enumerate(columns):
            right = travel[0] * paths[y, x, 0] + travel[1] * paths[y, x, 2]
            down = travel[0] * paths[y, x, 1] + travel[1] * paths[y, x, 3]
            block = lines[:, :, 2 * x :]
            if down == 0 and right == 0:
                _copy_block(frame, row, column, block)
            elif slot == reference or (
                -1 < row + down < height - 1 and -1 < column + right < width - 1
            ):
                _interpolate_block(frame, row + down, column + right, taps, block)
            else:
                block[:, :, :2] = _OUTSIDE
        for line in range(2):
            for channel in range(channels):
                frames = out[2 * y + line, channel]
                _even_out(lines[line, channel], gain, frames[reference], frames[slot])


@inlined
def _even_out(values: np.ndarray, gain: float, reference: np.ndarray, out: np.ndarray) -> None:
    for x, value in enumerate(values):
        known = _BURNT + gain if value >= _F(CLIPPED) else min(value * gain, _F(1))
        out[x] = reference[x] if value == _OUTSIDE else known


@kernel
def _mend_clipped(samples: np.ndarray) -> None:
    """Codes that pass more light clip sooner. The other frames then tell what the sample was."""
    height, channels, count, width = samples.shape
    for y in range(height):
        for c in range(channels):
            frames, burnt = samples[y, c], False
            for n in range(count):
                for x in range(width):
                    burnt |= frames[n, x] >= _BURNT
            for x in range(width if burnt else 0):
                total, unclipped = _F(0), 0
                for value in frames[:, x]:
                    total += value if value < _BURNT else _F(0)
                    unclipped += value < _BURNT
                usual = total / unclipped if unclipped else 1
                for n in range(count if unclipped < count else 0):
                    if frames[n, x] >= _BURNT:
                        frames[n, x] = min(max(frames[n, x] - _BURNT, usual), 1)


@inlined
def _copy_block(frame: np.ndarray, row: int, column: int, block: np.ndarray) -> None:
    height, width, channels = frame.shape
    y, below = np.uint32(row), np.uint32(min(row + 1, height - 1))
    x, beside = np.uint32(column), np.uint32(min(column + 1, width - 1))
    for c in range(3):
        if c < channels:
            block[0, c, 0], block[0, c, 1] = frame[y, x, c], frame[y, beside, c]
            block[1, c, 0], block[1, c, 1] = frame[below, x, c], frame[below, beside, c]


@inlined
def _interpolate_block(
    frame: np.ndarray, row: float, column: float, columns: np.ndarray, block: np.ndarray
) -> None:
    """Down first, then across. The four pixels share their weights and most of their taps."""
    height, width, channels = frame.shape
    top, left = int(np.floor(row)), int(np.floor(column))
    down = _INTERPOLATORS[int((row - top) * _PHASES + 0.5)]
    across = _INTERPOLATORS[int((column - left) * _PHASES + 0.5)]
    top, left = top - (_TAPS // 2 - 1), left - (_TAPS // 2 - 1)
    inside = 0 <= top < height - _TAPS and 0 <= left <= width - _SPAN
    for line in range(2):
        if inside:
            start, stride = np.uint64(((top + line) * width + left) * channels), width * channels
            for k in range(np.uint64(_SPAN * channels)):
                total = _F(0)
                for tap in range(_TAPS):
                    total += down[tap] * frame.flat[start + np.uint64(tap * stride) + k]
                columns[line, k] = total
        else:
            for k in range(_SPAN * channels):
                x, total = min(max(left + k // channels, 0), width - 1), _F(0)
                for tap in range(_TAPS):
                    y = min(max(top + line + tap, 0), height - 1)
                    total += down[tap] * frame[y, x, k % channels]
                columns[line, k] = total
    for c in range(channels):
        for pixel in range(4):
            total = _F(0)
            for tap in range(_TAPS):
                at = np.uint32(channels * (pixel % 2 + tap) + c)
                total += across[tap] * columns[pixel // 2, at]
            block[pixel // 2, c, pixel % 2] = total
