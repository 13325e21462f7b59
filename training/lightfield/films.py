"""Random coded films, with the true views of one frame."""

from pathlib import Path

import numpy as np

from station_reconstruction.lightfield.film import Film
from training.lightfield.scenes import scene, view_of
from training.textures import log_uniform

DEFAULT_CODES = Path(__file__).parents[2] / "capture_station/config/default_codes.csv"
CYCLE = 25
SCENES_PER_CODE_SET = 8


def code_set(random):
    """The default codes or random ones, now and then through a panel that vignettes."""
    codes = np.loadtxt(DEFAULT_CODES, delimiter=",")
    if random.random() < 0.7:
        open_cells = 12 + random.integers(-1, 3, CYCLE) * (random.random() < 0.5)
        codes = random.random((CYCLE, CYCLE)).argsort(1) < open_cells[:, None]
    fall = 1 - random.uniform(0, 0.07) * (random.random() < 0.2) * np.arange(-2, 3) ** 2
    codes = codes.reshape(CYCLE, 5, 5) * np.outer(fall, fall)
    return (codes * CYCLE / codes.sum()).astype(np.float32)


def films(seed):
    """A scene's views (view, y, x, channel), and a long and a short film with their numbers."""
    codes = code_set(np.random.default_rng([1, seed // SCENES_PER_CODE_SET]))
    random = np.random.default_rng([0, seed])
    things, channels = scene(random), np.s_[1:2] if random.random() < 0.15 else np.s_[:]
    views = np.array([view_of(things, view, 0) for view in range(CYCLE)])[..., channels]
    exposure = random.uniform(0.25, 0.5)
    moving = [thing.smeared(exposure) for thing in things]
    few = random.choice([3, 3, random.integers(2, 12)])
    made = []
    for count, moves in ((CYCLE, True), (few, few > 6 or random.random() < 0.2)):
        wanted = count // 2 if random.random() < 0.92 else random.integers(count)
        labels = (np.arange(count) + random.integers(CYCLE)) % CYCLE
        weights = codes[labels].reshape(count, -1)
        if moves:
            frames = [
                sum(code[v] * view_of(moving, v, n - wanted) for v in np.flatnonzero(code))
                for n, code in enumerate(weights)
            ]
        frames = np.array(frames)[..., channels] if moves else np.tensordot(weights, views, 1)
        if count > 7 and random.random() < 0.1:
            labels[random.integers(count, size=2)] = -1
        frames = _noisy(random, frames)
        made.append((Film(frames.__getitem__, labels, codes, frames.shape[1:]), wanted))
    return views, made


def _noisy(random, frames):
    noise = random.choice([log_uniform(random, 0.6, 1.6), log_uniform(random, 0.5, 6)]) / 255
    spread = noise * np.sqrt(1 + (random.random() < 0.3) * (2.5 * frames - 0.8))
    frames = frames + spread * random.standard_normal(frames.shape, np.float32)
    return frames.clip(0, 1).astype(np.float32)
