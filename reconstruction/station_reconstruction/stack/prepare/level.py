"""Levelling jumps in brightness and colour between shots.

They come from rounded shutter times, iris error, lamp flicker and automatic white balance.
Real lenses also brighten or darken smoothly as they focus. That belongs to the photos, and stays.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.common import Transfer, to_linear, to_srgb
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.prepare.links import link_shots

_BLOCKS_ALONG = 24
_DARK, _BRIGHT, _CLIPPED = 0.004, 0.9, 0.98
_PROOF_OF_JUMPS = 0.02
"""In log light, as are all levels here. Blur alone, at occlusions, can change a shot by less."""
_LEAST_JUMP = 0.005
_CAST_STEP, _CAST_SPIKE = 0.08, 0.025
_MOST_DEGREES = 3
_DEGREE_COST = 6
"""As much as a jump of 10%, so that the curve does not bend for the sake of one shot."""


class Blocks(NamedTuple):
    """Of an aligned shot's light, each as (row, column, channel). `mean` is NaN where not valid."""

    mean: np.ndarray
    spread: np.ndarray
    peak: np.ndarray


def blocks_of(light: np.ndarray, valid: np.ndarray | None = None) -> Blocks:
    """From a small float32 (y, x, channel) copy, and a (y, x) mask that is 0 where not valid."""
    side = max(1, min(max(light.shape[:2]) // _BLOCKS_ALONG, *light.shape[:2]))
    rows, columns = light.shape[0] // side, light.shape[1] // side
    whole, window = np.s_[: rows * side, : columns * side], np.ones((side, side), np.uint8)
    corners = np.s_[: rows * side : side, : columns * side : side]
    mean, square = (
        np.atleast_3d(cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA))
        for part in (light[whole], np.square(light[whole]))
    )
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    if valid is not None:
        mean[cv2.erode(valid, window, anchor=(0, 0))[corners] == 0] = np.nan
    return Blocks(mean, spread, np.atleast_3d(cv2.dilate(light, window, anchor=(0, 0))[corners]))


def measure_levels(blocks: Sequence[Blocks], settings: Sequence[Setting]) -> np.ndarray:
    """(shot, channel): log brightness, relative to the middle shot's."""
    levels = np.zeros((len(settings), blocks[0].mean.shape[2]))
    for known, new in link_shots(settings):
        vignetting = settings[known].f_number != settings[new].f_number
        levels[new] = levels[known] + _log_ratio(blocks[new], blocks[known], vignetting)
    return levels


def level_gains(
    levels: np.ndarray,
    settings: Sequence[Setting],
    gains: Sequence[float],
    stops_per_step: float | None = None,
) -> np.ndarray:
    """(shot, channel): the factors on linear light that bring each shot to its neighbours' level.

    `gains` are the brightnesses that a bracket intended, which are kept. `stops_per_step` is the
    lens's drift, where a calibration knows it: all else is then a jump.
    """
    focus = np.array([setting.focus for setting in settings], float)
    brightness = levels.mean(axis=1) - np.log(gains)
    if stops_per_step is None:
        jumps = _proven_jumps(focus, brightness)
    else:
        jumps = brightness - np.log(2) * stops_per_step * focus
        jumps -= np.median(jumps)
    casts = levels - levels.mean(axis=1, keepdims=True)
    cast_jumps = casts - np.median(casts, axis=0) if _casts_jump(casts) else 0 * casts
    cast_jumps *= abs(cast_jumps).max(axis=1, keepdims=True) > _LEAST_JUMP
    return np.exp(-jumps[:, None] - cast_jumps)


def apply_gain(pixels: np.ndarray, gains: np.ndarray, transfer: Transfer) -> np.ndarray:
    """Scales each channel's light in uint8, uint16 or float32. What was clipped stays clipped."""
    if pixels.dtype.kind == "f":
        gains = np.asarray(gains, np.float32)
        scaled = to_srgb(to_linear(pixels) * gains) if transfer == "srgb" else pixels * gains
        return np.where(pixels == 1, pixels, scaled)
    white = np.iinfo(pixels.dtype).max
    tables = apply_gain((np.arange(white + 1) / white)[:, None], gains, transfer)
    tables = np.round(np.minimum(tables, 1) * white).astype(pixels.dtype)
    if pixels.dtype == np.uint8:
        return cv2.LUT(pixels, tables[:, None]).reshape(pixels.shape)
    return np.dstack([table.take(pixels[..., n]) for n, table in enumerate(tables.T.copy())])


def total_light_correction(light: Callable[[int], np.ndarray], levels: np.ndarray) -> np.ndarray:
    """(shot, 1): a small correction to the levels of aligned, linear shots with no vignetting.

    Blur keeps the total of light, away from the border and from what is clipped. That total is the
    finer measure, but anything that moves spoils it: so it counts only where it nearly agrees.
    """
    shots = range(len(levels))
    unsure = reduce(np.maximum, map(light, shots)).max(axis=2) > _CLIPPED
    unsure[[0, -1]] = unsure[:, [0, -1]] = True
    reach = 1 + max(unsure.shape) // _BLOCKS_ALONG
    clear = 1 - cv2.dilate(unsure.astype(np.float32), np.ones((2 * reach + 1,) * 2, np.uint8))
    if clear.mean() < 1 / 4:
        return np.zeros((len(levels), 1))
    weights = cv2.GaussianBlur(clear, (0, 0), 0.7 * reach)[..., None]
    totals = [max(np.mean(light(shot) * weights), 1e-6) for shot in shots]
    beyond = np.log(totals) - levels.mean(axis=1)
    beyond -= np.median(beyond)
    return np.where(abs(beyond) < _PROOF_OF_JUMPS, beyond, 0)[:, None]


def _log_ratio(one: Blocks, other: Blocks, vignetting: bool) -> np.ndarray:
    """(channel,): how much brighter `one` is, at the centre if the two differ in vignetting.

    Blur moves light between blocks, and clipping and noise distort it. So plain blocks count most.
    """
    valid = np.isfinite(one.mean + other.mean)
    mean, other_mean = (np.where(valid, blocks.mean, 0) for blocks in (one, other))
    dark = float(np.clip(0.1 * min(mean.max(), other_mean.max()), _DARK / 8, _DARK))
    usable = (np.minimum(mean, other_mean) > dark) & (np.maximum(one.peak, other.peak) < _BRIGHT)
    rows, columns, channels = mean.shape
    measured = usable.sum(axis=(0, 1)) >= 8
    if not measured.any():
        return np.full(
            channels, np.log(max(mean.mean(), dark / 4) / max(other_mean.mean(), dark / 4))
        )
    mean, other_mean = np.maximum(mean, dark), np.maximum(other_mean, dark)
    texture, other_texture = one.spread / mean, other.spread / other_mean
    both, weight = np.sqrt(mean * other_mean), valid.astype(np.float32) + np.float32(1e-6)
    around = cv2.blur(both * weight, (3, 3)) / cv2.blur(weight, (3, 3))
    inflow = np.log(around.reshape(both.shape) / both)
    y, x, channel = np.indices(both.shape)
    radius2 = ((2 * y + 1 - rows) ** 2 + (2 * x + 1 - columns) ** 2) / (rows**2 + columns**2)
    # A channel with too little to go by follows the others.
    own = [channel == n for n in np.flatnonzero(measured)]
    # Shrinking on the sRGB curve darkens a block by as much as it has sharp detail.
    terms = [*own, inflow, texture**2 - other_texture**2] + [radius2] * vignetting
    usable &= measured
    errors = 0.002 + 0.1 * np.maximum(texture, other_texture) + 0.1 * abs(inflow)
    ratios = np.log(mean / other_mean)
    fit = _robust_fit(np.stack(terms, axis=-1)[usable], ratios[usable], errors[usable])[: len(own)]
    answer = np.full(channels, fit.mean())
    answer[measured] = fit
    return answer


def _robust_fit(terms: np.ndarray, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Coefficients of `terms` (value, term), heedless of values far beyond their errors."""
    misses = values - np.median(values)
    ridge = 1e-9 * np.eye(terms.shape[1])
    for _ in range(8):
        scale = max(1, 2 * np.sort(abs(misses / errors))[len(values) // 2])
        weighted = terms.T / ((errors * scale) ** 2 + misses**2)
        coefficients = np.linalg.solve(weighted @ terms + ridge, weighted @ values)
        misses = values - terms @ coefficients
    return coefficients


def _casts_jump(casts: np.ndarray) -> bool:
    """Whether (shot, channel) casts step or zigzag. A slow wander belongs to the photos."""
    steps = np.diff(casts, axis=0)
    spikes = np.minimum(abs(steps[1:]), abs(steps[:-1]))[steps[1:] * steps[:-1] < 0]
    return bool(abs(steps).max(initial=0) > _CAST_STEP or spikes.max(initial=0) > _CAST_SPIKE)


def _proven_jumps(focus: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """What each level has beyond the drift, or zeros if the shots may be even as they are."""
    drift = _drift(focus, levels)
    jumps = levels - drift
    # The faster it drifts from shot to shot, the less is known of the curve between them.
    proof = _PROOF_OF_JUMPS + np.ptp(drift) / len(levels) / 2
    return jumps * (abs(jumps) > _LEAST_JUMP) * (abs(jumps).max() > proof)


def _drift(focus: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The smooth part of the levels: the plainest curve along focus that most of them lie on."""
    along = (focus - focus.mean()) / (np.ptp(focus) or 1)
    errors = np.full(len(levels), _LEAST_JUMP)
    curves, costs = [], []
    for degree in range(min(_MOST_DEGREES, max(len(set(focus)) - 2, 0)) + 1):
        terms = np.vander(along, degree + 1)
        curves.append(terms @ _robust_fit(terms, levels, errors))
        costs.append(np.log1p(((levels - curves[-1]) / errors) ** 2).sum() + _DEGREE_COST * degree)
    return curves[np.argmin(costs)]
