"""Plan files: what to capture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from capture_station.config.plan.lightfield import LightFieldPlan
from capture_station.config.plan.stack import ListedShot, StackPlan
from capture_station.config.validation import nearest, read_toml, validate
from capture_station.errors import InputError

__all__ = ["LightFieldPlan", "ListedShot", "Plan", "StackPlan", "load_plan", "parse_plan"]

Plan = StackPlan | LightFieldPlan
_KINDS: dict[str, type[StackPlan] | type[LightFieldPlan]] = {
    "stack": StackPlan,
    "lightfield": LightFieldPlan,
}


def parse_plan(data: Mapping[str, Any], source: str | Path = "plan") -> Plan:
    if "kind" not in data:
        raise InputError(f'{source}: kind is missing. Add kind = "stack" or kind = "lightfield".')
    kind = str(data["kind"]).strip().lower()
    if kind not in _KINDS:
        raise InputError(f"{source}: unknown kind {kind!r:.80}. {nearest(kind, list(_KINDS))}")
    plan: Plan = validate(_KINDS[kind], {**data, "kind": kind}, source)  # type: ignore[assignment]
    return plan


def load_plan(path: Path) -> Plan:
    return parse_plan(read_toml(path), path)
