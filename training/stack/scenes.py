"""Random still scenes: textured shapes on slanted and curved surfaces."""

import cv2
import numpy as np

from training.textures import SIDE, log_uniform, outline, point, surface, swell, texture


def _light(random, picture):
    """sRGB as linear light, with shadows and now and then glints far above white."""
    light = picture**2.2
    if random.random() < 0.4:
        shadow = cv2.GaussianBlur(outline(random), (0, 0), log_uniform(random, 0.5, 8))
        light *= 1 - random.uniform(0.2, 0.9) * shadow[..., None]
    if random.random() < 0.35:
        glints = (random.random((SIDE, SIDE)) < log_uniform(random, 1e-4, 5e-3)) * swell(
            random, 4
        ).clip(0)
        light += (
            log_uniform(random, 1, 25)
            * cv2.GaussianBlur(glints, (0, 0), random.uniform(0.3, 1.3))[..., None]
        )
    return light


def scene(random):
    """Linear light (2, 3, y, x) and depth (2, y, x), 0..1 over the focus range.

    The first of the two is what a pinhole sees. The second is the backdrop alone, which a wide
    aperture sees around nearer things.
    """
    span = random.choice([1.1, random.uniform(0.15, 1.1)])
    nearest = random.uniform(-0.05, 1.05 - span + 1e-6)
    centre = (
        nearest + span * random.uniform(0.3, 1) + (random.random() < 0.1) * random.uniform(0, 0.4)
    )
    backdrop = texture(random), surface(random, centre, span * 0.5)
    picture, depth = backdrop
    paint = backdrop[0]
    for _ in range(int(log_uniform(random, 2, 13)) - 1):
        # Neighbouring things often look alike, and marks often have no depth of their own.
        paint = texture(random) if random.random() < 0.75 else np.roll(paint, point(random), (0, 1))
        own = surface(random, random.uniform(nearest, centre), span * 0.25)
        cover = outline(random)
        if random.random() < 0.85:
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
    return light, np.array([depth, backdrop[1]], np.float32).clip(-0.3, 1.5)
