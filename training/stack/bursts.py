"""Random bursts: a scene, the shots, the true lens, and a slightly wrong idea of it."""

import numpy as np
import torch

from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import ThinLens
from training.stack.scenes import scene
from training.textures import log_uniform

STEPS = 45
TARGETS = 5
"""The all-in-focus picture, then photos."""


def focus_only(random):
    count = random.choice([2, 3, 4, 5, 6, 6, 6, 7, 8, 8, 8, 10, 12, 16])
    inset = random.choice([0, 0, random.uniform(0, 0.6)]) * STEPS / (count + 1)
    focus = np.linspace(inset, STEPS - 1 - inset, count)
    focus += random.normal(size=count) * random.choice([0.05, 0.05, 0.25]) * STEPS / count
    return np.c_[focus, np.full(count, 2.2)]


def two_apertures(random):
    count = random.choice([3, 4, 6, 8, 8, 8])
    focus = np.linspace(random.uniform(0, 4), STEPS - random.uniform(1, 5), count)
    wide, narrow = (
        2.2 * random.choice([1, log_uniform(random, 1, 1.5)]),
        log_uniform(random, 4.5, 16),
    )
    return np.array([(mark, f_number) for mark in focus for f_number in (wide, narrow)])


def scattered(random):
    count = random.choice([3, 4, 6, 8, 8, 8, 12, 16, 16, 16])
    focus = (np.arange(count) + random.random(count)) / count * 1.2 - 0.1
    # Golden-ratio steps spread the apertures as a good design does.
    spread = (random.random() + 0.618 * np.arange(count) + 0.15 * random.normal(size=count)) % 1
    f_numbers = (2.0 * 11**spread ** random.uniform(0.9, 1.7)).clip(2.2, 16)
    return np.c_[focus.clip(0, 1) * (STEPS - 1), f_numbers]


def burst(random):
    plan = random.choice([focus_only, two_apertures, scattered], p=[0.45, 0.22, 0.33])
    shots = plan(random)
    one_aperture = plan is focus_only and random.random() < 0.93
    f_numbers = (2.0 * 8 ** random.random(TARGETS)).clip(2.2, 2.2 if one_aperture else 16)
    targets = np.c_[random.uniform(0, STEPS - 1, TARGETS), f_numbers]
    targets[0] = 0, np.inf
    # How far lens and camera stray from the model: 0 is an ideal lens on a granite table.
    rough = random.uniform(0.1, 1) * (random.random() < (0.85 if plan is focus_only else 0.4))
    widest = log_uniform(random, 10, 28) if random.random() < 0.75 else log_uniform(random, 3, 40)
    blur = widest * 2.2 / STEPS
    core = random.uniform(0, 0.7) * (rough > 0 or random.random() < 0.3)
    assumed = ThinLens(
        blur * np.exp(random.normal() * (0.04 + 0.12 * rough)),
        softness=random.uniform(0, 0.15 + 0.5 * rough),
        cusp=float(np.clip(1.1 - 3 * core + 0.2 * random.normal(), 0, 1)),
    )
    settings = np.vstack([targets, shots])
    settings[TARGETS:, 0] += random.normal(size=len(shots)) * 0.06 * rough * STEPS / len(shots)
    light, depth = scene(random)
    return {
        "light": torch.tensor(light),
        "depth": torch.tensor(depth * (STEPS - 1)),
        "settings": torch.tensor(settings).float(),
        "targets": targets,
        "estimator": LinearEstimator(assumed, shots, STEPS, np.ones(len(shots))),
        "blur": blur,
        "core": float(core),
        "rough": float(rough),
    }
