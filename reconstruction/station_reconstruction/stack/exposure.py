"""Shots of unequal exposure at one brightness. Darker shots tell what brighter ones clipped."""

import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region, to_linear, to_srgb
from station_reconstruction.stack.burst import Burst
from station_reconstruction.stack.interpolation import distances

CLIPPING = 0.9, 0.98
"""Between these values, on a shot's own curve, a pixel goes from trusted to unknown."""

STAND_INS = 3
STRIP_ROWS = 256


def equally_exposed(burst: Burst, shot: int, region: Region, shrink: int = 1) -> np.ndarray:
    """float32 (y, x, channel) on the burst's curve, at the result's brightness."""
    if burst.gains[shot] == min(burst.gains) == 1:
        return burst.photos.read(region, shrink, [shot])[0]
    # Shrinking would hide which pixels clipped, so that is judged on finer ones.
    finer, rows = max(shrink // 4, 1), STRIP_ROWS * shrink
    strips = [
        region._replace(y=region.y + top, height=min(rows, region.height - top))
        for top in range(0, region.height, rows)
    ]
    merged = (from_light(burst, _unclipped(burst, shot, strip, finer)) for strip in strips)
    return np.vstack([block_means(strip, shrink // finer) for strip in merged])


def to_light(burst: Burst, picture: np.ndarray) -> np.ndarray:
    """From the burst's curve to linear light."""
    return to_linear(picture) if burst.transfer == "srgb" else picture


def from_light(burst: Burst, light: np.ndarray) -> np.ndarray:
    """The inverse of `to_light`."""
    return to_srgb(light) if burst.transfer == "srgb" else light


def _stand_ins(burst: Burst, shot: int) -> list[int]:
    """Darker shots, those of the most similar blur first. The last is among the darkest of all."""
    gains, settings = np.array(burst.gains), np.array(burst.settings, float)
    darker = np.flatnonzero(gains < 0.8 * gains[shot])
    if not len(darker):
        return []
    [unlike] = distances(settings[[shot]], settings[darker], burst.focus_steps)
    ranked = darker[np.lexsort((-gains[darker], unlike))]
    darkest = ranked[gains[ranked].argmin()]
    return list(dict.fromkeys([*ranked[: STAND_INS - 1].tolist(), int(darkest)]))


def _unclipped(burst: Burst, shot: int, region: Region, shrink: int) -> np.ndarray:
    """Linear light. A clipped value is a lower bound, which darker shots may raise."""
    (trusted, unknown), light, clipped = CLIPPING, np.float32(0), np.float32(1)
    for source in [shot, *_stand_ins(burst, shot)]:
        [stored] = burst.photos.read(region, shrink, [source])
        brighter = to_light(burst, stored) / float(burst.gains[source]) - light
        light = light + clipped * (brighter if source == shot else np.maximum(brighter, 0))
        clipped = clipped * ((stored - trusted) / (unknown - trusted)).clip(0, 1)
        if not clipped.any():
            break
    return np.asarray(light)
