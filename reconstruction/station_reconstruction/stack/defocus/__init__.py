"""The `defocus` method: optics says how shots relate, and two small networks settle the rest.

`fit` works on an overview of at most 0.4 MP: it follows motion, fits the lens, and finds depth.
A photo is rendered on the overview, then given its finer octaves tile by tile.
"""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Arrays, Burst, Setting
from station_reconstruction.stack.defocus import design, lens_fit, motion, overview, quality
from station_reconstruction.stack.defocus.lens import Lens
from station_reconstruction.stack.defocus.shots import Shots
from station_reconstruction.stack.defocus.stack import DefocusStack, Optics, steadied

LEARNED = "lens_model"
"""In a prior: blur radius across the whole range at f/1, in picture widths; softness; cusp."""

restore = DefocusStack.restore


def fit(burst: Burst, learned: Arrays | None = None, progress: Progress = silent) -> DefocusStack:
    progress("Fitting the lens", 0, 1)
    known = _known_lens(burst, learned)
    optics = _fit_optics(Shots(burst), known)
    progress("Fitting the lens", 1, 1)
    flows = None if burst.still else motion.find_flows(optics.shots, optics.lens, progress)
    if flows is not None:
        optics = _fit_optics(steadied(burst, flows), known)
    progress("Laying out the scene", 0, 1)
    layout = optics.overview(optics.spread()).find_layout()
    assessed = quality.assess(optics, layout)
    progress("Laying out the scene", 1, 1)
    return DefocusStack(optics, layout, flows, assessed)


def learn(bursts: Sequence[Burst], progress: Progress = silent) -> dict[str, np.ndarray]:
    """The lens that took these bursts, for `fit` and `choose_shots`."""
    found = []
    for burst in bursts:
        lens = _fit_optics(Shots(burst), None).lens
        found.append(lens.shrunk(burst.photos.shape[2] / (burst.focus_steps - 1)))
        progress("Learning the lens", len(found), len(bursts))
    return {LEARNED: np.median(found, axis=0)}


def choose_shots(
    count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None = None
) -> list[Setting]:
    lens = _learned_lens(learned, focus_steps, design.WIDTH) or design.reference_lens(focus_steps)
    chosen = design.choose(count, focus_steps, f_numbers, lens)
    return [Setting(int(focus), float(f_number)) for focus, f_number in chosen]


def _learned_lens(learned: Arrays | None, focus_steps: int, width: int) -> Lens | None:
    if learned is None or LEARNED not in learned:
        return None
    return Lens(*learned[LEARNED].tolist()).shrunk((focus_steps - 1) / width)


def _known_lens(burst: Burst, learned: Arrays | None) -> Lens | None:
    """A calibration measured this very bench, so its blur goes before a prior's."""
    lens = _learned_lens(learned, burst.focus_steps, burst.photos.shape[2])
    if burst.blur_per_step:
        return (lens or Lens(0))._replace(blur_per_step=burst.blur_per_step)
    return lens


def _fit_optics(shots: Shots, known: Lens | None) -> Optics:
    steps, shrink = shots.burst.focus_steps, overview.overview_shrink(shots.whole)
    chosen = overview.spread_shots(shots.settings, steps)
    grey = overview.grey_pictures(shots, chosen)
    sample = lens_fit.Sample(lens_fit.textured_moments(grey), shots.settings[chosen], steps)
    start = known.shrunk(shrink) if known else sample.first_guess()
    misses = np.zeros(shots.count)
    lens, misses[chosen] = sample.refine(start, known=known is not None)
    return Optics(shots, lens.shrunk(1 / shrink), misses)
