"""Mends the samples that something else has covered.

Beside a moving outline, a trajectory shows its own surface only until the other gets in the way.
Parallax changes a pixel by no more than the slope around it allows, so a larger change there is
an intruder, and the sample falls back toward the reference.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    filled,
    load,
    paired,
    root,
    smaller,
    store,
    total,
)

_NEARBY_BLOCKS = 15
_PARALLAX_PX = 2.8
_LEAST_CHANGE = 0.017
"""What any sample may differ by, besides its noise."""
_FULL_SLIDE_PX, _LEAST_SLIDE = 10, 0.14
"""Surfaces that have slid less than this past each other are left more to the patches' models."""


def sliding_speed(velocity: np.ndarray) -> np.ndarray:
    """How fast the surfaces near each block pass each other, from velocities (2, y, x)."""
    nearby = np.ones((_NEARBY_BLOCKS, _NEARBY_BLOCKS), np.uint8)
    return np.hypot(*(cv2.morphologyEx(v, cv2.MORPH_GRADIENT, nearby) for v in velocity))


def suppress_occluders(
    samples: np.ndarray, reference: int, times: np.ndarray, sliding: np.ndarray, noise: float
) -> None:
    """Mends `samples` (y, channel, frame, x) in place. `sliding` (y, x) is by blocks."""
    if sliding.max() * abs(times).max() < _LEAST_SLIDE * _FULL_SLIDE_PX:
        return
    planes = samples[:, :, reference].swapaxes(0, 1)
    slopes = sum(
        cv2.Scharr(p, -1, *axis, scale=1 / 32) ** 2 for p in planes for axis in ((1, 0), (0, 1))
    )
    slopes = cv2.GaussianBlur(slopes, (0, 0), 1) / len(planes)
    limits = (
        _PARALLAX_PX**2 * cv2.resize(slopes, sliding.shape[::-1]) + _LEAST_CHANGE**2 + 4 * noise
    )
    times = (times / _FULL_SLIDE_PX).astype(np.float32)
    _fall_back(samples, reference, times, sliding.repeat(2, 1), np.float32(limits).repeat(2, 1))


@kernel
def _fall_back(
    samples: np.ndarray, reference: int, times: np.ndarray, sliding: np.ndarray, limits: np.ndarray
) -> None:
    """`sliding` and `limits` are (row of blocks, x). A block's four pixels fall back together."""
    channels = samples.shape[1]
    for y in range(len(sliding)):
        for x in range(0, sliding.shape[1], LANES):
            speed, scale = load(sliding[y], x), 1 / (4 * channels * load(limits[y], x))
            for n in range(len(times) if total(speed) > 0 else 0):
                slid, change = smaller(speed * speed * times[n] ** 2, filled(1)), filled(0)
                for line in range(2 * y, 2 * y + 2):
                    for frames in samples[line]:
                        step = load(frames[n], x) - load(frames[reference], x)
                        change += step * step
                excess = slid * (change + paired(change)) * scale
                kept = 1 / root(1 + excess * excess)
                for line in range(2 * y, 2 * y + 2):
                    for frames in samples[line]:
                        own = load(frames[reference], x)
                        store(frames[n], x, own + kept * (load(frames[n], x) - own))
