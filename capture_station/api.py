"""Everything that a script needs. docs/scripting.md shows it in use."""

from pathlib import Path
from typing import Any

from capture_station.client import Client, Event, Hold, Job, Picture, connect, connect_remote
from capture_station.config.plan import LightFieldPlan, ListedShot, StackPlan, load_plan
from capture_station.errors import StationError, as_station_errors
from capture_station.processing import lightfield, stack
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.sources import kind_of, open_result, read_photo
from capture_station.processing.stack import StackResult
from capture_station.storage.take import Take

__all__ = [
    "Client",
    "Event",
    "Hold",
    "Job",
    "LightFieldPlan",
    "LightFieldResult",
    "ListedShot",
    "Picture",
    "StackPlan",
    "StackResult",
    "StationError",
    "Take",
    "connect",
    "connect_remote",
    "load_plan",
    "open_result",
    "read_photo",
    "reconstruct",
]


def reconstruct(
    source: Path | str, out: Path | str, **options: Any
) -> StackResult | LightFieldResult:
    """Make a result from a take or a plain folder of either kind.

    Both kinds take `method`, `scheduler` and `progress`. A stack also takes `align`, `focus_steps`
    and `prior`; a light field takes `frames` (a slice), `window` and `dictionary`.
    """
    with as_station_errors():
        if kind_of(Path(source)) == "lightfield":
            return lightfield.reconstruct(source, out, **options)
        return stack.reconstruct(source, out, **options)
