"""A part of a window's frames, sampled along the trajectories so that the scene stands still."""

import numpy as np

from station_reconstruction.lightfield.film import CLIPPED
from station_reconstruction.lightfield.motion.compiled import inlined, kernel
from station_reconstruction.lightfield.motion.flow.interpolators import (
    BEFORE,
    INTERPOLATORS,
    TAPS,
    phase,
)
from station_reconstruction.lightfield.motion.flow.trajectories import Motion
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    filled,
    if_positive,
    larger,
    load,
    prefetch,
    scratch,
    smaller,
    store,
    total,
)
from station_reconstruction.lightfield.motion.window import MARGIN, Window

_RUN, _HALFWAY_ROWS, _HALFWAY_PX = LANES // 2, 6, 2 * LANES
_ALIKE_PX = 0.04
"""A run of blocks whose shifts are this close to their mean is shifted as one."""
_F = np.float32
_OUTSIDE = _F(-1000)
_BURNT = _F(2)
"""Added to mark a sample that clipped, and so only gives the least that it can have been."""


def sample(
    window: Window,
    motion: Motion,
    frames: np.ndarray,
    corner: tuple[int, int],
    out: np.ndarray,
    spans: np.ndarray | None = None,
) -> None:
    """Fills `out` (y, channel, frame, x) with these frames of the window, the reference among them.

    Its corner is at the even px (top, left), and its width a multiple of `LANES`. Beyond the
    picture the outermost blocks repeat, and where a trajectory leaves it the reference stands in.
    `spans` (row of blocks, [start, stop]), in whole lanes, is all that other frames have to fill.
    """
    rows, columns = motion.blocks(corner, (out.shape[0], out.shape[3]))
    trajectories = motion.trajectories[np.ix_(rows, columns)]
    # Trajectories start in the reference. If the wanted frame is lost, they lead there first.
    times, wanted = window.times - window.times[0], -window.times[0]
    travels = 2 * np.column_stack([times - wanted, times**2 - wanted**2]).astype(np.float32)
    slots, whole = np.argsort(frames), np.tile([0, out.shape[3]], (len(rows), 1))
    spans = whole if spans is None else spans
    for slot in slots:
        n = frames[slot]
        places = 2 * rows + MARGIN, 2 * columns + MARGIN, spans if n else whole
        _sample(
            window.frames[n],
            motion.gains[n],
            trajectories,
            travels[n],
            *places,
            out,
            slot,
            slots[0],
        )
    _restore_clipped(out, spans)


