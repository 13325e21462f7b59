"""How long a plan takes and how much disk it needs, learned from the bench's earlier takes."""

import logging
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from capture_station.acquisition.burst.exposure import ideal
from capture_station.acquisition.burst.shooting import FIRST_GUESS_S, base_f_number
from capture_station.client.address import Home
from capture_station.config.bench import Bench
from capture_station.config.plan import Plan, StackPlan
from capture_station.daemon.takes import Prepared, prepare
from capture_station.storage.files import size_on_disk, write_durably
from capture_station.storage.records import End, Metering, PlannedShot, Settings
from capture_station.storage.take import Take

log = logging.getLogger(__name__)


class _Guesses(NamedTuple):
    """For a bench with no history."""

    travel_s_per_count: float
    download_s: float
    photo_bytes: float
    video_pixels: int


_REAL = _Guesses(0.1, 1.5, 12e6, 800 * 600)
"""A Canon lens's small steps, a 10 MP RAW file over USB 2, and the reference video camera."""
_SIMULATED = _Guesses(0.002, 0.6, 0.8e6, 320 * 240)
_SIZE_OVER_RAW = {"raw": 1.0, "jpeg": 0.3, "both": 1.3}
_VIDEO_START_S = 2.5


class Experience(BaseModel):
    overhead_ratio: float = 1.0
    """Measured over guessed time for all but the exposures."""
    bytes_each: float | None = None
    metered_brightness: float | None = None


_HISTORY = TypeAdapter(dict[str, Experience])


def _history(bench: Bench) -> dict[str, Experience]:
    with suppress(OSError, ValueError):
        return _HISTORY.validate_json((Home(bench.path).state / "history.json").read_bytes())
    return {}


def _key(bench: Bench, plan: Plan) -> str:
    drivers = [choice.driver for choice in bench.devices.values()]
    return f"{drivers} {plan.format if isinstance(plan, StackPlan) else plan.region}"


def _guesses(bench: Bench) -> _Guesses:
    return _SIMULATED if bench.simulated else _REAL


def _overheads_s(bench: Bench, plan: Plan, shots: list[PlannedShot]) -> dict[str, float]:
    if not isinstance(plan, StackPlan):
        return {"start_s": _VIDEO_START_S}
    guesses = _guesses(bench)
    counts = bench.lens.travel_counts / 4 + shots[-1].count  # homing uses the large steps
    releases = len(shots) + (0 if plan.exposure_s else 2)
    return {
        "travel_s": counts * guesses.travel_s_per_count,
        "download_s": releases * guesses.download_s,
    }


def estimate(bench: Bench, plan: Plan) -> dict[str, Any]:
    """The dry run, as JSON values. `seconds` and `bytes` cover waits and repeats too."""
    prepared = prepare(bench, plan)
    learned = _history(bench).get(_key(bench, plan))
    experience = learned or Experience()
    overheads = _overheads_s(bench, plan, prepared.shots)
    parts = {name: seconds * experience.overhead_ratio for name, seconds in overheads.items()}
    shots = []
    if isinstance(plan, StackPlan):
        shots = _exposed(bench, plan, prepared, experience)
        parts["exposure_s"] = sum(shot["exposure_s"] for shot in shots)
        guessed_bytes = _guesses(bench).photo_bytes * _SIZE_OVER_RAW[plan.format]
    else:
        parts["filming_s"] = plan.frame_count / plan.rate_hz
        pixels = plan.region[2] * plan.region[3] if plan.region else _guesses(bench).video_pixels
        guessed_bytes = 2 * pixels
    take_s = sum(parts.values())
    return {
        "kind": plan.kind,
        "planned": prepared.planned,
        "shots": shots,
        "focus_steps": len(prepared.focus_counts),
        "metered": isinstance(plan, StackPlan) and not plan.exposure_s,
        "takes": plan.repeat,
        "parts": parts,
        "seconds": plan.wait_s + take_s + (plan.repeat - 1) * max(take_s, plan.interval_s),
        "bytes": round(plan.repeat * prepared.planned * (experience.bytes_each or guessed_bytes)),
        "learned": learned is not None,
        "simulated": bench.simulated,
    }


def _exposed(
    bench: Bench, plan: StackPlan, prepared: Prepared, experience: Experience
) -> list[dict[str, Any]]:
    f_number = base_f_number(plan, bench.lens.f_numbers)
    as_last_metered = (experience.metered_brightness or 0) * f_number**2 / plan.iso
    base = Settings(f_number, plan.exposure_s or as_last_metered or FIRST_GUESS_S, plan.iso)
    return [asdict(shot) | asdict(ideal(shot, base)) for shot in prepared.shots]


def learn(bench: Bench, plan: Plan, take: Take) -> None:
    """Take note of a take that ran from start to end without a break."""
    if isinstance(plan, StackPlan):
        exposing_s = sum(shot.asked.exposure_s for shot in take.shots)
    else:
        exposing_s = plan.frame_count / plan.rate_hz
    overhead_s = max(take.all(End)[-1].time - take.manifest.created - exposing_s, 0)
    ratio = overhead_s / sum(_overheads_s(bench, plan, take.manifest.shots).values())
    history, key = _history(bench), _key(bench, plan)
    before = history.get(key, Experience(overhead_ratio=ratio))
    metered = isinstance(plan, StackPlan) and not plan.exposure_s
    history[key] = Experience(
        overhead_ratio=(before.overhead_ratio + ratio) / 2,
        bytes_each=size_on_disk(take.path) / max(take.saved, 1),
        metered_brightness=(
            take.all(Metering)[-1].base.brightness if metered else before.metered_brightness
        ),
    )
    try:
        write_durably(Home(bench.path).state / "history.json", _HISTORY.dump_json(history))
    except OSError as error:
        log.warning("Could not note this take's pace: %s", error)
