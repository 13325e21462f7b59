"""Quick focus sweeps of a slanted print, which is sharp from its left edge to its right in turn."""

from functools import cache

import cv2
import numpy as np

from capture_station.images.pixels import as_integers
from station_reconstruction.common import to_srgb

SIZE = WIDTH, HEIGHT = 192, 128
COUNT = 7


@cache
def truth(seed=0):
    """Linear light: overlapping discs of every size."""
    random = np.random.default_rng(seed)
    light = np.full((2 * HEIGHT, 2 * WIDTH, 3), 0.2, np.float32)
    for radius in np.geomspace(60, 2, 400).astype(int).tolist():
        colour = random.uniform(0.03, 0.55) * random.uniform(0.6, 1.4, 3)
        centre = random.integers(np.multiply(SIZE, 2)).tolist()
        cv2.circle(light, centre, radius, colour.tolist(), -1)
    return cv2.resize(light, SIZE, interpolation=cv2.INTER_AREA)


@cache
def light(focus, f_number=2.0, seed=0):
    sigmas = abs(np.linspace(0, COUNT - 1, WIDTH) - focus) * 1.6 / f_number
    ladder = np.arange(0, sigmas.max() + 0.5, 0.5)
    blurred = [cv2.GaussianBlur(truth(seed), (0, 0), s) if s else truth(seed) for s in ladder]
    weights = np.maximum(1 - abs(sigmas - ladder[:, None]) / 0.5, 0).astype(np.float32)
    return np.einsum("lx,lyxc->yxc", weights, blurred)


def lights(seed=0):
    return [light(focus, 2.0, seed).copy() for focus in range(COUNT)]


def shot(light, seed=0, bits=8):
    """As a camera would store it: noisy, clipped sRGB."""
    noise = np.random.default_rng(seed).normal(0, 0.003, light.shape)
    return as_integers(np.float32(to_srgb(light) + noise), bits)


def shots(sweep=None, bits=8):
    return [shot(each, seed, bits) for seed, each in enumerate(sweep or lights())]


def moved(picture, scale=1.0, dx=0.0, dy=0.0):
    warp = cv2.getRotationMatrix2D(((WIDTH - 1) / 2, (HEIGHT - 1) / 2), 0, scale)
    warp[:, 2] += dx, dy
    flags = {"flags": cv2.INTER_LANCZOS4, "borderMode": cv2.BORDER_REFLECT}
    return cv2.warpAffine(picture, warp, SIZE, **flags)
