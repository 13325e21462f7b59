"""How far the frames themselves bear a disparity out.

The views were made to fit a disparity, so they would agree with it even where it is a guess. A
frame, though, is shifted by the disparity times its code's centre, whatever was made of it.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.film import CLIPPED
from station_reconstruction.lightfield.motion.flow.trajectories import Motion
from station_reconstruction.lightfield.motion.window import Window

_TOLERANCE, _RELATIVE_TOLERANCE = 0.3, 0.35
"""In px per view, and over the disparity, which the frames' first-order change overstates."""
_POOLED_PX = 2.5
_BESIDE = np.ones((7, 7), np.uint8)
_LEVEL_PX = 4
_NOISE_LEFT = 0.012
"""The share of a pixel's noise variance at a quarter of the size. Its slopes have about as much."""


def confidence_from_frames(disparity: np.ndarray, window: Window, motion: Motion) -> np.ndarray:
    """From 0 to 1 as (y, x): 1/2 where the frames would allow an error of the tolerance."""
    tracks = np.array([cv2.pyrDown(track) for track in motion.tracks])
    shifts = ((window.centres - window.centres.mean(0)) / _LEVEL_PX).astype(np.float32)
    mean, noise = tracks.mean(0), motion.noise * _NOISE_LEFT
    slopes = np.array([cv2.Scharr(mean, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))])
    changes, given = tracks - mean, disparity[::_LEVEL_PX, ::_LEVEL_PX]
    expected = -np.tensordot(shifts, slopes, 1)  # for a disparity of 1
    left = changes - given * expected
    steep, pull, misfit = (
        cv2.GaussianBlur(np.einsum("tyx,tyx->yx", *pair), (0, 0), _POOLED_PX)
        for pair in ((expected, expected), (expected, left), (left, left))
    )
    steep = np.maximum(steep - 2 * noise * (shifts**2).sum() / len(tracks), 1e-12)
    variance = (misfit / max(len(tracks) - 1, 1) + noise) / (steep * _POOLED_PX**2)
    tolerance = _TOLERANCE + _RELATIVE_TOLERANCE * abs(given)
    confidence = 1 / (1 + (4 * variance + (pull / steep) ** 2) / tolerance**2)
    burnt = window.greys[0] >= CLIPPED / window.light.max()
    confidence = cv2.resize(confidence.astype(np.float32), burnt.shape[::-1]) * ~burnt
    # The frames cannot say on which side of an outline a pixel beside it lies.
    step = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, _BESIDE) / (2 * _TOLERANCE)
    return cv2.resize(confidence, disparity.shape[::-1]) / (1 + step * step)
