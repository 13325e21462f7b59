"""Stack results: making them from takes and folders, rendering them, exporting from them."""

from capture_station.processing.stack.export import (
    Form,
    export_cloud,
    export_depth,
    export_photo,
    export_sharp,
    export_stack,
)
from capture_station.processing.stack.pipeline import reconstruct
from capture_station.processing.stack.result import StackResult

__all__ = [
    "Form",
    "StackResult",
    "export_cloud",
    "export_depth",
    "export_photo",
    "export_sharp",
    "export_stack",
    "reconstruct",
]
