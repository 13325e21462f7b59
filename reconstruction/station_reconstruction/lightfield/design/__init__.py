"""Choosing aperture codes. Here codes are 0/1 as (code, row, column), in playing order."""

from station_reconstruction.lightfield.design.coherence import Coherence
from station_reconstruction.lightfield.design.constraints import (
    SHORTEST_CYCLE,
    condition,
    draw_counts,
    is_provable,
    random_codes,
)
from station_reconstruction.lightfield.design.error import design_cost, expected_error
from station_reconstruction.lightfield.design.ordering import smooth_order, viewpoint_step
from station_reconstruction.lightfield.design.search import least_coherent, least_error

__all__ = [
    "SHORTEST_CYCLE",
    "Coherence",
    "condition",
    "design_cost",
    "draw_counts",
    "expected_error",
    "is_provable",
    "least_coherent",
    "least_error",
    "random_codes",
    "smooth_order",
    "viewpoint_step",
]
