"""The time and space that a reconstruction takes, known before there is a take.

Times are those of the default methods on the machine of docs/light-field-costs.md.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from station_reconstruction.cores import cores

START_S = 1.5
STACK_NS_PER_VALUE = 18
"""One core's time, over the values in all shots."""
LIGHTFIELD_NS_PER_VALUE = 40
"""One core's time, over the values in all views, when everything moves."""
MOST_STACK_CORES = 8
"""A stack's tiles are computed by threads, and more of those would take over 2 GB."""
COMPACT_BYTES_PER_VALUE = 0.28
"""Of a detailed scene that moves all over, filmed with noise of 1/255."""
_MOST_MAPS = 3


class ReconstructionCost(NamedTuple):
    seconds: float
    bytes: int


def stack_cost(shots: int, shape: Sequence[int], value_bytes: int = 2) -> ReconstructionCost:
    """`shape` is (height, width, channels). RAW shots are stored in 2 bytes a value, JPEGs in 1."""
    height, width, channels = shape
    work_s = shots * math.prod(shape) * STACK_NS_PER_VALUE / 1e9
    per_pixel = channels * (value_bytes * shots + 4) + 5
    return ReconstructionCost(
        START_S + work_s / min(cores(), MOST_STACK_CORES), round(1.15 * per_pixel * width * height)
    )


def lightfield_cost(
    frames: int, grid: Sequence[int], shape: Sequence[int], exact: bool = False
) -> ReconstructionCost:
    """`shape` is a view's (height, width, channels). Whatever stands still costs less."""
    pixels, planes = shape[0] * shape[1], math.prod(grid) * shape[2]
    if exact:
        each = pixels * (2 * planes + 4 * _MOST_MAPS) + 4096
    else:
        each = round(pixels * (COMPACT_BYTES_PER_VALUE * planes + 1)) + 4 * planes**2 + 4096
    work_s = frames * pixels * planes * LIGHTFIELD_NS_PER_VALUE / 1e9
    return ReconstructionCost(START_S + work_s / cores(), frames * each)
