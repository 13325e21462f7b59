"""Filming: plain video, and light fields with every frame's code proven."""

from capture_station.acquisition.film.filming import film, film_video, watch
from capture_station.acquisition.film.refusals import check_plan

__all__ = ["check_plan", "film", "film_video", "watch"]
