"""Real photos as textures."""

from pathlib import Path

import cv2
import numpy as np

from training.textures import log_uniform

VALIDATION_EVERY = 12
"""One photo in so many is held out, and so is one scene."""


def read_photos(folder: Path, validation: bool) -> list[np.ndarray]:
    """The held-out PNG files in a folder, or the others, as float32 (y, x, RGB) from 0 to 1."""
    files = sorted(folder.glob("*.png"))
    if len(files) < 2:
        raise SystemExit(f"{folder} needs at least two PNG photos: one is held out.")
    chosen = [file for n, file in enumerate(files) if (n % VALIDATION_EVERY == 1) == validation]
    return [cv2.imread(str(file))[..., ::-1] / np.float32(255) for file in chosen]


def photo_texture(random: np.random.Generator, photos: list[np.ndarray], side: int) -> np.ndarray:
    """A square from one of them, shrunk up to four times, turned and with its colours varied."""
    photo = photos[random.integers(len(photos))]
    taken = min(int(side * log_uniform(random, 1, 4)), *photo.shape[:2])
    y, x = random.integers(np.array(photo.shape[:2]) - taken + 1)
    part = np.rot90(photo[y : y + taken, x : x + taken], int(random.integers(4)))
    part = cv2.resize(np.ascontiguousarray(part), (side, side), interpolation=cv2.INTER_AREA)
    grey = part.mean(2, keepdims=True)
    part = (grey + log_uniform(random, 0.7, 2) * (part - grey)).clip(0, 1)
    return part[..., :: random.choice([1, -1])]
