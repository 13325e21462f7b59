"""What the frames' brightness shows: unlit frames, shifted labels, and each cell's transmission.

Throughout, `codes` is (frame, cell) from 0 to 1: the code of each frame.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.film import CLIPPED

NEIGHBOURS = 30
"""A frame's light is compared with that of so many frames before and after it."""
_REGIONS, _POOLED = (18, 15), 3
"""Across and down. Cells are fitted to squares of so many regions a side."""
_STRANGE, _LEAST_CHANGE = 4, 0.03
"""How many times the usual change from frame to frame a foreign picture is off, and at least."""
_BRIGHT_RANK = 5
"""The light to expect is the neighbours' fifth highest, so that a flash does not set it."""
_TOLERANCE = 3.6
"""Times a code's `spread`, as a natural logarithm. With 12 cells open, a factor of 2.8."""
_SLIP_FRAMES = 16
_CLEAR_EVIDENCE = 10
"""A log likelihood ratio."""
_CELL_SPREAD, _LEAKAGE_SPREAD = 0.12, 0.04
"""To be expected of a real rig's cells, open and closed."""
_DRIFT_FRAMES, _HUM_FRAMES, _MOVING_FRAMES = 20, 100, 9
_AGAINST_UNEVEN = 2
"""A negative log prior, so that a tie leaves the codes as they are."""
_LIGHTS = (
    (0.001, 0, 0, 0),
    (0.1, 0, 0, 2),
    (0.02, 0.03, 0, 5),
    (0.1, 0.2, 0, 3),
    (0.02, 0, 0.02, 5),
    (0.1, 0, 0.1, 4),
)
"""The spreads of the light's drift, its hum and its random changes, and a negative log prior."""
_LEAST_NOISE = 0.0005
_LEAST_UNEVENNESS = 0.025
"""Below this, views differ in brightness because the scene does."""
_DIMMEST_CELL = 0.2


class CellFit(NamedTuple):
    transmission: np.ndarray
    """(cell,) with mean 1."""
    leakage: float | None
    """What a closed cell passes, over an open one. None if the brightness does not show it."""


def region_levels(frame: np.ndarray) -> np.ndarray:
    """Of a frame (y, x, channel): ([mean light, share that clips], region)."""
    rows = frame.reshape(len(frame), -1)
    both = rows, np.float32(rows[::5, ::5] >= CLIPPED)
    return np.array([cv2.resize(x, _REGIONS, interpolation=cv2.INTER_AREA).ravel() for x in both])


def spread(codes: np.ndarray) -> np.ndarray:
    """The share of the cells' unevenness that shows in each code's light: 1 / sqrt(open cells)."""
    return np.linalg.norm(codes, axis=-1) / codes.sum(-1)


