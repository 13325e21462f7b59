"""`shots = "auto"`: from a sweep's depths to the focus range and the shots."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.samples import working_shrink
from capture_station.acquisition.burst.shots import f_numbers_of, focus_counts
from capture_station.acquisition.burst.sweep import SceneDepths
from capture_station.config.bench import Bench
from capture_station.config.plan import StackPlan
from capture_station.errors import BenchError
from capture_station.storage.calibration import Lens
from capture_station.storage.records import PlannedShot, Settings
from station_drivers.interfaces import Choices

_END_PERCENTILES = 0.5, 99.5
_LEAST_TEXTURED = 0.02
_LEAST_BLUR = 0.004
"""In picture widths. Even a flat scene gets a range across which blur grows by this much."""
_DARKER_STOPS = 3, 6
_MOST_CLIPPED = 0.0002
_SAFE_LEVEL = 0.5
"""Below it a highlight has room to grow, as it does when it comes fully into focus."""
_LONGEST_TRIAL_S = 2.0


def scene_counts(depths: SceneDepths, plan: StackPlan) -> np.ndarray:
    """The drive count of each textured block that the plan cares about."""
    blocks = depths.within(plan.region or (0, 0, 1, 1))
    counts, where = blocks[np.isfinite(blocks)], "the region" if plan.region else "the picture"
    if len(counts) <= _LEAST_TEXTURED * blocks.size:
        raise BenchError(
            f"Nothing in {where} came into focus. Aim at something lit and textured, within the "
            "lens's reach, and set the lens's switch to AF. Or give a number of shots."
        )
    for share, problem in (
        (np.mean(counts <= 0), "nearer than the lens can focus. Move the camera back"),
        (np.mean(counts >= depths.far_stop), "farther than the lens can focus. Move it closer"),
    ):
        if share > 0.5:
            raise BenchError(f"Most of {where} is {problem}, or name a region with the subject.")
    wanted = counts[(counts >= (plan.near_count or 0)) & (counts <= (plan.far_count or np.inf))]
    if len(wanted) <= _LEAST_TEXTURED * blocks.size:
        raise BenchError(
            f"The scene lies from count {counts.min():.0f} to {counts.max():.0f}, outside the "
            "plan's near_count and far_count. Leave them out."
        )
    return wanted


def scene_range(
    counts: np.ndarray, depths: SceneDepths, bench: Bench, plan: StackPlan, lens: Lens | None
) -> list[int]:
    """Each focus step's drive count, from the scene's near end to its far end."""
    near, far = np.percentile(counts, _END_PERCENTILES)
    first, last = (lens.focus[0].count, lens.focus[-1].count) if lens else (0, depths.far_stop)
    least = min(_LEAST_BLUR / depths.blur_per_count, (last - first) / 2)
    if lens and (near < first - least or far > last + least):
        raise BenchError(
            f"The scene lies from count {near:.0f} to {far:.0f}, and the calibration covers "
            f"{first:g} to {last:g}. Calibrate a wider range, or name a region with the subject."
        )
    span = min(max(far - near, least, 4), last - first)
    start = float(np.clip((near + far - span) / 2, first, last - span))
    ends = {"near_count": int(np.ceil(start)), "far_count": int(start + span)}
    ends |= plan.model_dump(include=set(ends), exclude_none=True)
    # A calibrated scale is uneven in counts, so its steps need room.
    room = (ends["far_count"] - ends["near_count"]) // 2 + 1
    steps = plan.focus_steps or min(bench.lens.focus_steps, room)
    return focus_counts(bench, plan.model_copy(update={**ends, "focus_steps": steps}), lens)


def design_shots(
    counts: np.ndarray,
    steps: Sequence[int],
    blur_per_count: float,
    bench: Bench,
    plan: StackPlan,
    most: int,
) -> tuple[list[PlannedShot], float]:
    """The shots, and their expected quality in dB. Live view has the bench's widest aperture."""
    from station_reconstruction.stack.defocus.scene_design import choose_for_scene

    blur_per_step = blur_per_count * np.diff(steps).mean() * bench.lens.f_numbers[0]
    depths, f_numbers = np.interp(counts, steps, range(len(steps))), f_numbers_of(bench, plan)
    settings, quality_db = choose_for_scene(
        depths, blur_per_step, len(steps), f_numbers, plan.quality_db or 0, most
    )
    return [PlannedShot(round(s), steps[round(s)], f) for s, f in settings], quality_db


def find_highlights(
    base: Settings, bench: Bench, choices: Choices, shoot: Callable[[Settings], bytes]
) -> tuple[list[int], np.ndarray]:
    """By how many stops shots must be darker to hold the highlights, and a (y, x) mask of these.

    Test shots are stopped down, since defocus would spread a highlight until it no longer clips.
    """
    trials = (exposure.ideal(PlannedShot(0, 0, f), base) for f in bench.lens.f_numbers)
    trial = [base, *(t for t in trials if t.exposure_s <= _LONGEST_TRIAL_S)][-1]

    def brighter(level: float, stops: int) -> np.ndarray:
        time_s = exposure.closest(trial.exposure_s / 2**stops, choices.exposures_s)
        photo = shoot(exposure.offered(replace(trial, exposure_s=time_s), choices))
        return exposure.brightest_channel(photo, working_shrink(photo)) > level

    mask = brighter(exposure.CLIPPED, 0)
    if mask.mean() <= _MOST_CLIPPED:
        return [], mask
    still_clipped = brighter(_SAFE_LEVEL, _DARKER_STOPS[0]).mean() > _MOST_CLIPPED
    return list(_DARKER_STOPS[: 1 + still_clipped]), mask


def darker_shots(
    shots: Sequence[PlannedShot],
    stops: Sequence[int],
    highlights: np.ndarray,
    depths: SceneDepths,
    base: Settings,
    choices: Choices,
) -> list[PlannedShot]:
    """Darker twins of the two shots in which the highlights are sharpest, and so brightest."""
    size = depths.counts.shape[::-1]
    lit = cv2.resize(highlights.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
    counts = depths.counts[lit & np.isfinite(depths.counts)]
    middle = np.median(counts if len(counts) else [shot.count for shot in shots])
    sharpest = sorted(shots, key=lambda shot: abs(shot.count - middle) / shot.f_number)[:2]
    darker = []
    for shot in sharpest:
        plain_s = exposure.closest(exposure.ideal(shot, base).exposure_s, choices.exposures_s)
        times = {exposure.closest(plain_s / 2**n, choices.exposures_s) for n in stops} - {plain_s}
        darker += [replace(shot, exposure_s=time_s) for time_s in sorted(times, reverse=True)]
    return darker