@kernel
def _sample(
    frame: np.ndarray,
    gain: float,
    trajectories: np.ndarray,
    travel: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    spans: np.ndarray,
    out: np.ndarray,
    slot: int,
    reference: int,
) -> None:
    """`rows` and `columns` are where the blocks start in the frame, whose margin counts."""
    channels, height, width = frame.shape
    top, bottom, right_end = _F(MARGIN - 1), _F(height - MARGIN - 1), _F(width - MARGIN - 1)
    moved = scratch(2, LANES)
    for y, row in enumerate(rows):
        lines, start, stop = out[2 * y : 2 * y + 2, :, slot], spans[y, 0], spans[y, 1]
        own = columns[start // 2 : stop // 2]
        coming = row + BEFORE + 6 + int(travel[0] * trajectories[y, len(columns) // 2, 1])
        for c in range(channels):
            for line in range(2):
                for x in range(start, stop + LANES, LANES):  # memory is slower than the arithmetic
                    prefetch(frame[c, 0], (coming + line) * width + columns[0] + x)
                    prefetch(out[2 * y + line, c, slot], 4 * out[0].size + x)
                _copy_line(frame[c, row + line], own, out[2 * y + line, c, slot, start:])
        for first in range(start // 2, stop // 2, _RUN):
            for k in range(_RUN):
                path = trajectories[y, first + k]
                moved[0, k] = travel[0] * path[0] + travel[1] * path[2]
                moved[1, k] = travel[0] * path[1] + travel[1] * path[3]
            right, down = _F(0), _F(0)
            for k in range(_RUN):
                right, down = right + moved[0, k] / _F(_RUN), down + moved[1, k] / _F(_RUN)
            apart = _F(columns[first] + LANES - 2 - columns[first + _RUN - 1])  # at the border
            for k in range(_RUN):
                apart = max(apart, abs(moved[0, k] - right), abs(moved[1, k] - down))
            if apart == 0 and right == 0 and down == 0:
                continue
            down, right = _F(row) + down, _F(columns[first]) + right
            if apart < _ALIKE_PX and top < down < bottom and top < right < right_end - _F(LANES):
                _interpolate_run(frame, down, right, lines, 2 * first)
                continue
            for k in range(_RUN):
                if moved[0, k] == 0 and moved[1, k] == 0:
                    continue
                x = first + k
                down, right = _F(row) + moved[1, k], _F(columns[x]) + moved[0, k]
                if slot == reference or (top < down < bottom and top < right < right_end):
                    down, right = min(max(down, top), bottom), min(max(right, top), right_end)
                    _interpolate_block(frame, down, right, lines, 2 * x)
                else:
                    lines[:, :, 2 * x : 2 * x + 2] = _OUTSIDE
        for c in range(channels):
            for line in range(2):
                frames = out[2 * y + line, c]
                _even_out(frames[slot, start:stop], gain, frames[reference, start:])


@inlined
def _copy_line(line: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    x = 0
    while x < len(columns):
        if x + LANES // 2 <= len(columns) and columns[x + LANES // 2 - 1] - columns[x] == LANES - 2:
            store(out, 2 * x, load(line, columns[x]))
            x += LANES // 2
        else:
            out[2 * x], out[2 * x + 1] = line[columns[x]], line[columns[x] + 1]
            x += 1


@inlined
def _interpolate_block(
    frame: np.ndarray, row: float, column: float, lines: np.ndarray, at: int
) -> None:
    """Down first, then across. The four pixels share their weights and most of their taps."""
    top, left = int(row), int(column)
    down, across = INTERPOLATORS[phase(row - _F(top))], INTERPOLATORS[phase(column - _F(left))]
    for c in range(len(frame)):
        upper = lower = filled(0)
        for tap in range(TAPS + 1):
            line = load(frame[c, np.uint32(top - BEFORE + tap)], left - BEFORE)
            upper += down[tap + 1] * line
            lower += down[tap] * line
        for x in range(2):
            weights = load(across, 1 - x)
            lines[0, c, np.uint32(at + x)] = total(weights * upper)
            lines[1, c, np.uint32(at + x)] = total(weights * lower)


@inlined
def _interpolate_run(
    frame: np.ndarray, row: float, column: float, lines: np.ndarray, at: int
) -> None:
    """The same for a run of blocks that move alike, and so share all their weights."""
    top, left = int(row), int(column)
    down, across = INTERPOLATORS[phase(row - _F(top))], INTERPOLATORS[phase(column - _F(left))]
    halfway = scratch(_HALFWAY_ROWS, _HALFWAY_PX)
    for c in range(len(frame)):
        for part in (0, LANES):
            upper = lower = filled(0)
            for tap in range(TAPS + 1):
                line = load(frame[c, np.uint32(top - BEFORE + tap)], left - BEFORE + part)
                upper += down[tap + 1] * line
                lower += down[tap] * line
            store(halfway[2 * c], part, upper)
            store(halfway[2 * c + 1], part, lower)
    for c in range(len(frame)):
        for y in range(2):
            value = filled(0)
            for tap in range(TAPS):
                value += across[tap + 1] * load(halfway[2 * c + y], tap)
            store(lines[y, c], at, value)


@inlined
def _even_out(values: np.ndarray, gain: float, reference: np.ndarray) -> None:
    for x in range(0, len(values), LANES):
        value = load(values, x)
        known = smaller(value * gain, 1)
        known = if_positive(CLIPPED - value, known, _BURNT + gain)
        store(values, x, if_positive(value - _OUTSIDE, known, load(reference, x)))


@kernel
def _restore_clipped(samples: np.ndarray, spans: np.ndarray) -> None:
    """Codes that pass more light clip sooner. The other frames then tell what the sample was."""
    height, channels, count, _ = samples.shape
    for y in range(height):
        for c in range(channels):
            frames = samples[y, c]
            for x in range(spans[y // 2, 0], spans[y // 2, 1], LANES):
                light = unclipped = filled(0)
                for n in range(count):
                    value = load(frames[n], x)
                    light += if_positive(_BURNT - value, value, 0)
                    unclipped += if_positive(_BURNT - value, 1, 0)
                usual = if_positive(unclipped, light / (unclipped + 1e-9), 1)
                for n in range(count if total(unclipped) < count * LANES else 0):
                    value = load(frames[n], x)
                    mended = smaller(larger(value - _BURNT, usual), 1)
                    store(frames[n], x, if_positive(_BURNT - value, value, mended))
