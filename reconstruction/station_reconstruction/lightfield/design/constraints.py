"""What every set of codes must be: about half open, provable from brightness, invertible."""

import math

import numpy as np

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.signature import GOOD_STRENGTH, signature_strength

AMPLE_STRENGTH = GOOD_STRENGTH * 4 / 3
SHORTEST_CYCLE = 9
"""Fewer codes seldom spell a signature that flickering lamps cannot imitate."""
_DRAWS = 200


def draw_counts(cells: int, length: int, random: np.random.Generator) -> np.ndarray:
    """How many cells each of `length` codes opens: near half, and spelling a strong signature.

    The counts stray from half no further than the signature needs.
    """
    if length < cells:
        raise ReconstructionError(
            f"{length} codes cannot be inverted for {cells} views. Ask for at least {cells}."
        )
    for share in (0.11, 0.16, 0.25):
        spread = max(share * cells, 1.5)
        fewest, most = max(math.ceil(cells / 2 - spread), 1), min(cells / 2 + spread, cells - 1)
        for _ in range(_DRAWS):
            counts = random.integers(fewest, int(most) + 1, length)
            if signature_strength(counts) >= AMPLE_STRENGTH:
                return counts
    raise ReconstructionError(
        f"No cycle of {length} codes of {cells} cells can be proven from its brightness under "
        f"flickering lamps. Ask for more, such as --count {max(length + 2, 13)}."
    )


def random_codes(
    grid: tuple[int, int], counts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """uint8 (..., row, column), given how many cells each code opens as (...)."""
    first_open = np.arange(grid[0] * grid[1]) < counts[..., None]
    return random.permuted(first_open, axis=-1).reshape(*counts.shape, *grid).astype(np.uint8)


def condition(codes: np.ndarray) -> float:
    """By how much inverting the set can amplify relative noise."""
    sizes = np.linalg.svd(codes.reshape(len(codes), -1).astype(float), compute_uv=False)
    return float(sizes[0] / max(sizes[-1], 1e-12))


def is_invertible(codes: np.ndarray) -> bool:
    """Without drowning the views in noise. About one random set in five passes, on any grid."""
    return condition(codes) <= codes[0].size ** 1.5
