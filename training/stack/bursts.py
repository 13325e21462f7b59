"""Random bursts: the shots, the true lens, and a slightly wrong idea of it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from station_reconstruction.stack.defocus.lens import ThinLens
from training.textures import log_uniform

STEPS = 45
TARGETS = 4
WIDEST = 2.2


@dataclass(frozen=True)
class BurstPlan:
    """Settings are (setting, [focus, f-number]). `actual` has the targets, then the shots."""

    shots: np.ndarray
    targets: np.ndarray
    actual: np.ndarray
    assumed: ThinLens
    blur: float
    """The true blur radius in px per focus step at f/1."""
    core: float
    """The spread in px of a point that is in focus."""
    rough: float
    """How far lens and camera stray from the model: 0 is an ideal lens on a granite table."""


def focus_only(random: Generator) -> np.ndarray:
    count = random.choice([2, 3, 4, 5, 5, 5, 6, 6, 6, 7, 8, 8, 8, 10, 12, 16])
    inset = random.choice([0, 0, random.uniform(0, 0.6)]) * STEPS / (count + 1)
    focus = np.linspace(inset, STEPS - 1 - inset, count)
    focus += random.normal(size=count) * random.choice([0, 0.05, 0.25]) * STEPS / count
    return np.c_[focus, np.full(count, WIDEST)]


def two_apertures(random: Generator) -> np.ndarray:
    count = random.choice([3, 4, 6, 8, 8, 8])
    focus = np.linspace(random.uniform(0, 4), STEPS - random.uniform(1, 5), count)
    narrow = log_uniform(random, 4.5, 16)
    return np.array([(mark, f_number) for mark in focus for f_number in (WIDEST, narrow)])


def scattered(random: Generator) -> np.ndarray:
    count = random.choice([3, 4, 6, 8, 8, 8, 12, 16, 16, 16])
    focus = (np.arange(count) + random.random(count)) / count * 1.2 - 0.1
    # Golden-ratio steps spread the apertures as a good design does.
    spread = (random.random() + 0.618 * np.arange(count) + 0.15 * random.normal(size=count)) % 1
    f_numbers = (2.0 * 11**spread ** random.uniform(0.9, 1.7)).clip(WIDEST, 16)
    return np.c_[focus.clip(0, 1) * (STEPS - 1), f_numbers]


def plan_burst(random: Generator) -> BurstPlan:
    choose = (focus_only, two_apertures, scattered)[random.choice(3, p=[0.58, 0.22, 0.2])]
    shots = choose(random)
    f_numbers = (2.0 * 8 ** random.random(TARGETS)).clip(shots[:, 1].min(), 16)
    targets = np.c_[random.uniform(0, STEPS - 1, TARGETS), f_numbers]
    if choose is not focus_only:
        targets[0] = 0, np.inf
    elif random.random() < 0.9:
        targets[:, 1] = WIDEST
    rough = random.uniform(0.1, 1) * (random.random() < (0.9 if choose is focus_only else 0.4))
    widest = log_uniform(random, 9, 28) if random.random() < 0.6 else log_uniform(random, 3, 36)
    blur = widest * WIDEST / STEPS
    core = random.uniform(0, 0.7) * (rough > 0 or random.random() < 0.3)
    assumed = ThinLens(
        blur * np.exp(random.normal() * (0.04 + 0.12 * rough)),
        softness=random.uniform(0, 0.15 + 0.7 * rough),
        cusp=float(np.clip(1.1 - 3 * core + 0.2 * random.normal(), 0, 1)),
    )
    actual = np.vstack([targets, shots])
    actual[:, 0] += random.normal(size=len(actual)) * 0.06 * rough * STEPS / len(shots)
    return BurstPlan(shots, targets, actual, assumed, blur, float(core), float(rough))
