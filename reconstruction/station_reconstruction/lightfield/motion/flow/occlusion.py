"""Refinement the samples that something else has covered.

Beside a moving outline, a trajectory shows its own surface only until the other gets in the way.
Parallax changes a pixel by no more than the slope around it allows, so a larger change there is
an intruder, and the sample falls back toward the reference.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.compiled import kernel

_NEARBY_BLOCKS = 15
_PARALLAX_PX = 2.8
_LEAST_CHANGE = 0.017
"""What any sample may differ by, besides its noise."""
_FULL_SLIDE_PX = 10
"""Surfaces that have slid less than this past each other are left more to the patches' models."""


def sliding_speed(velocity: np.ndarray) -> np.ndarray:
    """How fast the surfaces near each block pass each other, from velocities (2, y, x)."""
    nearby = np.ones((_NEARBY_BLOCKS, _NEARBY_BLOCKS), np.uint8)
    return np.hypot(*(cv2.morphologyEx(v, cv2.MORPH_GRADIENT, nearby) for v in velocity))


def suppress_occluders(
    samples: np.ndarray, reference: int, times: np.ndarray, sliding: np.ndarray, noise: float
) -> None:
    """Refines `samples` (y, channel, frame, x) in place. `sliding` (y, x) is by blocks."""
    planes = samples[:, :, reference].swapaxes(0, 1)
    slopes = sum(
        cv2.Scharr(p, -1, *axis, scale=1 / 32) ** 2 for p in planes for axis in ((1, 0), (0, 1))
    )
    slopes = cv2.GaussianBlur(slopes, (0, 0), 1) / len(planes)
    limits = (
        _PARALLAX_PX**2 * cv2.resize(slopes, sliding.shape[::-1]) + _LEAST_CHANGE**2 + 4 * noise
    )
    _fall_back(samples, reference, (times / _FULL_SLIDE_PX).astype(np.float32), sliding, limits)


@kernel
def _fall_back(
    samples: np.ndarray, reference: int, times: np.ndarray, sliding: np.ndarray, limits: np.ndarray
) -> None:
    channels = samples.shape[1]
    for y in range(len(sliding)):
        for n, time in enumerate(times):
            own, other = samples[2 * y : 2 * y + 2, :, reference], samples[2 * y : 2 * y + 2, :, n]
            for x in range(sliding.shape[1]):
                slid = min((sliding[y, x] * time) ** 2, np.float32(1))
                if slid < 0.02:
                    continue
                change = np.float32(0)
                for line in range(2):
                    for c in range(channels):
                        for at in (np.uint32(2 * x), np.uint32(2 * x + 1)):
                            change += (other[line, c, at] - own[line, c, at]) ** 2
                excess = slid * change / (np.float32(4 * channels) * limits[y, x])
                kept = np.float32(1) / np.sqrt(np.float32(1) + excess * excess)
                for line in range(2):
                    for c in range(channels):
                        for at in (np.uint32(2 * x), np.uint32(2 * x + 1)):
                            other[line, c, at] = own[line, c, at] + kept * (
                                other[line, c, at] - own[line, c, at]
                            )
