"""Filling the holes in a picture."""

import cv2
import numpy as np


def filled(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(y, x, channel) of any type, smoothly continued where the (y, x) mask is 0."""
    weights = (valid > 0).astype(np.float32)[..., None]
    guess = _spread(pixels * weights, weights)
    guess = np.rint(guess) if pixels.dtype.kind == "u" else guess
    return np.where(weights > 0, pixels, guess.astype(pixels.dtype))


def _spread(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means, from ever wider surroundings where the weight falls short."""
    if weights.all() or max(weights.shape) == 1:
        return sums / np.maximum(weights, 1e-12)
    wider = _spread(*(np.atleast_3d(cv2.pyrDown(part)) for part in (sums, weights)))
    wider = np.atleast_3d(cv2.resize(wider, weights.shape[1::-1]))
    sure = np.minimum(4 * weights, 1)
    return sums * (sure / np.maximum(weights, 1e-12)) + (1 - sure) * wider
