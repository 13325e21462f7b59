"""From a plan to an empty take, and whether a bench may go on with an earlier one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capture_station.acquisition.burst.shots import expand, focus_counts
from capture_station.acquisition.film import check_plan
from capture_station.config.bench import Bench
from capture_station.config.plan import Plan, StackPlan
from capture_station.daemon.instruments import roles_for
from capture_station.errors import InputError
from capture_station.storage import calibration
from capture_station.storage.records import PlannedShot, TakeManifest
from capture_station.storage.take import Take
from capture_station.storage.writer import create_take

Identities = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Prepared:
    """All that follows from a plan and a bench file, with no device."""

    planned: int
    calibration_file: Path | None
    shots: list[PlannedShot] = field(default_factory=list)
    focus_counts: list[int] = field(default_factory=list)
    codes: list[list[list[int]]] = field(default_factory=list)


def current_calibration(bench: Bench) -> calibration.Calibration:
    file = bench.locate(bench.calibration)
    return calibration.load(file) if file.exists() else calibration.Calibration()


def prepare(bench: Bench, plan: Plan) -> Prepared:
    roles_for(bench, plan.kind)
    known = calibration.Calibration() if plan.target else current_calibration(bench)
    file = bench.locate(bench.calibration)
    if isinstance(plan, StackPlan):
        counts = focus_counts(bench, plan, known.lens)
        shots = expand(bench, plan, counts)
        return Prepared(len(shots), file if known.lens else None, shots, counts)
    codes = check_plan(bench, plan).codes
    if known.rig:
        layout = bench.panel.model_dump(mode="json")
        known.rig.check(grid=codes.shape[1:], region=plan.region, layout=layout)
    return Prepared(plan.frame_count, file if known.rig else None, codes=codes.tolist())


def describe_bench(bench: Bench, identities: Identities) -> dict[str, Any]:
    """The part of a take's manifest that says where it was made."""
    return {
        "bench": bench.model_dump(mode="json", exclude={"network"}),
        "bench_file": str(bench.path),
        "devices": identities,
        "simulated": any(identity["simulated"] for identity in identities.values()),
    }


def begin(folder: Path, bench: Bench, plan: Plan, identities: Identities) -> None:
    prepared = prepare(bench, plan)
    if prepared.calibration_file:
        known = calibration.load(prepared.calibration_file)
        if known.lens and plan.kind == "stack":
            known.lens.check(name=identities["still_camera"]["details"].get("lens"))
        if known.rig and plan.kind == "lightfield":
            known.rig.check(camera=identities["video_camera"]["model"])
    manifest = TakeManifest(
        kind=plan.kind,
        plan=plan.model_dump(mode="json", exclude_none=True),
        planned=prepared.planned,
        shots=prepared.shots,
        focus_counts=prepared.focus_counts,
        codes=prepared.codes,
        **describe_bench(bench, identities),
    )
    create_take(folder, manifest, prepared.calibration_file)


def check_same_bench(take: Take, bench: Bench, plan: Plan, identities: Identities) -> None:
    """Refuse to add frames that would not match the take's earlier ones."""
    manifest, now = take.manifest, bench.model_dump(mode="json")
    table = "lens" if isinstance(plan, StackPlan) else "panel"
    pairs = [
        (f"[{table}] {key}", then, now[table].get(key))
        for key, then in manifest.bench[table].items()
        if key not in ("codes", "sequence")
    ]
    for role, then in manifest.devices.items():
        found = identities.get(role, {"details": {}})
        pairs += [(f"{role} {k}", then[k], found.get(k)) for k in ("model", "serial", "simulated")]
        pairs += [(f"{role} lens", then["details"].get("lens"), found["details"].get("lens"))]
    changes = [f"{what} was {then} and is {value}" for what, then, value in pairs if then != value]
    if plan.kind == "lightfield" and check_plan(bench, plan).codes.tolist() != manifest.codes:
        changes.append(f"the code set {plan.codes!r} changed")
    if changes:
        raise InputError(
            f"{take.path} was begun on a different bench: {'; '.join(changes)}. "
            "Put the bench back as it was, or capture a new take."
        )
