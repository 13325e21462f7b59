"""Moved."""

from capture_station.processing.evaluation import evaluate

__all__ = ["evaluate"]
