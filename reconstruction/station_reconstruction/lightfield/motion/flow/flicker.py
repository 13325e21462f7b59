"""Gains that undo the flicker of lamps. At 120 Hz it locks to the code cycle like parallax."""

import cv2
import numpy as np

from station_reconstruction.lightfield.brightness import spread

_UNEVEN_VIEWS = 0.018
"""Views differ in brightness by up to about this much, so frames do in steady light too."""
_SAMPLED_BLOCKS = 8000
_BRIGHTEST = 0.75
_REGIONS = (6, 5)
_CHANCE = 10
"""Turns the regions' median squared disagreement into three times their median's variance."""


def gains_from_means(greys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A first guess from frames (frame, y, x), which takes any slow change for the scene's own."""
    means = greys.mean((1, 2)).clip(1e-6)
    trend = np.vander(times, 1 + min(len(times) // 6, 2))
    return (trend @ np.linalg.lstsq(trend, means, rcond=None)[0] / means).clip(0.1, 10).astype("f")


def gains_along_tracks(tracks: np.ndarray) -> np.ndarray:
    """What brings each frame of (frame, y, x), motion removed, to the first one's brightness.

    Parallax cancels in the sum over a region, and the median over regions ignores what intrudes.
    """
    step = 1 + int(np.sqrt(tracks[0].size / _SAMPLED_BLOCKS))
    samples = tracks[:, ::step, ::step]
    in_view = (samples[1:] != samples[0]).all(
        0
    )  # a trajectory that has left repeats its first value
    usable = samples * (in_view & (samples.max(0) < _BRIGHTEST))
    sums = np.array([cv2.resize(x, _REGIONS, interpolation=cv2.INTER_AREA).ravel() for x in usable])
    level = sums.mean(0)
    lit = sums[:, (level > level.mean() / 2) & (sums.min(0) > 0)]
    if not lit.size:
        return np.ones(len(tracks), np.float32)
    changes = np.log(lit / lit.mean(0))
    shared = np.median(changes, 1)
    # Flicker is the same everywhere. What the regions disagree about is chance.
    chance = _CHANCE * np.median((changes - shared[:, None]) ** 2) / lit.shape[1]
    shared *= max(1 - (chance / (shared.var() + 1e-12)) ** 2, 0)
    return np.exp(shared[0] - shared).clip(0.1, 10)


def significant(gains: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The gains toward the window's mean light, fading to 1 where the light is steady."""
    change = gains * np.mean(1 / gains) - 1
    strength = np.mean(change**2) ** 2
    usual = _UNEVEN_VIEWS * spread(codes.reshape(len(codes), -1)).mean()
    return (1 + change * strength / (strength + usual**4)).astype(np.float32)
