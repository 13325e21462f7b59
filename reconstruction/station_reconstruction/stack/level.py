"""Levelling jumps in brightness between shots: rounded shutter times, iris error, lamp flicker.

Real lenses also brighten or darken smoothly as they focus. That belongs to the photos, and stays.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce

import cv2
import numpy as np

from station_reconstruction.common import Transfer, to_linear, to_srgb
from station_reconstruction.stack.burst import Photos, Setting
from station_reconstruction.stack.neighbours import link_shots, read_light, shrink_to

_WORKING_SIDE = 400
_BLOCKS_ALONG = 24
_DARK, _BRIGHT, _CLIPPED = 0.004, 0.9, 0.98
_PROOF_OF_JUMPS = 0.015
"""In log light, as are all levels here. Blur alone, at occlusions, can change a shot by less."""
_LEAST_JUMP = 0.005
_MOST_DEGREES = 3
_DEGREE_COST = 6
"""As much as a jump of 10%, so that the curve does not bend for the sake of one shot."""


def level_gains(
    photos: Photos,
    settings: Sequence[Setting],
    transfer: Transfer,
    gains: Sequence[float],
    warps: Sequence[np.ndarray | None] | None = None,
    stops_per_step: float | None = None,
) -> tuple[float, ...]:
    """For each shot, the factor on linear light that brings it to its neighbours' level.

    `gains` are the brightnesses that a bracket intended, which are kept. `warps` are those of
    `estimate_warps`, if the photos are not yet aligned. `stops_per_step` is the lens's drift, where
    a calibration knows it: all else is then a jump.
    """
    levels = measure_levels(photos, settings, transfer, warps) - np.log(gains)
    focus = np.array([setting.focus for setting in settings], float)
    if stops_per_step is None:
        jumps = _proven_jumps(focus, levels)
    else:
        if transfer == "linear":
            levels += _total_light_correction(photos, levels + np.log(gains), warps)
        jumps = levels - np.log(2) * stops_per_step * focus
        jumps -= np.median(jumps)
    return tuple(np.exp(-jumps).tolist())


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


def _total_light_correction(
    photos: Photos, levels: np.ndarray, warps: Sequence[np.ndarray | None] | None
) -> np.ndarray:
    """A small correction to the levels of shots that are free of vignetting.

    Blur keeps the total of light, away from the border and from what is clipped. That total is the
    finer measure, but anything that moves spoils it: so it counts only where it nearly agrees.
    """
    shrink = shrink_to(photos, _WORKING_SIDE)

    def lights() -> Iterator[np.ndarray]:
        for shot in range(len(levels)):
            pixels = read_light(photos, shot, shrink, "linear")
            yield _aligned(pixels, warps[shot] if warps else None, shrink)

    unsure = reduce(np.maximum, lights()).max(axis=2) > _CLIPPED
    unsure[[0, -1]] = unsure[:, [0, -1]] = True
    reach = 1 + max(unsure.shape) // _BLOCKS_ALONG
    clear = 1 - cv2.dilate(unsure.astype(np.float32), np.ones((2 * reach + 1,) * 2, np.uint8))
    if clear.mean() < 1 / 4:
        return np.zeros_like(levels)
    weights = cv2.GaussianBlur(clear, (0, 0), 0.7 * reach)[..., None]
    beyond = np.log([max(np.mean(light * weights), 1e-6) for light in lights()]) - levels
    beyond -= np.median(beyond)
    return np.where(abs(beyond) < _PROOF_OF_JUMPS, beyond, 0)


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
        return float(np.log(max(one.mean(), _DARK / 4) / max(other.mean(), _DARK / 4)))
    mean, other_mean = np.maximum(mean, _DARK), np.maximum(other_mean, _DARK)
    texture, other_texture = spread / mean, other_spread / other_mean
    both = np.sqrt(mean * other_mean)
    inflow = np.log(cv2.blur(both, (3, 3)).reshape(both.shape) / both)
    y, x, _ = np.indices(both.shape)
    rows, columns, _ = both.shape
    radius2 = ((2 * y + 1 - rows) ** 2 + (2 * x + 1 - columns) ** 2) / (rows**2 + columns**2)
    # Shrinking on the sRGB curve darkens a block by as much as it has sharp detail.
    terms = [np.ones(both.shape), inflow, texture**2 - other_texture**2]
    terms += [radius2] if vignetting else []
    errors = 0.002 + 0.1 * np.maximum(texture, other_texture) + 0.1 * abs(inflow)
    ratios = np.log(mean / other_mean)
    return float(_robust_fit(np.stack(terms, axis=-1)[usable], ratios[usable], errors[usable])[0])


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
