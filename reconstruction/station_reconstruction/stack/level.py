"""Levelling jumps in brightness between shots: rounded shutter times, iris error, lamp flicker.

Real lenses also brighten or darken smoothly as they focus. That belongs to the photos, and stays.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from station_reconstruction.common import Transfer, to_linear, to_srgb
from station_reconstruction.stack.burst import Photos, Setting
from station_reconstruction.stack.neighbours import link_shots, read_light, shrink_to

_WORKING_SIDE = 400
_BLOCKS_ALONG = 24
_DARK, _BRIGHT = 0.004, 0.9
_LEAST_JUMP = 0.005
"""In log light, as are all levels here. A smaller jump cannot be told from a change of blur."""


def level_gains(
    photos: Photos,
    settings: Sequence[Setting],
    transfer: Transfer,
    gains: Sequence[float],
    warps: Sequence[np.ndarray | None] | None = None,
) -> tuple[float, ...]:
    """For each shot, the factor on linear light that brings it to its neighbours' level.

    `gains` are the brightnesses that a bracket intended, which are kept. `warps` are those of
    `estimate_warps`, if the photos are not yet aligned.
    """
    levels = measure_levels(photos, settings, transfer, warps) - np.log(gains)
    jumps = levels - _drift(np.array([setting.focus for setting in settings], float), levels)
    return tuple(np.exp(-np.where(abs(jumps) > _LEAST_JUMP, jumps, 0)).tolist())


def apply_gain(pixels: np.ndarray, gain: float, transfer: Transfer) -> np.ndarray:
    """Scales the light of uint8, uint16 or float32 pixels. What was clipped stays clipped."""
    if pixels.dtype.kind == "u":
        white = np.iinfo(pixels.dtype).max
        table = apply_gain(np.arange(white + 1) / white, gain, transfer)
        return np.round(np.minimum(table, 1) * white).astype(pixels.dtype)[pixels]
    scaled = to_srgb(to_linear(pixels) * gain) if transfer == "srgb" else pixels * gain
    return np.where(pixels == 1, pixels, scaled)


def measure_levels(
    photos: Photos,
    settings: Sequence[Setting],
    transfer: Transfer,
    warps: Sequence[np.ndarray | None] | None = None,
) -> np.ndarray:
    """Each shot's log brightness, relative to the middle one's."""
    shrink = shrink_to(photos, _WORKING_SIDE)

    @lru_cache(maxsize=32)
    def light(shot: int) -> np.ndarray:
        pixels = read_light(photos, shot, shrink, transfer)
        return _aligned(pixels, warps[shot] if warps else None, shrink)

    levels = np.zeros(len(settings))
    for known, new in link_shots(settings):
        vignetting = settings[known].f_number != settings[new].f_number
        levels[new] = levels[known] + _log_ratio(light(new), light(known), vignetting)
    return levels


def _aligned(light: np.ndarray, warp: np.ndarray | None, shrink: int) -> np.ndarray:
    if warp is None:
        return light
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    small_warp, size = warp / [1, 1, shrink], light.shape[1::-1]
    warped = cv2.warpAffine(light, small_warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped.reshape(light.shape)


def _log_ratio(one: np.ndarray, other: np.ndarray, vignetting: bool) -> float:
    """How much brighter `one` is, at the centre if the two differ in vignetting.

    Blur moves light between blocks, and clipping and noise distort it. So plain blocks count most.
    """
    side = max(1, max(one.shape[:2]) // _BLOCKS_ALONG)
    (mean, spread, peak), (other_mean, other_spread, other_peak) = (
        _blocks(light, side) for light in (one, other)
    )
    usable = (np.minimum(mean, other_mean) > _DARK) & (np.maximum(peak, other_peak) < _BRIGHT)
    if usable.sum() < 12:
        return float(np.log(max(one.mean(), 1e-6) / max(other.mean(), 1e-6)))
    mean, other_mean = mean[usable], other_mean[usable]
    texture = np.maximum(spread[usable] / mean, other_spread[usable] / other_mean)
    y, x, _ = np.nonzero(usable)
    rows, columns, _ = usable.shape
    radius2 = ((2 * y + 1 - rows) ** 2 + (2 * x + 1 - columns) ** 2) / (rows**2 + columns**2)
    terms = np.vander(radius2, 3 if vignetting else 1, increasing=True)
    return float(_robust_fit(terms, np.log(mean / other_mean), 0.002 + 0.1 * texture)[0])


def _blocks(light: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, standard deviation and peak of each block, as (row, column, channel)."""
    rows, columns = light.shape[0] // side, light.shape[1] // side
    blocks = light[: rows * side, : columns * side].reshape(
        rows, side, columns, side, light.shape[2]
    )
    blocks = blocks.transpose(0, 2, 4, 1, 3).reshape(rows, columns, light.shape[2], side * side)
    return blocks.mean(axis=-1), blocks.std(axis=-1), blocks.max(axis=-1)


def _robust_fit(terms: np.ndarray, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Coefficients of `terms` (value, term), heedless of values far beyond their errors."""
    misses = values - np.median(values)
    for _ in range(10):
        scale = max(1, 2 * np.median(abs(misses / errors)))
        weights = 1 / np.hypot(errors * scale, misses)
        coefficients = np.linalg.lstsq(terms * weights[:, None], values * weights, rcond=None)[0]
        misses = values - terms @ coefficients
    return coefficients


def _drift(focus: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The smooth part of the levels: a curve along focus that most of them lie on."""
    steps = len(set(focus))
    degree = min(3, (steps - 2) // 2) if steps > 2 else 0
    terms = np.vander((focus - focus.mean()) / (np.ptp(focus) or 1), degree + 1)
    return terms @ _robust_fit(terms, levels, np.full(len(levels), _LEAST_JUMP))
