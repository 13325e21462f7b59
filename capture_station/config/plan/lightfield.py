"""A light-field plan."""

from typing import Annotated, Literal

from capture_station.config.plan.video import ExposureOrAuto, FilmPlan
from capture_station.config.validation import AnyCase


class LightFieldPlan(FilmPlan):
    kind: Literal["lightfield"] = "lightfield"
    exposure_s: ExposureOrAuto = 0.015
    codes: Annotated[str, AnyCase] = "default"
    """The name of a running order."""
