"""The `defocus` method: optics says how shots relate, and a small network settles the rest.

`fit` works on an overview of at most 0.4 MP: it follows motion, fits the lens, and finds depth.
A photo is rendered on the overview, then given its finer octaves tile by tile.
"""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Burst, Setting
from station_reconstruction.stack.defocus import design, motion, quality
from station_reconstruction.stack.defocus.compensated import compensated
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.optics import fit_optics
from station_reconstruction.stack.defocus.shots import EqualisedShots
from station_reconstruction.stack.defocus.stack import DefocusStack
from station_reconstruction.stack.methods import StackTraits

TRAITS = StackTraits()

LEARNED = "lens_model"
"""In a prior: blur radius across the whole range at f/1, in picture widths; softness; cusp."""

restore = DefocusStack.restore


def fit(burst: Burst, learned: Arrays | None = None, progress: Progress = silent) -> DefocusStack:
    progress("Fitting the lens", 0, 1)
    known = _known_lens(burst, learned)
    optics = fit_optics(EqualisedShots(burst), known)
    progress("Fitting the lens", 1, 1)
    flows = None if burst.still else motion.find_flows(optics.shots, optics.lens, progress)
    if flows is not None:
        optics = fit_optics(compensated(burst, flows), known)
    progress("Laying out the scene", 0, 1)
    layout = optics.overview(optics.spread()).find_layout()
    assessed = quality.assess(optics, layout)
    progress("Laying out the scene", 1, 1)
    return DefocusStack(optics, layout, flows, assessed)


def learn(bursts: Sequence[Burst], progress: Progress = silent) -> dict[str, np.ndarray]:
    """The lens that took these bursts, for `fit` and `choose_shots`."""
    found = []
    for burst in bursts:
        lens = fit_optics(EqualisedShots(burst), None).lens
        found.append(lens.shrunk(burst.photos.shape[2] / (burst.focus_steps - 1)))
        progress("Learning the lens", len(found), len(bursts))
    return {LEARNED: np.median(found, axis=0)}


def choose_shots(
    count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None = None
) -> list[Setting]:
    lens = _learned_lens(learned, focus_steps, design.WIDTH) or design.reference_lens(focus_steps)
    chosen = design.choose(count, focus_steps, f_numbers, lens)
    return [Setting(int(focus), float(f_number)) for focus, f_number in chosen]


def _learned_lens(learned: Arrays | None, focus_steps: int, width: int) -> ThinLens | None:
    if learned is None or LEARNED not in learned:
        return None
    return ThinLens(*learned[LEARNED].tolist()).shrunk((focus_steps - 1) / width)


def _known_lens(burst: Burst, learned: Arrays | None) -> ThinLens | None:
    """A calibration measured this very bench, so its blur goes before a prior's."""
    lens = _learned_lens(learned, burst.focus_steps, burst.photos.shape[2])
    if burst.blur_per_step:
        return (lens or ThinLens(0))._replace(blur_per_step=burst.blur_per_step)
    return lens
