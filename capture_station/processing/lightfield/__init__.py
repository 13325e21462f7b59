"""Light-field results: making them from takes and folders, reading them, exporting from them."""

from capture_station.processing.lightfield.exports import (
    export_disparity,
    export_photo,
    export_views,
)
from capture_station.processing.lightfield.pipeline import reconstruct
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.processing.lightfield.video import export_video

__all__ = [
    "LightFieldResult",
    "export_disparity",
    "export_photo",
    "export_video",
    "export_views",
    "reconstruct",
]
