"""Plan files: what to capture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import PlainSerializer, PlainValidator

from capture_station.config.plan.base import BasePlan, ManualPlan
from capture_station.config.plan.lightfield import LightFieldPlan
from capture_station.config.plan.patterns import PatternsPlan
from capture_station.config.plan.stack import ListedShot, StackPlan
from capture_station.config.plan.video import VideoPlan
from capture_station.config.validation import nearest, read_toml, validate
from capture_station.errors import InputError

__all__ = [
    "BasePlan",
    "LightFieldPlan",
    "ListedShot",
    "PatternsPlan",
    "Plan",
    "StackPlan",
    "VideoPlan",
    "load_plan",
    "parse_plan",
]

Plan = StackPlan | LightFieldPlan | VideoPlan | PatternsPlan
"""The table of kinds. Each is run by the module of its name in `acquisition.kinds`."""
KINDS: dict[str, type[Plan]] = {m.model_fields["kind"].default: m for m in get_args(Plan)}


def _restored(kinds: Mapping[str, type[BasePlan]], plan: Any) -> BasePlan:
    if isinstance(plan, BasePlan):
        return plan
    if not isinstance(plan, dict) or (kind := str(plan.get("kind", "manual"))) not in kinds:
        raise ValueError("it is no plan of a known kind")
    return kinds[kind].model_validate(plan)


_AS_KEYS = PlainSerializer(BasePlan.as_keys)
StoredPlan = Annotated[Plan, PlainValidator(lambda plan: _restored(KINDS, plan)), _AS_KEYS]
"""A plan as a field of a stored or sent model."""
TakePlan = Annotated[
    Plan | ManualPlan,
    PlainValidator(lambda plan: _restored({**KINDS, "manual": ManualPlan}, plan)),
    _AS_KEYS,
]


def parse_plan(data: Mapping[str, Any], source: str | Path = "plan") -> Plan:
    if "kind" not in data:
        kinds = ", ".join(f'"{kind}"' for kind in KINDS)
        raise InputError(f"{source}: kind is missing. Add kind = one of {kinds}.")
    kind = str(data["kind"]).strip().lower()
    if kind not in KINDS:
        raise InputError(f"{source}: unknown kind {kind!r:.80}. {nearest(kind, list(KINDS))}")
    return validate(KINDS[kind], {**data, "kind": kind}, source)


def load_plan(path: Path | str, *, locate: bool = True) -> Plan:
    """Paths in the plan count from its file's folder, or stay as written without `locate`."""
    path = Path(path)
    plan = parse_plan(read_toml(path), path)
    return plan.located(lambda p: (path.parent / p.expanduser()).resolve()) if locate else plan
