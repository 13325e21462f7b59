"""Photos at a wider aperture than any that was shot.

Weighted sums of shots can reach them only with negative weights, which draw dark rings. So the
photo at the widest aperture is blurred further, layer by layer, with discs.
"""

import cv2
import numpy as np

from station_reconstruction.blocks import block_means

RADII = np.r_[0, 0.7, 0.95, np.geomspace(1.25, 125, 17)]
"""Of the layers, in px: each is a third larger than the last."""

WIDEST_KERNEL = 10
GAMMA = 1.6
"""From the working curve to about linear light."""


def defocused(values: np.ndarray, radius: float) -> np.ndarray:
    """float32 (y, x[, channel]) blurred by a disc. A wide one is applied to a smaller copy."""
    side = int(radius // WIDEST_KERNEL) + 1
    reach = int(radius / side + 1)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    kernel = (radius / side + 0.5 - np.hypot(y, x)).clip(0, 1).astype(np.float32)
    small = cv2.filter2D(block_means(values, side), -1, kernel / kernel.sum())
    return cv2.resize(small, None, fx=side, fy=side)[: len(values), : values.shape[1]].clip(0)


def widened(picture: np.ndarray, radii: np.ndarray, wider_by: float) -> np.ndarray:
    """A working picture (y, x, 3) whose aperture's diameter grows by that factor.

    `radii` (y, x) is the blur that it has, in px, and is largest for the nearest things.
    """
    # The variances of blurs add.
    added = abs(radii) * np.sqrt(wider_by**2 - 1)
    layers = np.sign(radii) * np.interp(added, RADII, np.arange(len(RADII))).round()
    light, seen = picture.clip(0) ** GAMMA, np.zeros_like(picture)
    for layer in np.unique(layers):
        own = (layers == layer)[..., None]
        parts = np.dstack([light * own, own, layers <= layer]).astype(np.float32)
        blurred = defocused(parts, RADII[int(abs(layer))])
        # Where nearer things hide a layer, it is taken to go on as it is around them.
        blurred /= blurred[..., 4:] + 1e-4
        seen = blurred[..., :3] + seen * (1 - blurred[..., 3:4]).clip(0)
    return seen ** (1 / GAMMA)
