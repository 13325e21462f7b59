"""Choosing aperture codes. Here codes are 0/1 as (code, row, column), in playing order."""

from station_reconstruction.lightfield.design.coherence import Coherence
from station_reconstruction.lightfield.design.constraints import (
    SHORTEST_CYCLE,
    condition,
    draw_counts,
    random_codes,
)
from station_reconstruction.lightfield.design.ordering import smooth_order, viewpoint_step
from station_reconstruction.lightfield.design.search import least_coherent, least_error

__all__ = [
    "SHORTEST_CYCLE",
    "Coherence",
    "condition",
    "draw_counts",
    "least_coherent",
    "least_error",
    "random_codes",
    "smooth_order",
    "viewpoint_step",
]
