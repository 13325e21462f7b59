"""How good a result is, without knowing the truth, and which shot would improve it most."""

from functools import cache

import numpy as np

from station_reconstruction.stack.burst import Quality, Setting, judged
from station_reconstruction.stack.defocus import bands, design, estimates, overview
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.lens import to_steps
from station_reconstruction.stack.defocus.optics import FittedOptics

LEFT_OUT = 5
NEIGHBOURS = 7
"""A left-out shot is predicted from those most like it: so many, with itself."""

FEWEST_SHOTS = 3
SAMPLED = slice(2, None, 5)
"""The rows and columns on which a left-out shot is compared."""


def assess(optics: FittedOptics, depth: DepthMap) -> Quality | None:
    if optics.shots.count < FEWEST_SHOTS:
        return None
    top = optics.shots.top
    errors, advice = left_out_errors(optics, depth), next_shot(optics, depth)
    return judged(*errors, advice, top.width, depth.confidence[top.slices])


def left_out_errors(optics: FittedOptics, depth: DepthMap) -> tuple[float, float]:
    """Mean squares in sRGB brightness, of the model and of interpolation, over inner shots."""
    shots = optics.shots

    @cache
    def sampled(shot: int) -> np.ndarray:
        return np.array([band[SAMPLED, SAMPLED].ravel() for band in bands.split(shots.grey(shot))])

    inner = np.argsort(optics.settings[:, 0], kind="stable")[1:-1]
    places = (np.arange(LEFT_OUT) + 0.5) / LEFT_OUT * len(inner)
    rows, errors = estimates.depth_rows(depth.position[SAMPLED, SAMPLED].ravel()), []
    for shot in np.unique(inner[places.astype(int)]).tolist():
        target = optics.settings[[shot]]
        chosen = overview.nearest_shots(optics.settings, target, optics.steps, NEIGHBOURS)
        chosen = sorted({*chosen, shot})
        modelled, plain = optics.estimator(tuple(chosen)).left_out(chosen.index(shot))
        values, truth = np.concatenate([sampled(each) for each in chosen]), sampled(shot).sum(0)
        misses = np.array([np.einsum("nv,vn->n", modelled[rows], values), plain @ values])
        errors.append(np.square(bands.from_working(truth - misses) - bands.from_working(truth)))
    model, interpolation = np.mean(errors, (0, 2)).tolist()
    return model, interpolation


def next_shot(optics: FittedOptics, depth: DepthMap) -> Setting:
    """The setting, among the apertures used, that leaves the least variance at these depths."""
    taken, lens = optics.shots.settings, optics.lens.shrunk(optics.shots.shrink)
    offered = design.grid(design.focus_marks(optics.steps), np.unique(taken[:, 1]))
    depths = to_steps(depth.position[::8, ::8], optics.steps).ravel()
    variance = design.PosteriorVariance(lens, np.vstack([offered, taken]), optics.steps, depths)
    new = np.flatnonzero(~(offered[:, None] == taken).all(2).any(1)).tolist()
    shot = range(len(offered), len(offered) + len(taken))
    return Setting(*offered[variance.best(shot, new or range(len(offered)))].tolist())
