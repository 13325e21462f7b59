"""From a stack plan to its list of shots. The dry run and the take share this one expansion."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from capture_station.config.bench import Bench
from capture_station.config.plan.stack import MAX_CHOSEN_SHOTS, MAX_SHOTS, ListedShot, StackPlan
from capture_station.errors import InputError
from capture_station.storage.calibration import Lens
from capture_station.storage.records import PlannedShot


def focus_counts(bench: Bench, plan: StackPlan, calibrated: Lens | None) -> list[int]:
    """Each focus step's drive count: even in dioptres if calibrated, or else even in counts."""
    steps = plan.focus_steps or bench.lens.focus_steps
    near = bench.lens.near_count if plan.near_count is None else plan.near_count
    far = plan.far_count or bench.lens.far_count
    if not near < far <= bench.lens.travel_counts:
        raise InputError(
            f"near_count {near} and far_count {far} must rise, and stay within the lens's "
            f"travel_counts, {bench.lens.travel_counts}."
        )
    if calibrated:
        scale = calibrated.scale(near, far, steps)
        counts = [scale.count(step) for step in range(steps)]
    else:
        counts = [round(count) for count in np.linspace(near, far, steps)]
    if len(set(counts)) < steps:
        raise InputError(
            f"The lens has too few positions between counts {near} and {far} for {steps} focus "
            "steps. Lower focus_steps, or widen the range."
        )
    return counts


def f_numbers_of(bench: Bench, plan: StackPlan) -> tuple[float, ...]:
    return (plan.f_number,) if plan.f_number else bench.lens.f_numbers


def expand(bench: Bench, plan: StackPlan, counts: Sequence[int]) -> list[PlannedShot]:
    """The plan's shots from near to far, and at each focus from wide to narrow.

    For "auto" they are as many as it may take, chosen for an average scene.
    """
    steps, f_numbers = len(counts), f_numbers_of(bench, plan)
    if isinstance(plan.shots, tuple):
        wanted = [_checked(shot, plan, steps) for shot in plan.shots]
    else:
        count = min(plan.shot_limit, steps * len(f_numbers)) if plan.auto else plan.shots
        settings = _chosen(count, steps, f_numbers)
        wanted = [ListedShot(focus=round(focus), f_number=f) for focus, f in settings]
    shots = [
        PlannedShot(s.focus, counts[s.focus], s.f_number or f_numbers[0], s.exposure_s, s.iso)
        for s in wanted
    ]
    shot, times = Counter(shots).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"The plan lists focus {shot.focus} at f/{shot.f_number:g} {times} times. Keep one."
        )
    return in_order(shots)


def in_order(shots: Sequence[PlannedShot]) -> list[PlannedShot]:
    return sorted(shots, key=lambda shot: (shot.focus, shot.f_number))


def _checked(shot: ListedShot, plan: StackPlan, steps: int) -> ListedShot:
    if shot.focus >= steps:
        raise InputError(
            f"The plan lists focus {shot.focus}, and the steps are 0 to {steps - 1}. "
            "Correct it, or raise focus_steps."
        )
    if plan.f_number and shot.f_number not in (None, plan.f_number):
        raise InputError(
            f"The plan fixes f_number = {plan.f_number:g}, and lists a shot at "
            f"f/{shot.f_number:g}. Remove one of the two."
        )
    return shot


def _chosen(count: int | str, steps: int, f_numbers: Sequence[float]) -> list[tuple[float, float]]:
    available = steps * len(f_numbers)
    if isinstance(count, str) or count == available:
        if available > MAX_SHOTS:
            raise InputError(
                f"That is {available:,} shots, and a take holds {MAX_SHOTS:,}. "
                "Lower focus_steps, or fix f_number."
            )
        return [(focus, f_number) for focus in range(steps) for f_number in f_numbers]
    if MAX_CHOSEN_SHOTS < count < available:
        raise InputError(
            f'The station chooses at most {MAX_CHOSEN_SHOTS} shots. List them, or ask for "all".'
        )
    from station_reconstruction.stack.methods import choose_shots

    return list(choose_shots(count, steps, f_numbers))
