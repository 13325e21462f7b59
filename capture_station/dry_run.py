"""What a plan will cost, to capture and then to reconstruct. It touches no device."""

from collections.abc import Callable
from typing import Any

from capture_station.acquisition.estimate import estimate
from capture_station.acquisition.sensors import frame_size, photo_size
from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan, Plan, StackPlan
from capture_station.processing.cost import ReconstructionCost, lightfield_cost, stack_cost


def _of_stack(bench: Bench, plan: StackPlan, shots: int) -> ReconstructionCost:
    return stack_cost(
        shots, photo_size(bench, plan.format).shape, 1 if plan.format == "jpeg" else 2
    )


def _of_lightfield(bench: Bench, plan: LightFieldPlan, frames: int) -> ReconstructionCost:
    return lightfield_cost(frames, bench.panel.grid, frame_size(bench, plan.region).shape)


_COSTS: dict[str, Callable[..., ReconstructionCost]] = {
    "stack": _of_stack,
    "lightfield": _of_lightfield,
}


def dry_run(bench: Bench, plan: Plan) -> dict[str, Any]:
    """As JSON values. `reconstruction` covers all the takes, or is None if they have none."""
    report = estimate(bench, plan) | {"reconstruction": None}
    if (cost_of := _COSTS.get(plan.kind)) and not plan.target:
        cost = cost_of(bench, plan, report["planned"])
        report["reconstruction"] = {
            "seconds": plan.repeat * cost.seconds,
            "bytes": round(plan.repeat * cost.bytes),
        }
    return report
