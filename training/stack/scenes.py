"""Random still scenes: textured shapes on slanted and curved surfaces."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from training.textures import SIDE, colour, log_uniform, outline, point, surface, swell, texture


class LayeredScene(NamedTuple):
    """Linear light (2, 3, y, x) and depth (2, y, x), 0..1 over the focus range.

    The first of the two is what a pinhole sees. The second is the backdrop alone, which a wide
    aperture sees around nearer things.
    """

    light: np.ndarray
    depth: np.ndarray


def read_photos(folder: Path) -> list[np.ndarray]:
    """The folder's PNG and JPEG files in name order, as sRGB (y, x, 3) in 0..1."""
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in (".png", ".jpg"))
    return [np.asarray(cv2.imread(str(file)))[..., ::-1] / np.float32(255) for file in files]


def _paint(random: Generator, photos: Sequence[np.ndarray], blank: float) -> np.ndarray:
    """sRGB (y, x, 3): blank by that chance, else a part of a photo or a drawn texture."""
    if random.random() < blank:
        shading = np.exp(random.uniform(0, 0.15) * swell(random, 3))
        return (colour(random) * shading[..., None]).astype(np.float32)
    if not photos or random.random() < 0.35:
        return texture(random)
    photo = photos[int(random.integers(len(photos)))]
    side = int(log_uniform(random, min(SIDE, *photo.shape[:2]), min(photo.shape[:2])))
    y, x = (random.integers(length - side + 1) for length in photo.shape[:2])
    part = cv2.resize(photo[y : y + side, x : x + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    part = np.rot90(part, int(random.integers(4)))
    if random.random() < 0.4:
        part = part[..., random.permutation(3)]
    return part * np.exp(random.normal(0, 0.15) + random.normal(0, 0.06, 3)).astype(np.float32)


def _light(random: Generator, picture: np.ndarray) -> np.ndarray:
    """sRGB as linear light, with shadows and now and then glints and lamps far above white."""
    light = picture**2.2
    if random.random() < 0.3:
        shadow = cv2.GaussianBlur(outline(random), (0, 0), log_uniform(random, 0.5, 8))
        light *= 1 - random.uniform(0.2, 0.9) * shadow[..., None]
    if random.random() < 0.3:
        places = random.random((SIDE, SIDE)) < log_uniform(random, 1e-4, 5e-3)
        glints = places * swell(random, 4).clip(0)
        glints = cv2.GaussianBlur(glints, (0, 0), random.uniform(0.3, 1.3))
        light += log_uniform(random, 1, 25) * glints[..., None]
    for _ in range(random.choice([0, 0, 0, 0, 0, 0, 1, 2])):
        lamp = np.zeros((SIDE, SIDE), np.uint8)
        cv2.circle(lamp, point(random), int(log_uniform(random, 1, 7)), 255, -1, cv2.LINE_AA)
        light += log_uniform(random, 1, 30) * lamp[..., None] / 255 * (0.3 + colour(random))
    return light


def scene(random: Generator, photos: Sequence[np.ndarray]) -> LayeredScene:
    span = random.choice([1.1, random.uniform(0.15, 1.1)])
    nearest = random.uniform(-0.05, 1.05 - span + 1e-6)
    beyond = (random.random() < 0.1) * random.uniform(0, 0.4)
    centre = nearest + span * random.uniform(0.3, 1) + beyond
    window = random.uniform(1.3, 2.5) if random.random() < 0.08 else 1
    relief = span * random.choice([0.15, 0.5])
    backdrop = window * _paint(random, photos, 0.18), surface(random, centre, relief)
    picture, depth = backdrop
    paint = backdrop[0]
    for _ in range(int(log_uniform(random, 1.6, 13)) - 1):
        # Neighbouring things often look alike, and marks often have no depth of their own.
        alike = random.random() < 0.25
        paint = np.roll(paint, point(random), (0, 1)) if alike else _paint(random, photos, 0.15)
        own = surface(random, random.uniform(nearest, centre), span * 0.2)
        cover = outline(random)
        if random.random() < 0.88:
            cover = cover * (own < depth)
            depth = np.where(cover > 0.5, own, depth)
        if random.random() < 0.4:
            inside = cv2.GaussianBlur(cover, (0, 0), log_uniform(random, 1, 6))
            paint = paint * (1 + random.uniform(-0.8, 0.4) * (1 - inside[..., None]))
        picture = picture + cover[..., None] * (paint - picture)
    seen = _light(random, picture.clip(0))
    behind = np.where((depth == backdrop[1])[..., None], seen, backdrop[0] ** 2.2)
    light = np.array([seen, behind], np.float32).transpose(0, 3, 1, 2)
    if random.random() < 0.08:
        light[:] = light.mean(1, keepdims=True)
    return LayeredScene(light, np.array([depth, backdrop[1]], np.float32).clip(-0.3, 1.5))
