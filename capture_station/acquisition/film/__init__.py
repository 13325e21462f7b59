"""The light-field run: filming through the panel, with every frame's code proven."""

from capture_station.acquisition.film.filming import film, watch
from capture_station.acquisition.film.rig import check_plan

__all__ = ["check_plan", "film", "watch"]
