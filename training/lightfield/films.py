"""Random coded films through a random rig, with the true views of one frame."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from capture_station.config.codes import DEFAULT_CODES
from station_reconstruction.lightfield.film import Film, normalised
from training.lightfield.scenes import scene, view_of
from training.textures import log_uniform

CYCLE = 25
SCENES_PER_CODE_SET = 8
"""They share the filters of the still hypotheses, which take as long to make as a film does."""


class Filmed(NamedTuple):
    name: str
    film: Film
    wanted: int
    views: np.ndarray
    """(view, y, x, channel)"""
    wide: bool
    """Whether the method would redo it at half size."""


def code_set(random: np.random.Generator) -> np.ndarray:
    """The default codes or random ones, now and then through uneven cells that leak."""
    codes: np.ndarray = np.loadtxt(DEFAULT_CODES, delimiter=",")[:CYCLE]
    if random.random() < 0.75:
        fewest = random.choice([13, 13, 11, 7])
        codes = random.random((CYCLE, 25)).argsort(1) < random.integers(fewest, 14, (CYCLE, 1))
    if random.random() < 0.2:
        fall = 1 - random.uniform(0, 0.07) * np.arange(-2, 3) ** 2
        cells = np.outer(fall, fall).ravel() * random.uniform(0.85, 1.15, 25)
        codes = (codes + random.uniform(0, 0.05) * (1 - codes)) * cells
    return normalised(codes.reshape(-1, 5, 5))


def few_codes(random: np.random.Generator) -> np.ndarray:
    """Two to four, half the time grey and in patches, as optimised ones tend to be."""
    count = random.choice([2, 2, 3, 3, 4])
    if random.random() < 0.5:
        return normalised(random.random((count, 25)).argsort(1).reshape(-1, 5, 5) < 13)
    field = random.normal(size=(count, 6, 6))
    field = field[:, 1:, 1:] + field[:, :-1, 1:] + field[:, 1:, :-1] + field[:, :-1, :-1]
    field -= field.mean((1, 2), keepdims=True)
    return normalised((random.uniform(0.1, 0.5, (count, 1, 1)) + field / 3).clip(0, 1))


def films(seed: int, photos: list[np.ndarray]) -> Iterator[Filmed]:
    """Of one scene: a whole cycle, and a few frames in which it stands still."""
    coding = np.random.default_rng([1, seed // SCENES_PER_CODE_SET])
    codes, few = code_set(coding), few_codes(coding)
    random = np.random.default_rng([0, seed])
    wide = random.random() < 0.25
    things = scene(random, photos, wide)
    level = np.float32(random.choice([1, random.uniform(0.5, 1)]))
    views = level * np.array([view_of(things, view, 0) for view in range(25)])
    exposure = random.choice([0.5, random.uniform(0.1, 0.5), random.uniform(0.5, 1), 1])
    moving = [thing.smeared(exposure) for thing in things]
    count = CYCLE if random.random() < 0.92 else int(random.integers(5, 12))
    wanted = count // 2 if random.random() < 0.92 else int(random.integers(count))
    labels = (np.arange(count) + random.integers(CYCLE)) % CYCLE
    frames = [
        sum(level * code[v] * view_of(moving, int(v), n - wanted) for v in np.flatnonzero(code))
        for n, code in enumerate(codes[labels].reshape(count, -1))
    ]
    if random.random() < 0.1:
        labels[random.integers(count, size=2)] = -1
    film, seen = _recorded(random, np.array(frames), views, labels, codes, exposure)
    yield Filmed("long", film, wanted, seen, wide)
    sums = np.tensordot(few.reshape(len(few), -1), views, 1)
    film, seen = _recorded(random, sums, views, np.arange(len(few)), few, exposure)
    yield Filmed("short", film, len(few) // 2, seen, wide)


def _recorded(
    random: np.random.Generator,
    frames: np.ndarray,
    views: np.ndarray,
    labels: np.ndarray,
    codes: np.ndarray,
    exposure: float,
) -> tuple[Film, np.ndarray]:
    """By a mono, Bayer or three-colour sensor, with the views in its colours."""
    sensor = random.choice(["mono", "RGGB", "colour"], p=[0.1, 0.35, 0.55])
    if sensor == "mono":
        frames, views = frames[..., 1:2], views[..., 1:2]
    elif sensor == "RGGB":
        y, x = np.indices(frames.shape[1:3])
        frames = frames[:, y, x, y % 2 + x % 2, None]
    noise = random.choice([log_uniform(random, 0.5, 1.4), log_uniform(random, 0.5, 4)]) / 255
    spread = noise * np.sqrt(1 + (random.random() < 0.4) * (2.5 * frames.clip(0) - 0.8))
    frames = frames + spread * random.standard_normal(frames.shape, np.float32)
    frames = frames.clip(0, 1).astype(np.float32)
    bayer = "RGGB" if sensor == "RGGB" else None
    return Film(frames.__getitem__, labels, codes, views.shape[1:], exposure, bayer), views
