"""How long a plan takes and how much disk it needs, learned from the bench's earlier takes."""

import logging
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from capture_station.acquisition import takes
from capture_station.acquisition.kinds import Expansion, Experience, Kind, kind_for
from capture_station.client.address import Home
from capture_station.config.bench import Bench
from capture_station.config.plan import Plan
from capture_station.storage.files import size_on_disk, write_durably
from capture_station.storage.records import Metering
from capture_station.storage.take import Take

log = logging.getLogger(__name__)

_HISTORY = TypeAdapter(dict[str, Experience])


def _history(bench: Bench) -> dict[str, Experience]:
    with suppress(OSError, ValueError):
        return _HISTORY.validate_json((Home(bench.path).state / "history.json").read_bytes())
    return {}


def _key(kind: Kind[Any], expansion: Expansion) -> str:
    """Takes teach each other if they agree in devices, kind and the size of their pictures."""
    drivers = [choice.driver for choice in kind.bench.devices.values()]
    return f"{drivers} {kind.plan.kind} {kind.estimate(expansion, Experience()).bytes_each:.0f}"


def estimate(bench: Bench, plan: Plan) -> dict[str, Any]:
    """The dry run, as JSON values. `seconds` and `bytes` cover waits and repeats too."""
    kind = kind_for(bench, plan)
    expansion = takes.expand(kind)
    learned = _history(bench).get(_key(kind, expansion))
    experience = learned or Experience()
    cost = kind.estimate(expansion, experience)
    overheads = {name: s * experience.overhead_ratio for name, s in cost.overheads_s.items()}
    parts = overheads | cost.fixed_s
    take_s = sum(parts.values())
    bytes_each = experience.bytes_each or cost.bytes_each
    return {
        "kind": plan.kind,
        "planned": expansion.planned,
        "shots": [],
        "focus_steps": 0,
        "metered": False,
        **cost.details,
        "size": cost.size,
        "takes": plan.repeat,
        "parts": parts,
        "seconds": plan.wait_s + take_s + (plan.repeat - 1) * max(take_s, plan.interval_s),
        "bytes": round(plan.repeat * expansion.planned * bytes_each),
        "learned": learned is not None,
        "simulated": bench.simulated,
    }


def learn(kind: Kind[Any], take: Take, ended: float) -> None:
    """Take note of a take that has just run from start to end without a break."""
    manifest = take.manifest
    expansion = Expansion(
        manifest.planned,
        shots=manifest.shots,
        focus_counts=manifest.focus_counts,
        codes=manifest.codes,
        patterns=manifest.patterns,
        details=manifest.details,
    )
    metered = next((metering.base.brightness for metering in take.all(Metering)), None)
    cost = kind.estimate(expansion, Experience(metered_brightness=metered))
    overhead_s = max(ended - manifest.created - sum(cost.fixed_s.values()), 0)
    ratio = overhead_s / (sum(cost.overheads_s.values()) or 1)
    history, key = _history(kind.bench), _key(kind, expansion)
    before = history.get(key, Experience(overhead_ratio=ratio))
    history[key] = Experience(
        overhead_ratio=(before.overhead_ratio + ratio) / 2,
        bytes_each=size_on_disk(take.path) / max(take.saved, 1),
        metered_brightness=metered,
    )
    try:
        write_durably(Home(kind.bench.path).state / "history.json", _HISTORY.dump_json(history))
    except OSError as error:
        log.warning("Could not note this take's pace: %s", error)
