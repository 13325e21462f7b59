"""From a plan to an empty take, and whether a bench may go on with an earlier one."""

from pathlib import Path
from typing import Any

from capture_station.acquisition.devices import Devices
from capture_station.acquisition.kinds.base import Expansion, Identities, Kind
from capture_station.config.bench import Bench
from capture_station.errors import InputError
from capture_station.storage.records import TakeManifest
from capture_station.storage.take import Take
from capture_station.storage.writer import create_take


def expand(kind: Kind[Any]) -> Expansion:
    """The plan's expansion, after every refusal that needs no device."""
    if kind.plan.reconstruct and not kind.reconstructs:
        raise InputError(f"A {kind.plan.kind} take has no reconstruction. Remove `reconstruct`.")
    return kind.expand()


def describe_bench(bench: Bench, identities: Identities) -> dict[str, Any]:
    """The part of a take's manifest that says where it was made."""
    return {
        "bench": bench.model_dump(mode="json", exclude={"network"}),
        "bench_file": str(bench.path),
        "devices": identities,
        "simulated": any(identity["simulated"] for identity in identities.values()),
    }


def begin(folder: Path, kind: Kind[Any], devices: Devices, identities: Identities) -> None:
    bench, expansion = kind.bench, expand(kind)
    kind.check(devices, identities)
    manifest = TakeManifest(
        kind=kind.plan.kind,
        plan=kind.plan,
        planned=expansion.planned,
        shots=expansion.shots,
        focus_counts=expansion.focus_counts,
        codes=expansion.codes,
        patterns=expansion.patterns,
        details=expansion.details,
        **describe_bench(bench, identities),
    )
    calibration = bench.locate(bench.calibration) if expansion.calibrated else None
    create_take(folder, manifest, calibration, expansion.attachments)


def check_same_bench(take: Take, kind: Kind[Any], identities: Identities) -> None:
    """Refuse to add frames that would not match the take's earlier ones."""
    pairs = []
    for role, then in take.manifest.devices.items():
        now = identities.get(role, {"details": {}})
        pairs += [(f"{role} {k}", then[k], now.get(k)) for k in ("model", "serial", "simulated")]
        pairs += [(f"{role} lens", then["details"].get("lens"), now["details"].get("lens"))]
    changes = [f"{what} was {then} and is {now}" for what, then, now in pairs if then != now]
    if changes := [*kind.resume(take), *changes]:
        raise InputError(
            f"{take.path} was begun on a different bench: {'; '.join(changes)}. "
            "Put the bench back as it was, or capture a new take."
        )
