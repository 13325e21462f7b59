"""What every set of codes must be: at most half open, provable from brightness, invertible."""

import math

import numpy as np

from station_reconstruction.lightfield.signature import (
    GOOD_STRENGTH,
    resemblance,
    signature_strength,
)

AMPLE_STRENGTH = GOOD_STRENGTH * 4 / 3
LEAST_STEP = 0.16
"""Between neighbours' log brightness: 11 cells against 13. Cells that differ by 20% move a code
by 4%, so a frame's own brightness still tells it from the codes before and after."""
SHORTEST_CYCLE = 9
"""The default for small grids. Fewer codes have too few signatures for each set to get its own."""
_DRAWS = 200
_MOST_RESEMBLANCE = 0.8
"""The phase lock needs 0.89, and uneven cells add a little."""


def draw_counts(
    cells: int, length: int, random: np.random.Generator, unlike: np.ndarray | None = None
) -> np.ndarray:
    """How many cells each of `length` codes opens, so that they spell a strong signature.

    The exposure is set by the brightest code, which is half open. The others are no darker than
    the signature needs. Where flicker can imitate every signature, as with five codes at 25 Hz,
    all are half open, and capture adds marker frames. They cannot pass for the counts `unlike`.
    """
    half = math.ceil(cells / 2)
    for fewest, most in ((round(0.6 * half), half), (round(0.4 * half), half + 1), (1, cells - 1)):
        choices = np.arange(max(fewest, 1), min(most, cells - 1) + 1)
        for _ in range(_DRAWS):
            counts = _walk(choices, length, random)
            alike = unlike is not None and resemblance(counts, unlike) > _MOST_RESEMBLANCE
            if counts.max() >= half and not alike and is_provable(counts):
                return counts
    return np.full(length, half)


def is_provable(counts: np.ndarray) -> bool:
    steps = abs(np.log(counts / np.roll(counts, 1)))
    return bool(steps.min() >= LEAST_STEP and signature_strength(counts) >= AMPLE_STRENGTH)


def _walk(choices: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    """Random counts, each clearly unlike the last if it can be. Brighter ones are likelier."""
    apart = abs(np.log(choices[:, None] / choices)) >= LEAST_STEP
    chances = (apart + 1e-9) * choices**2
    bounds = np.cumsum(chances / chances.sum(axis=1, keepdims=True), axis=1)[:, :-1]
    picks = [int(random.integers(len(choices)))]
    for draw in random.random(length - 1):
        picks.append(int(np.searchsorted(bounds[picks[-1]], draw)))
    return choices[picks]


def random_codes(
    grid: tuple[int, int], counts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """uint8 (..., row, column), given how many cells each code opens as (...)."""
    first_open = np.arange(grid[0] * grid[1]) < counts[..., None]
    return random.permuted(first_open, axis=-1).reshape(*counts.shape, *grid).astype(np.uint8)


def condition(codes: np.ndarray) -> float:
    """By how much inverting the set, as far as it goes, can amplify relative noise."""
    sizes = np.linalg.svd(codes.reshape(len(codes), -1).astype(float), compute_uv=False)
    return float(sizes[0] / max(sizes[-1], 1e-12))


def is_invertible(codes: np.ndarray) -> bool:
    """Without drowning the views in noise. About one random set in five passes, on any grid."""
    return condition(codes) <= codes[0].size ** 1.5
