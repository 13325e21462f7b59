"""How good a result is, without knowing the truth, and which shot would improve it most."""

import numpy as np

from station_reconstruction.stack.burst import Quality, Setting
from station_reconstruction.stack.defocus import design
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.lens import to_steps
from station_reconstruction.stack.defocus.optics import FittedOptics

LEFT_OUT = 6
FEWEST_SHOTS = 3


def assess(optics: FittedOptics, layout: DepthMap) -> Quality | None:
    if optics.shots.count < FEWEST_SHOTS:
        return None
    return Quality(left_out_psnr_db(optics, layout), next_shot(optics, layout))


def left_out_psnr_db(optics: FittedOptics, layout: DepthMap) -> float:
    """Over shots inside the focus range, each predicted from the others at overview size."""
    inner = np.argsort(optics.settings[:, 0], kind="stable")[1:-1]
    places = (np.arange(LEFT_OUT) + 0.5) / LEFT_OUT * len(inner)
    errors = []
    for shot in np.unique(inner[places.astype(int)]):
        chosen = optics.nearest(optics.settings[[shot]])
        errors.append(optics.overview(chosen).left_out_error(layout, chosen.index(shot)))
    return float(-10 * np.log10(np.mean(errors) + 1e-10))


def next_shot(optics: FittedOptics, layout: DepthMap) -> Setting:
    """The setting, among the apertures used, that leaves the least doubt at this scene's depths."""
    taken, lens = optics.shots.settings, optics.lens.shrunk(optics.shrink)
    offered = design.grid(design.focus_marks(optics.steps), np.unique(taken[:, 1]))
    depths = to_steps(layout.position[::8, ::8], optics.steps).ravel()
    doubt = design.PosteriorVariance(lens, np.vstack([offered, taken]), optics.steps, depths)
    new = np.flatnonzero(~(offered[:, None] == taken).all(2).any(1)).tolist()
    best = doubt.best(range(len(offered), len(offered) + len(taken)), new or range(len(offered)))
    return Setting(*offered[best].tolist())
