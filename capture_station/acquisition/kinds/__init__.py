"""The kinds of plan. Each is a module named after it, whose `KIND` implements `Kind`."""

from importlib import import_module
from typing import Any

from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Kind
from capture_station.config.bench import Bench
from capture_station.config.plan import Plan

__all__ = ["Estimate", "Expansion", "Experience", "Kind", "kind_for"]


def kind_for(bench: Bench, plan: Plan) -> Kind[Any]:
    """Refuses a bench that lacks the plan's devices."""
    kind: Kind[Any] = import_module(f"{__name__}.{plan.kind}").KIND(bench, plan)
    return kind
