"""Gains that undo the flicker of lamps. At 120 Hz it locks to the code cycle like parallax."""

import numpy as np

_UNEVEN_VIEWS = 0.005
"""Frames differ by about this much in steady light too, as some views are darker than others."""
_SAMPLED_BLOCKS = 4000
_BRIGHTEST = 0.85


def gains_from_means(greys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A first guess from frames (frame, y, x), which takes any slow change for the scene's own."""
    means = greys.mean((1, 2)).clip(1e-6)
    trend = np.vander(times, 1 + min(len(times) // 6, 2))
    return (trend @ np.linalg.lstsq(trend, means, rcond=None)[0] / means).clip(0.1, 10).astype("f")


def gains_along_paths(tracks: np.ndarray) -> np.ndarray:
    """What brings each frame of (frame, y, x), motion removed, to the first one's brightness."""
    step = 1 + int(np.sqrt(tracks[0].size / _SAMPLED_BLOCKS))
    samples = tracks[:, ::step, ::step].reshape(len(tracks), -1)
    level = samples.mean(0)
    in_view = (samples[1:] != samples[0]).all(0)  # a path that has left repeats its first value
    unclipped = samples[:, in_view & (level < _BRIGHTEST) & (samples.min(0) > 0)]
    if not unclipped.size:
        return np.ones(len(tracks), np.float32)
    level = unclipped.mean(0)
    bright = unclipped[:, level >= np.median(level)]
    return np.median(bright[0] / bright, 1).clip(0.1, 10)


def significant(gains: np.ndarray) -> np.ndarray:
    """The gains toward the window's mean light, fading to 1 where the light is steady."""
    change = gains * np.mean(1 / gains) - 1
    strength = np.mean(change**2) ** 2
    return (1 + change * strength / (strength + _UNEVEN_VIEWS**4)).astype(np.float32)
