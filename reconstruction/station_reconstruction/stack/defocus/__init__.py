"""The `defocus` method: optics says how shots relate, and a small network settles the rest.

`fit` works on an overview of at most 0.4 MP: it follows motion, fits the lens, and finds depth.
A photo is rendered on the overview, then given its finer octaves tile by tile.
"""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Burst, Setting
from station_reconstruction.stack.defocus import design, motion, scene
from station_reconstruction.stack.defocus.bracket import BracketStack, is_bracket
from station_reconstruction.stack.defocus.compensated import compensated
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.optics import FittedOptics, fit_optics
from station_reconstruction.stack.defocus.shots import EqualisedShots
from station_reconstruction.stack.defocus.stack import DefocusStack
from station_reconstruction.stack.methods import StackTraits

TRAITS = StackTraits()

LEARNED = "lens_model"
"""In a prior: blur radius across the whole range at f/1, in picture widths; softness; cusp."""

MOSTLY_MOVED = 0.25
"""If more of the picture moved, the lens is fitted again without the motion."""


def fit(burst: Burst, learned: Arrays | None = None, progress: Progress = silent) -> DefocusStack:
    progress("Fitting the lens", 0, 1)
    if is_bracket(burst):
        bracket = BracketStack.fit(burst)
        progress("Fitting the lens", 1, 1)
        return bracket
    known = _known_lens(burst, learned)
    optics = fit_optics(EqualisedShots(burst), known)
    progress("Fitting the lens", 1, 1)
    flows = None if burst.still else motion.find_flows(optics.shots, optics.lens, progress)
    if flows is not None:
        optics = FittedOptics(compensated(burst, flows), optics.lens, optics.offsets)
        if np.mean(flows.any((0, 3))) > MOSTLY_MOVED:
            optics = fit_optics(optics.shots, known)
    progress("Laying out the scene", 0, 1)
    contrast = scene.contrasts(optics.shots)
    fused = scene.fused(optics.shots, contrast)
    depth = scene.measure_depth(optics, contrast, fused)
    progress("Laying out the scene", 1, 1)
    return DefocusStack(optics, depth, flows, fused)


def restore(burst: Burst, arrays: Arrays) -> DefocusStack:
    flows, lens = arrays.get("flows"), ThinLens(*arrays["lens"].tolist())
    depth = DepthMap(arrays["position"], arrays["confidence"])
    if is_bracket(burst):
        return BracketStack(burst, lens, depth)
    optics = FittedOptics(compensated(burst, flows), lens, arrays["misses"])
    return DefocusStack(optics, depth, flows)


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
