"""TEMPORARY."""

from capture_station.acquisition.estimate import estimate

__all__ = ["estimate"]
