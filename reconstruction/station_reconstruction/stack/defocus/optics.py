"""A burst together with what its photos say about the lens."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.defocus import lens_fit, overview
from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.shots import EqualisedShots

MOST_REFINED = 48
"""With more shots, they lie closer together than a focus offset can be measured."""


class FittedOptics:
    """The shots, the lens in full-size px, and by how many steps each shot missed its focus."""

    def __init__(self, shots: EqualisedShots, lens: ThinLens, offsets: np.ndarray) -> None:
        self.shots, self.lens, self.offsets = shots, lens, offsets
        self.settings = shots.settings + offsets[:, None] * [1, 0]
        self.steps = shots.burst.focus_steps
        self.estimator = lru_cache(1)(self._estimator)

    def target(self, setting: Setting) -> np.ndarray:
        """Where the lens would focus, as (1, [focus, f-number]).

        What neighbouring shots' offsets have in common is an uneven focus scale, and carries over.
        """
        marks, shot_mark = np.unique(self.shots.settings[:, 0], return_inverse=True)
        offsets = np.bincount(shot_mark, self.offsets) / np.bincount(shot_mark)
        common = np.convolve(np.pad(offsets, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        focus = setting.focus + np.interp(setting.focus, marks, common)
        return np.array([[focus, setting.f_number]])

    def spread(self) -> tuple[int, ...]:
        return tuple(overview.spread_shots(self.shots.settings, self.steps))

    def _estimator(self, chosen: tuple[int, ...]) -> LinearEstimator:
        """For these shots' overviews."""
        known = self.settings[list(chosen)], self.steps, self.shots.noisiness()[list(chosen)]
        return LinearEstimator(self.lens.shrunk(self.shots.shrink), *known)


def fit_optics(shots: EqualisedShots, known: ThinLens | None) -> FittedOptics:
    """A `known` lens keeps its blur per step."""
    steps, shrink = shots.burst.focus_steps, shots.shrink

    def sample(chosen: Sequence[int]) -> lens_fit.BlockSample:
        moments = lens_fit.textured_moments(shots.greys(chosen))
        return lens_fit.BlockSample(moments, shots.settings[list(chosen)], steps)

    spread = sample(overview.spread_shots(shots.settings, steps))
    start = known.shrunk(shrink) if known else spread.first_guess()
    lens, offsets = spread.refine(start, known=known is not None)
    if shots.count > overview.MOST_SHOTS:
        offsets, groups = np.zeros(shots.count), -(-shots.count // overview.MOST_SHOTS)
        for first in range(groups if shots.count <= MOST_REFINED else 0):
            group = range(first, shots.count, groups)
            offsets[group] = sample(group).refine(lens, known=True)[1]
    return FittedOptics(shots, lens.shrunk(1 / shrink), offsets)
