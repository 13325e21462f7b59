"""Light-field results: making them, and rendering from them."""

from typing import TYPE_CHECKING, Any

from capture_station.processing.lightfield.result import LightFieldResult

__all__ = ["LightFieldResult", "reconstruct"]

if TYPE_CHECKING:
    from capture_station.processing.lightfield.pipeline import reconstruct
else:

    def __getattr__(name: str) -> Any:
        """Whoever only reads a result need not wait for the decoders to load."""
        if name != "reconstruct":
            raise AttributeError(name)
        from capture_station.processing.lightfield.pipeline import reconstruct

        return reconstruct
