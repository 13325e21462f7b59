"""An exposure bracket at one setting, merged into one picture of high dynamic range.

Each pixel is the mean of the shots' estimates of its light, weighted by how much light each shot
gathered, and by nothing where it clipped. Shutter times are rounded and cameras bend their tone
curves, so the true ratios and the curve are first measured where shots overlap.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress, Region, silent, to_linear, to_srgb
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Arrays, Burst, Setting, Stack
from station_reconstruction.stack.methods import StackTraits

TRAITS = StackTraits()

_CLIPPING = 0.9, 0.98
"""Between these sRGB values a pixel goes from trusted to unknown."""
_DARK = 0.08
_KNOTS = np.linspace(0, 1, 11)
"""The sRGB values at which the curve's correction is given, in log light."""
_SAMPLE_SIDE = 512
_STRAIGHT_ENOUGH = 0.025
"""In log light. If ratios alone explain the shots this well, the files' own curve stands."""
_MOVED = 0.5
"""A shot that differs from the middle one by this much, in log light, shows something else."""


class MergedBracket:
    """`gains` are the shots' true brightnesses, and `curve` the correction at `_KNOTS`."""

    def __init__(self, burst: Burst, gains: np.ndarray, curve: np.ndarray) -> None:
        self._burst, self._gains, self._curve = burst, gains, curve

    def arrays(self) -> Arrays:
        return {"gains": self._gains, "curve": self._curve}

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        if any(setting.f_number != self._burst.settings[0].f_number for setting in settings):
            raise ReconstructionError(
                "A bracket of exposures tells nothing of other apertures. Leave out the f-number."
            )
        return np.stack([self.sharp(region, shrink)] * len(settings))

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        # Shrinking would hide which pixels clipped, so that is judged on finer ones.
        finer = max(shrink // 4, 1)
        light = block_means(self._merged(region, finer), shrink // finer)
        return to_srgb(light) if self._burst.transfer == "srgb" else light

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        small = region.shrunk(shrink)
        nothing = np.zeros((small.height, small.width), np.float32)
        return nothing + np.float32(self._burst.settings[0].focus), nothing

    def quality(self) -> None:
        return None

    def _merged(self, region: Region, shrink: int) -> np.ndarray:
        middle = int(abs(np.log(self._gains)).argmin())
        usual, known, usual_value = self._estimate(middle, region, shrink)
        # Where the middle shot is well exposed, it decides what moving things look like.
        judge = known * (usual_value / (4 * _DARK) - 0.5).clip(0, 1)
        total, weights = np.zeros_like(usual), np.zeros_like(known)
        for shot, gain in enumerate(self._gains.tolist()):
            light, weight, _ = self._estimate(shot, region, shrink)
            one, other = (p.mean(axis=2, keepdims=True).clip(1e-6) for p in (light, usual))
            weight *= gain * (1 - judge * (abs(np.log(one / other)) / _MOVED - 1).clip(0, 1))
            if self._burst.valid:
                weight *= self._burst.valid.read(region, shrink, [shot])[0]
            if gain == self._gains.min():
                weight += 1e-6 * gain
            total += weight * light
            weights += weight
        return total / weights

    def _estimate(self, shot: int, region: Region, shrink: int) -> list[np.ndarray]:
        """One shot's light; and as (y, x, 1), how far it is from clipping, and its sRGB value."""
        light, values = _light_and_values(self._burst, region, shrink, shot)
        if self._curve.any():
            light = light * np.exp(np.interp(values, _KNOTS, self._curve), dtype=np.float32)
        (trusted, unknown), peak = _CLIPPING, values.max(axis=2, keepdims=True)
        unclipped = ((unknown - peak) / (unknown - trusted)).clip(0, 1)
        return [light / float(self._gains[shot]), unclipped, peak]


def fit(burst: Burst, learned: Arrays | None = None, progress: Progress = silent) -> Stack:
    if len(set(burst.settings)) > 1:
        raise ReconstructionError(
            "The method merge is for exposures at one focus and aperture. Leave out --method."
        )
    stated, flat = np.array(burst.gains), np.zeros(len(_KNOTS))
    pairs, low, high, misses = _overlaps(burst)
    if not len(misses):
        return MergedBracket(burst, stated, flat)

    def solved(terms: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, float]:
        wanted = np.concatenate([misses, np.zeros(len(prior))])
        answer = np.linalg.lstsq(np.vstack([terms, prior]), wanted, rcond=None)[0]
        return answer, float(np.sqrt(np.mean((terms @ answer - misses) ** 2)))

    count, curve = len(stated), flat
    offsets, left = solved(pairs, 1e-3 * np.eye(count))
    if left > _STRAIGHT_ENOUGH and burst.transfer == "srgb":
        prior = np.diag([1.0] * count + [1e-3] * len(_KNOTS))
        bends = 0.05 * np.diff(np.eye(len(prior))[count:], 2, axis=0)
        terms = np.hstack([pairs, _at_knots(low) - _at_knots(high)])
        offsets, curve = np.split(solved(terms, np.vstack([prior, bends]))[0], [count])
        curve = curve - np.interp(0.46, _KNOTS, curve)  # Middle grey stays.
    return MergedBracket(
        burst, stated * np.exp(offsets - offsets[abs(np.log(stated)).argmin()]), curve
    )


def restore(burst: Burst, arrays: Arrays) -> Stack:
    return MergedBracket(burst, arrays["gains"], arrays["curve"])


def choose_shots(
    count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None = None
) -> list[Setting]:
    raise ReconstructionError("The method merge uses one setting, so there are no shots to choose.")


def _light_and_values(burst: Burst, region: Region, shrink: int, shot: int) -> list[np.ndarray]:
    [pixels] = burst.photos.read(region, shrink, [shot])
    return [to_linear(pixels), pixels] if burst.transfer == "srgb" else [pixels, to_srgb(pixels)]


def _overlaps(burst: Burst) -> list[np.ndarray]:
    """For bands of value in each shot and the next brighter: which shots (-1 and 1 in a row), the
    median sRGB value in each, and by how much their log ratio exceeds the stated one."""
    count, height, width, _ = burst.photos.shape
    whole, shrink = (
        Region(0, 0, width, height),
        1 << (max(height, width) // _SAMPLE_SIDE).bit_length(),
    )
    rows = []
    for pair in pairwise(np.argsort(burst.gains).tolist()):
        dark, bright = (_light_and_values(burst, whole, min(shrink, 4), s)[1] for s in pair)
        usable = (dark > _DARK) & (bright.max(axis=2, keepdims=True) < _CLIPPING[0])
        dark, bright = dark[usable], bright[usable]
        bands = ((dark + bright) * 10).astype(int)
        stated = np.log(burst.gains[pair[1]] / burst.gains[pair[0]])
        for band in np.flatnonzero(np.bincount(bands) > 50):
            values = np.array([np.median(part[bands == band]) for part in (dark, bright)])
            miss = np.diff(np.log(to_linear(values)))[0] - stated
            rows.append((np.eye(count)[pair[1]] - np.eye(count)[pair[0]], *values, miss))
    return [np.array([row[column] for row in rows]) for column in range(4)]


def _at_knots(values: np.ndarray) -> np.ndarray:
    """(value, knot): the weights of linear interpolation."""
    return np.maximum(1 - abs(values[:, None] - _KNOTS) / _KNOTS[1], 0)