def misfits(numbers: np.ndarray, means: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which of these frames are far darker or brighter than their codes and neighbours imply."""
    light = means.clip(1e-9) / codes.sum(1)
    starts, stops = np.searchsorted(numbers, [numbers - NEIGHBOURS, numbers + NEIGHBOURS + 1])
    near = (np.sort(light[start:stop]) for start, stop in zip(starts, stops, strict=True))
    expected = np.array([each[-min(_BRIGHT_RANK, (len(each) + 1) // 2)] for each in near])
    return abs(np.log(light / expected)) > _TOLERANCE * spread(codes)


def strangers(means: np.ndarray) -> np.ndarray:
    """Which frames of (frame, region) differ from both neighbours far more than those do."""
    patterns, found = _patterns(means), np.zeros(len(means), bool)
    if len(means) > 4:
        steps, across = (_apart(patterns[n:], patterns[:-n]) for n in (1, 2))
        limit = np.maximum(_STRANGE * np.maximum(across, np.median(steps)), _LEAST_CHANGE)
        found[1:-1] = np.minimum(steps[1:], steps[:-1]) > limit
    return found


def first_cut(numbers: np.ndarray, means: np.ndarray) -> int | None:
    """The frame of (frame, region) with which a steady scene gives way to an unrelated one."""
    patterns = _patterns(means)
    steps, spreads = _apart(patterns[1:], patterns[:-1]), _apart(patterns, 0)
    for at in np.flatnonzero(steps > 0.8 * np.hypot(spreads[1:], spreads[:-1])).tolist():
        around = np.delete(steps[max(at - 3, 0) : at + 4], min(at, 3))
        sudden = len(around) > 3 and steps[at] > max(_STRANGE * around.max(), _LEAST_CHANGE)
        if sudden and numbers[at + 1] - numbers[at] <= 2:
            return int(numbers[at + 1])
    return None


def _patterns(means: np.ndarray) -> np.ndarray:
    return means / means.mean(1, keepdims=True).clip(1e-6) - 1


def _apart(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    return np.sqrt(((first - second) ** 2).mean(1))


def response(means: np.ndarray, lights: np.ndarray) -> float:
    """The most that the frames' brightness can be following their codes' `lights`: 1 is in full."""
    steps, expected = (np.diff(each) / each.mean() for each in (means, lights))
    if len(steps) < 8 or expected.std() < 0.05:
        return np.inf
    slope = steps @ expected / (expected @ expected)
    return float(slope + 4 * (steps - slope * expected).std() / np.linalg.norm(expected))


def first_slip(means: np.ndarray, labels: np.ndarray, lights: np.ndarray) -> tuple[int, int] | None:
    """From which of these frames on the labels need a `better_shift`, and which one."""
    starts = [*range(0, len(means) - _SLIP_FRAMES, 4), max(len(means) - _SLIP_FRAMES, 0)]
    for start in starts:
        part = slice(start, start + _SLIP_FRAMES)
        if shift := better_shift(means[part], labels[part], lights, len(starts)):
            ratios = (means / lights[(labels + n) % len(lights)].clip(1e-3) for n in (0, shift))
            given, shifted = (abs(np.diff(np.log(x[: part.stop].clip(1e-9)))) for x in ratios)
            return int(np.argmin(np.append(0, np.cumsum(given - shifted)))), shift
    return None


def better_shift(means: np.ndarray, labels: np.ndarray, lights: np.ndarray, tries: int = 1) -> int:
    """What to add to every label for the means to fit clearly better, or 0.

    `lights` is each code's sum. Only steps from frame to frame count, so the scene may drift.
    The more `tries` are made on one film, the clearer it has to be.
    """
    if len(means) < 8:
        return 0
    misfit = [_misfit(means, np.roll(lights, -shift)[labels]) for shift in range(len(lights))]
    best = int(np.argmin(misfit))
    clear = misfit[0] > misfit[best] * max(
        3, np.exp(2 * (_CLEAR_EVIDENCE + np.log(tries)) / (len(means) - 1))
    )
    return (best + len(lights) // 2) % len(lights) - len(lights) // 2 if clear else 0


def fits_inverted(means: np.ndarray, labels: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the closed cells of `codes` (code, cell) fit the means better than any shift does."""
    shifted = (np.roll(codes.sum(1), shift)[labels] for shift in range(len(codes)))
    return _misfit(means, (1 - codes).sum(1)[labels]) < min(_misfit(means, x) for x in shifted)


def _misfit(means: np.ndarray, lights: np.ndarray) -> float:
    steps, expected = (np.diff(each) / max(each.mean(), 1e-9) for each in (means, lights))
    slope = np.clip(steps @ expected / (expected @ expected + 1e-12), 0.5, 1)  # cells leak
    return float(np.mean((steps - slope * expected) ** 2) + 0.005**2)


def fit_transmission(numbers: np.ndarray, levels: np.ndarray, codes: np.ndarray) -> CellFit | None:
    """From the `region_levels` of a few cycles, unless drift and flicker explain them as well.

    A Gaussian process: each frame's light is its cells' sum, plus drift, flicker and noise.
    """
    squares = levels.reshape(
        -1, 2, _REGIONS[1] // _POOLED, _POOLED, _REGIONS[0] // _POOLED, _POOLED
    )
    levels = squares.mean((3, 5)).reshape(len(levels), 2, -1)
    means, clipped = levels[:, 0], levels[:, 1].max(0)
    lit = means[:, (clipped < 0.02) & (means.mean(0) > means.mean() / 4)]
    if len(numbers) < max(codes.shape[1] / 2, 8) or lit.shape[1] < 3:
        return None
    mixing = codes / codes.sum(1).mean()
    light = mixing.sum(1)
    # Cells act on all regions alike. What the regions disagree about is parallax and motion.
    shares = lit / lit.mean(0)
    disagreement = shares - np.median(shares, 1, keepdims=True)
    slow = cv2.blur(disagreement, (1, _MOVING_FRAMES)).std(0)
    weights = lit.mean(0) / (slow**2 + np.median(slow) ** 2 + 1e-12)
    excess = shares @ weights / weights.sum() - light
    quick = np.median(abs(np.diff(disagreement, axis=0)))
    noise = np.hypot(quick / np.sqrt(lit.shape[1]) / 2, _LEAST_NOISE)
    apart, both = numbers[:, None] - numbers, np.outer(light, light)
    drift = both * np.exp(-0.5 * (apart / _DRIFT_FRAMES) ** 2)
    phases = 2 * np.pi * _strongest_frequency(numbers, excess) * apart
    hum = (np.cos(phases) + 0.1 * np.cos(2 * phases)) * np.exp(-0.5 * (apart / _HUM_FRAMES) ** 2)
    hum = both * (hum + 0.002 * np.eye(len(hum)))  # it multiplies the cells' unevenness too
    leaked = (1 - codes).sum(1) / codes.sum(1).mean()
    causes = np.column_stack([_CELL_SPREAD * mixing, _LEAKAGE_SPREAD * leaked])
    fits = []
    for uneven, (drifting, humming, random, prior) in product((False, True), _LIGHTS):
        covariance = both + drifting**2 * drift + humming**2 * hum
        covariance += np.diag(noise**2 + (random * light) ** 2)
        covariance += uneven * causes @ causes.T
        inverse = np.linalg.inv(covariance)
        cost = prior + uneven * _AGAINST_UNEVEN
        cost += (excess @ inverse @ excess + np.linalg.slogdet(covariance)[1]) / 2
        fits.append((cost, uneven, inverse))
    _, uneven, inverse = min(fits, key=lambda fit: fit[0])
    if not uneven:
        return None
    found = causes.T @ inverse @ excess
    scale = 1 + light @ inverse @ excess
    cells = (scale + _CELL_SPREAD * found[:-1]).clip(_DIMMEST_CELL)
    leakage_known = causes[:, -1] @ inverse @ causes[:, -1] > 0.9
    leakage = max(_LEAKAGE_SPREAD * found[-1] / cells.mean(), 0) if leakage_known else None
    if cells.std() < _LEAST_UNEVENNESS * cells.mean():
        return CellFit(np.ones_like(cells), leakage) if (leakage or 0) > 0.01 else None
    return CellFit(cells / cells.mean(), leakage)


def _strongest_frequency(numbers: np.ndarray, values: np.ndarray) -> float:
    """In cycles per frame: that of the sinusoid that explains most of the values."""
    frequencies = np.linspace(0.02, 0.5, 12 * len(numbers))
    phases = 2 * np.pi * np.outer(frequencies, numbers)
    waves = np.stack([np.cos(phases), np.sin(phases), np.ones_like(phases)], 2)
    explained = (values @ np.linalg.qr(waves)[0]) ** 2
    return float(frequencies[explained.sum(1).argmax()])


def with_leakage(codes: np.ndarray, leakage: float) -> np.ndarray:
    """Codes (code, row, column) on any scale, in which each cell passes that share when closed."""
    return (codes + leakage * (codes.max(0) - codes)).astype(np.float32)
