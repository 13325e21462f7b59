"""TEMPORARY."""

from capture_station.acquisition.failures import as_station_error

__all__ = ["as_station_error"]
