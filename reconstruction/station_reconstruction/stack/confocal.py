"""Depth from a whole stack: confocal stereo (Hasinoff and Kutulakos), or sharpness without it."""

from functools import lru_cache

import cv2
import numpy as np

BLUR_CLASSES = 6
FAINT_COST = 2e-6
"""A difference in cost that noise alone could make, for values in 0..1."""


def confocal_costs(profiles: np.ndarray, f_numbers: np.ndarray) -> np.ndarray:
    """(sample, depth) mean squared misfit of (sample, focus step x aperture) profiles.

    At the right depth, settings with the same blur diameter agree. The misfit is what is left
    once the best function of that diameter has been taken away.
    """
    steps = profiles.shape[1] // len(f_numbers)
    centred = profiles - profiles.mean(1, keepdims=True)
    explained = (centred @ _equal_blur_bases(steps, tuple(f_numbers))).reshape(
        len(profiles), steps, -1
    )
    energy = np.einsum("sv,sv->s", centred, centred)[:, None]
    return (energy - np.einsum("sdc,sdc->sd", explained, explained)) / profiles.shape[1]


@lru_cache(maxsize=4)
def _equal_blur_bases(steps: int, f_numbers: tuple[float, ...]) -> np.ndarray:
    """(setting, depth x class): for each depth, orthonormal smooth functions of the blur."""
    focus = np.arange(steps)
    bases = []
    for depth in focus:
        blur = np.sqrt(np.abs(focus - depth)[:, None] / np.array(f_numbers)).ravel()
        classes = blur / max(blur.max(), 1e-9) * (BLUR_CLASSES - 1)
        hats = np.maximum(1 - np.abs(classes[:, None] - np.arange(BLUR_CLASSES)), 0)
        vectors, values, _ = np.linalg.svd(hats, full_matrices=False)
        bases.append(vectors * (values > 1e-9))
    return np.hstack(bases).astype(np.float32)


def focus_costs(photo: np.ndarray) -> np.ndarray:
    """(y, x) cost of a grey photo's focus being the depth: minus the fine detail nearby."""
    detail = photo - cv2.GaussianBlur(photo, (5, 5), 1.2)
    return -cv2.GaussianBlur(detail**2, (13, 13), 3)


def least_cost(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (y, x) index of the best of (depth, y, x) costs, and how clearly it wins, in 0..1."""
    best, usual = costs.min(0), costs.mean(0)
    scale = np.maximum(np.abs(best), np.abs(usual)) + FAINT_COST
    return costs.argmin(0), np.clip((usual - best) / scale, 0, 1)
