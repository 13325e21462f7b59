"""Stack results: making them from takes and folders, rendering them, exporting from them."""

from typing import TYPE_CHECKING, Any

from capture_station.processing.stack.export import (
    Form,
    export_cloud,
    export_depth,
    export_photo,
    export_sharp,
    export_stack,
)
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

if TYPE_CHECKING:
    from capture_station.processing.stack.pipeline import reconstruct
else:

    def __getattr__(name: str) -> Any:
        """Decoders and alignment would be a third of an export's start-up, so they load late."""
        if name != "reconstruct":
            raise AttributeError(name)
        from capture_station.processing.stack.pipeline import reconstruct

        return reconstruct
