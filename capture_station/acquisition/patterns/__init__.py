"""Showing a user's pictures on the panel, with a frame for each."""

from capture_station.acquisition.patterns.projector import Projector
from capture_station.acquisition.patterns.sequence import order_on_board, show_patterns

__all__ = ["Projector", "order_on_board", "show_patterns"]
