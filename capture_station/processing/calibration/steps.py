"""What the operator does to calibrate each instrument, and the plan that follows each step."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder, cell_probe, panel_probe
from capture_station.config.plan import LightFieldPlan, ListedShot, Plan, StackPlan
from capture_station.config.target import Metres, Target
from capture_station.config.validation import AnyCase, Seconds, Table, validate
from capture_station.errors import InputError
from station_reconstruction.calibration.defocus import LEAST_DISTANCES, FocusFit
from station_targets.charts import DOT_PITCHES_MM

Instrument = Literal["lens", "rig"]

_FOCUS_SHOTS = 12
_DOT_SHOTS = (9, 45)
_WIDEST_FOR_FOCUS = 2.0
"""Any wider, and the blur outgrows the focus target's disc."""
_DARK_EXPOSURES_S = (1 / 250, 2.0, 2.0, 2.0)
_CYCLES = 5
"""Flicker at 120 Hz repeats every 5 frames at 25 Hz, and so averages out."""
_PITCH_OVER_BLUR = 3
_LEAST_PITCH_PX = 16
_RIG_TARGETS_M = 0.3, 0.6
_MOST_FROM_SUGGESTED = 2.5
"""A ratio of distances. A foot for a metre is 3.3."""


class Request(Table):
    """What to calibrate, and how."""

    instrument: Annotated[Instrument, AnyCase]
    distances_m: tuple[Metres, ...] = (0.48, 0.62, 0.95)
    """Suggested for the focus target. The operator may measure others."""
    near_count: int | None = Field(None, ge=0)
    far_count: int | None = Field(None, ge=1)
    file_format: Annotated[Literal["raw", "jpeg"], AnyCase] = "raw"
    exposure_s: Seconds = 0.007
    """Of the rig's films, whose brightest frames have every cell open."""

    @field_validator("distances_m")
    @classmethod
    def _enough_distances(cls, distances: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(distances)) < LEAST_DISTANCES:
            raise ValueError(f"give {LEAST_DISTANCES} or more different distances")
        return distances

    def require_range(self, bench: Bench) -> None:
        near = bench.lens.near_count if self.near_count is None else self.near_count
        if not near < (self.far_count or bench.lens.far_count) <= bench.lens.travel_counts:
            raise InputError(
                "The near count and the far count must rise, and stay within the lens's "
                f"travel_counts, {bench.lens.travel_counts}."
            )


@dataclass(frozen=True)
class Step:
    title: str
    instruction: str
    plan: Plan
    distance_m: float | None = None
    """Set where the operator must measure the target's distance, and pass it to `at`."""

    @property
    def name(self) -> str:
        return self.plan.name

    def at(self, distance_m: float) -> "Step":
        """This step with the distance that was measured."""
        target = validate(Target, {"kind": "focus", "distance_m": distance_m}, self.title)
        ratio = distance_m / (self.distance_m or distance_m)
        if isinstance(self.plan, StackPlan) and max(ratio, 1 / ratio) > _MOST_FROM_SUGGESTED:
            raise InputError(
                f"{distance_m:g} m is far from the {self.distance_m:g} m of this step. Give the "
                "distance in metres, or start a calibration with other distances."
            )
        plan = self.plan.model_copy(update={"target": target})
        return replace(self, plan=plan, distance_m=distance_m)


