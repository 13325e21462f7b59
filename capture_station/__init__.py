"""Capture and reconstruction for an optics bench. Scripts start from `capture_station.api`."""

__version__ = "0.2.0"
