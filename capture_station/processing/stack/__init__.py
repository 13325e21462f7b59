"""Stack results: making them, and rendering from them."""

from typing import TYPE_CHECKING, Any

from capture_station.processing.stack.result import StackResult

__all__ = ["StackResult", "reconstruct"]

if TYPE_CHECKING:
    from capture_station.processing.stack.pipeline import reconstruct
else:

    def __getattr__(name: str) -> Any:
        """Decoders and alignment would be a third of an export's start-up, so they load late."""
        if name != "reconstruct":
            raise AttributeError(name)
        from capture_station.processing.stack.pipeline import reconstruct

        return reconstruct
