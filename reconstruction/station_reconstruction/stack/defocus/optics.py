"""A burst together with what its photos say about the lens."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.defocus import lens_fit, overview
from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.overview import Overview
from station_reconstruction.stack.defocus.recent import Recent
from station_reconstruction.stack.defocus.shots import EqualisedShots

MOST_REFINED = 48
"""With more shots, they lie closer together than a miss can be measured."""

UNSEEN_BLUR = 0.35
"""A blur radius in px that costs no detail."""


class FittedOptics:
    """The shots, the lens in full-size px, and by how many steps each shot missed its focus."""

    def __init__(self, shots: EqualisedShots, lens: ThinLens, misses: np.ndarray) -> None:
        self.shots, self.lens, self.misses = shots, lens, misses
        self.settings = shots.settings + misses[:, None] * [1, 0]
        self.steps, self.shrink = shots.burst.focus_steps, overview.overview_shrink(shots.whole)
        self.overview = Recent(self._overview, 1)

    def target(self, setting: Setting) -> np.ndarray:
        """Where the lens would focus, as (1, [focus, f-number]).

        What neighbouring shots' misses have in common is an uneven focus scale, and carries over.
        """
        marks, shot_mark = np.unique(self.shots.settings[:, 0], return_inverse=True)
        misses = np.bincount(shot_mark, self.misses) / np.bincount(shot_mark)
        common = np.convolve(np.pad(misses, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        focus = setting.focus + np.interp(setting.focus, marks, common)
        return np.array([[focus, setting.f_number]])

    def sharp_shrink(self) -> int:
        """How much further the sharp overview is shrunk, for shots it left out to give the rest."""
        if self.shots.count <= overview.MOST_SHOTS:
            return 1
        across = self.lens.blur_per_step / self.shrink * self.steps / self.settings[:, 1].max()
        worst_radius = across / overview.MOST_SHOTS / 2
        return next((shrink for shrink in (1, 2) if worst_radius < UNSEEN_BLUR * shrink), 4)

    def spread(self) -> tuple[int, ...]:
        return tuple(overview.spread_shots(self.shots.settings, self.steps))

    def nearest(self, target: np.ndarray) -> tuple[int, ...]:
        return tuple(overview.nearest_shots(self.settings, target, self.steps))

    def _overview(self, chosen: tuple[int, ...]) -> Overview:
        known = self.settings[list(chosen)], self.steps, self.shots.noisiness()[list(chosen)]
        estimator = LinearEstimator(self.lens.shrunk(self.shrink), *known)
        return Overview(overview.working_pictures(self.shots, chosen), estimator)


def fit_optics(shots: EqualisedShots, known: ThinLens | None) -> FittedOptics:
    """A `known` lens keeps its blur per step."""
    steps, shrink = shots.burst.focus_steps, overview.overview_shrink(shots.whole)

    def sample(chosen: Sequence[int]) -> lens_fit.BlockSample:
        moments = lens_fit.textured_moments(overview.grey_pictures(shots, chosen))
        return lens_fit.BlockSample(moments, shots.settings[list(chosen)], steps)

    spread = sample(overview.spread_shots(shots.settings, steps))
    start = known.shrunk(shrink) if known else spread.first_guess()
    lens, misses = spread.refine(start, known=known is not None)
    if shots.count > overview.MOST_SHOTS:
        misses, groups = np.zeros(shots.count), -(-shots.count // overview.MOST_SHOTS)
        for first in range(groups if shots.count <= MOST_REFINED else 0):
            group = range(first, shots.count, groups)
            misses[group] = sample(group).refine(lens, known=True)[1]
    return FittedOptics(shots, lens.shrunk(1 / shrink), misses)
