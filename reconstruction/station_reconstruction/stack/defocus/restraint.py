"""Holds a blended photo back towards interpolation, where the burst itself speaks against it.

Real lenses and scenes fail the model in ways that no training scene did: a grille whose contrast
reverses, a lamp that a phone has tone-mapped. The failures are few and large, so large departures
are restrained, unless the model predicted the left-out shots there far better than interpolation.
"""

import cv2
import numpy as np

from station_reconstruction.stack.defocus.fusion import spread

TRUST = (0.3, 0.8, 1.5, 4), (1, 0.9, 0.7, 0)
"""Ratios of the model's error on left-out shots to interpolation's, and its weight at each."""

PROVEN = 0.5
"""Below that ratio, large departures are restrained less and less."""

LARGE_FROM_MODEL, LARGE_FROM_PLAIN = 0.035, 0.055
"""On the working curve: departures from the first estimate and from interpolation."""


def restrained(
    blended: np.ndarray, first: np.ndarray, plain: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """From the network's photo, the first linear estimate and interpolation, each (y, x, 3).

    `errors` ([model, interpolation], y / 2, x / 2) are the mean squares on left-out shots.
    """
    ratio = spread(errors[0], 4) / spread(errors[1], 4)
    unproven = np.minimum(ratio / PROVEN, 1) ** 2
    own = 1 / (1 + unproven * _power(blended - first) / LARGE_FROM_MODEL**2)
    trust = np.interp(ratio, *TRUST).astype(np.float32)
    trust /= np.sqrt(1 + unproven * _power(blended - plain) / LARGE_FROM_PLAIN**2)
    return plain + _doubled(trust) * (first - plain + _doubled(own) * (blended - first))


def _power(difference: np.ndarray) -> np.ndarray:
    squares = cv2.transform(difference * difference, np.ones((1, 3), np.float32))
    return spread(cv2.resize(squares, None, fx=0.5, fy=0.5), 1.5)


def _doubled(values: np.ndarray) -> np.ndarray:
    return cv2.merge([cv2.resize(values, None, fx=2, fy=2)] * 3)
