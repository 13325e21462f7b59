"""Everything that a script needs. docs/scripting.md shows it in use."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from capture_station.client import Client, Event, Hold, Job, Picture, connect, connect_remote
from capture_station.config.plan import (
    LightFieldPlan,
    ListedShot,
    PatternsPlan,
    StackPlan,
    VideoPlan,
    load_plan,
)
from capture_station.errors import StationError, as_station_errors
from capture_station.processing import lightfield, stack
from capture_station.processing.evaluation import Evaluation, MethodScore, evaluate
from capture_station.processing.export import export
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.sources import kind_of, open_result, read_photo
from capture_station.processing.stack import StackResult
from capture_station.storage.take import Take

if TYPE_CHECKING:
    import xarray as xr

__all__ = [
    "Client",
    "Evaluation",
    "Event",
    "Hold",
    "Job",
    "LightFieldPlan",
    "LightFieldResult",
    "ListedShot",
    "MethodScore",
    "PatternsPlan",
    "Picture",
    "StackPlan",
    "StackResult",
    "StationError",
    "Take",
    "VideoPlan",
    "connect",
    "connect_remote",
    "evaluate",
    "export",
    "load_plan",
    "open_array",
    "open_result",
    "read_photo",
    "reconstruct",
]


def open_array(path: Path | str) -> "xr.DataArray":
    """A take or a time-lapse as one lazy array with named coordinates."""
    from capture_station.processing import labelled_arrays

    with as_station_errors():
        return labelled_arrays.open_array(path)


def reconstruct(
    source: Take | Path | str | np.ndarray | Sequence[np.ndarray],
    out: Path | str | None = None,
    **options: Any,
) -> StackResult | LightFieldResult:
    """Make a result of either kind from a take, a plain folder or file, or arrays.

    With no `out`, the result lies in a temporary folder for as long as it is in use.

    Both kinds take `method` (a name or an object) and its own options, `transfer`, `workers`,
    `scheduler` and `progress`. A stack also takes `align`, `focus_steps` and `prior`; a light field
    takes `frames` (a slice), `region` and `exact`.

    Arrays are (picture, y, x[, channel]). With `codes`, and perhaps `labels`, they are a light
    field's frames. Otherwise they are a stack's shots, perhaps with `settings` and `gains`.
    """
    with as_station_errors():
        if isinstance(source, Take | str | PathLike):
            coded = (
                kind_of(source.path if isinstance(source, Take) else Path(source)) == "lightfield"
            )
        else:
            coded = "codes" in options
        pipeline: Callable[..., Any] = lightfield.reconstruct if coded else stack.reconstruct
        return pipeline(source, out, **options)