def lens_steps(bench: Bench, request: Request, focus: FocusFit | None) -> list[Step]:
    """`focus` is what the first steps measured, once they have: it decides the dot chart."""
    f_numbers = bench.lens.f_numbers
    narrow = f_numbers[-1]
    wide = next((f for f in f_numbers if f >= _WIDEST_FOR_FOCUS), narrow)

    def plan(name: str, target: Target, **settings: Any) -> StackPlan:
        ends = {"near_count": request.near_count, "far_count": request.far_count}
        return StackPlan(name=name, target=target, format=request.file_format, **ends, **settings)

    sweep = {"shots": "all", "focus_steps": _FOCUS_SHOTS, "f_number": wide}
    focus_steps = [
        Step(
            f"Focus target, distance {number}",
            f"Stand the focus target square to the camera, about {distance_m:g} m away, with its "
            "black disc in the middle of the picture. Measure its distance from the sensor mark.",
            plan(f"focus{number}", Target(kind="focus", distance_m=distance_m), **sweep),
            distance_m,
        )
        for number, distance_m in enumerate(request.distances_m, 1)
    ]
    dots = dot_chart(focus, narrow) if focus else Target(kind="dots", distance_m=0.6, pitch_mm=10)
    dot_shots = int(np.clip(bench.lens.focus_steps, *_DOT_SHOTS))
    darks = [ListedShot(focus=n, exposure_s=time) for n, time in enumerate(_DARK_EXPOSURES_S)]
    return [
        *focus_steps,
        Step(
            "Dot chart",
            f"Fix the dot chart with {dots.pitch_mm:g} mm pitch {dots.distance_m:g} m away, so "
            "that dots fill the picture. It need not be square or evenly lit, but must not move.",
            plan("dots", dots, shots="all", focus_steps=dot_shots, f_number=narrow),
        ),
        Step(
            "Dark frame",
            "Cap the lens and cover the viewfinder.",
            plan(
                "dark",
                Target(kind="dark"),
                shots=darks,
                focus_steps=len(darks),
                f_number=narrow,
                exposure_s=_DARK_EXPOSURES_S[0],
            ),
        ),
        Step(
            "White card",
            "Uncap the lens. Fill the picture with the blank part of the white card, under a "
            "steady lamp. The light need not be even.",
            plan(
                "white",
                Target(kind="white", distance_m=min(request.distances_m)),
                shots=[ListedShot(focus=1, f_number=f_number) for f_number in f_numbers],
                focus_steps=3,
            ),
        ),
    ]


def dot_chart(focus: FocusFit, f_number: float) -> Target:
    """The chart at mid-range, with the finest pitch whose dots stay apart at both ends."""
    near, far = focus.dioptres(focus.dioptres.domain)
    distance_m = 2 / (near + far)
    blur_diameter_px = focus.blur_px_per_dioptre * (near - far) / f_number
    needed_px = max(_PITCH_OVER_BLUR * blur_diameter_px, _LEAST_PITCH_PX)
    needed_mm = 1000 * needed_px * distance_m / focus.focal_px
    pitch_mm = next((pitch for pitch in DOT_PITCHES_MM if pitch >= needed_mm), DOT_PITCHES_MM[-1])
    from_mark_m = round(distance_m + focus.pupil_offset_m, 2)
    return Target(kind="dots", distance_m=from_mark_m, pitch_mm=pitch_mm)


def rig_steps(bench: Bench, request: Request) -> list[Step]:
    def plan(name: str, target: Target, order: RunningOrder, cycles: int) -> LightFieldPlan:
        return LightFieldPlan(
            name=name,
            target=target,
            codes=order.name,
            frames=cycles * len(order.codes),
            exposure_s=request.exposure_s,
        )

    card, cells = Target(kind="white"), cell_probe(bench.panel.grid)
    near, far = (Target(kind="focus", distance_m=metres) for metres in _RIG_TARGETS_M)
    return [
        Step(
            "Pupil on the panel",
            "Fill the picture with the blank part of the white card, under a steady lamp.",
            plan("pupil", card, panel_probe(), _CYCLES),
        ),
        Step(
            "Cells",
            "Leave the white card as it is.",
            plan("cells", card, cells, 2 * _CYCLES),
        ),
        Step(
            "Orientation, near",
            "Stand the focus target with its black disc in the middle of the picture, at about "
            "half the distance that the lens is focused on. Do not refocus. Measure its distance.",
            plan("orientation", near, cells, _CYCLES),
            near.distance_m,
        ),
        Step(
            "Orientation, far",
            "Move the focus target to about twice that distance, and measure from the same mark.",
            plan("far", far, cells, _CYCLES),
            far.distance_m,
        ),
    ]
