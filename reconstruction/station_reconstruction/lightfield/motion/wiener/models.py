"""What a patch's spectra look like for each hypothesis.

The frames are sums of views, so they are Gaussian with a covariance that follows from the codes.
Its eigenvectors give both a patch's likelihood and the best linear estimate of its views.
Frequencies come in groups of lanes, and the scene has unit variance at each.
"""

from functools import cache, lru_cache
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    as_vectors,
    inner,
    load,
    store,
    store_complex,
)
from station_reconstruction.lightfield.motion.wiener.covariance import likeness, view_covariance
from station_reconstruction.lightfield.motion.wiener.eigen import components
from station_reconstruction.lightfield.motion.wiener.hypotheses import (
    HYPOTHESES,
    STILL,
    Change,
    PatchHypothesis,
)
from station_reconstruction.lightfield.motion.wiener.spectra import RADII, USUAL_ENERGY, blurred

_LOW = np.argsort(RADII, kind="stable")[2 : 2 + 2 * LANES]
JUDGED = _LOW[np.argsort(np.arange(len(_LOW)) * (5**0.5 - 1) / 2 % 1)]
"""The frequencies that hypotheses are told apart by. Each group has all sizes and headings."""
_JUDGED_GROUPS, _JUDGED_THEN_ALL = len(JUDGED) // LANES, np.append(JUDGED, range(len(RADII)))
_PASSING_SPREAD = 0.8
"""Of the disparities of what passes by a followed surface."""


class Covariances(NamedTuple):
    """Of still frames, with the frequencies in groups of lanes."""

    energy: np.ndarray
    """(frequency,), summed over the frames."""
    judged: np.ndarray
    """(group, frame, frame, Complex) at the `JUDGED` frequencies, column by column."""
    among_frames: np.ndarray
    """The same at all."""
    with_views: np.ndarray
    """(group, view, frame, Complex), conjugated."""


class Passing(NamedTuple):
    """The share of a patch that changes."""

    share: float
    still: Covariances
    """What it would have if it did not."""
    alike: np.ndarray
    """(group, time, time, Complex): its `likeness` in both halves, times its share.

    The `JUDGED` groups come first, and so does the time of the views.
    """


class Filter(NamedTuple):
    """The strongest components come first."""

    variances: np.ndarray
    """(group, component, lane)"""
    vectors: np.ndarray
    """(group, component, frame, Complex)"""
    to_views: np.ndarray
    """(group, view, component, Complex): conjugate covariances."""
    shown: np.ndarray
    """(group, component, lane): their mean square over the views."""


class PatchModel:
    """Of one hypothesis. That of the opposite disparity is its complex conjugate."""

    def __init__(self, own: Covariances, passing: Passing | None = None) -> None:
        self._own, self._passing, energy = own, passing, own.energy
        if passing:
            energy = energy + passing.share * (passing.still.energy - energy)
        self.strength = blurred(energy * USUAL_ENERGY) / USUAL_ENERGY
        """(frequency,): the frames' energy, blurred as a patch's is."""
        self.judged = (
            self.strength[JUDGED],
            *components(self._mixed("judged", np.s_[:_JUDGED_GROUPS, 1:, 1:])),
        )
        """Strength, variances and vectors, at the `JUDGED` frequencies."""
        self._filter: Filter | None = None
        self._making = Lock()  # that of `cached_property` would hold up all other models too

    def filter(self) -> Filter:
        with self._making:
            self._filter = self._filter or self._make_filter()
        return self._filter

    def _make_filter(self) -> Filter:
        variances, vectors = components(self._mixed("among_frames", np.s_[_JUDGED_GROUPS:, 1:, 1:]))
        to_views = self._mixed("with_views", np.s_[_JUDGED_GROUPS:, :1, 1:])
        made = Filter(variances, vectors, aligned(*to_views.shape), np.zeros_like(variances))
        _project(to_views, made)
        return made

    def _mixed(self, name: str, times: tuple[slice, ...]) -> np.ndarray:
        """That one of the `Covariances`, of what stays and what passes together."""
        own, passing = getattr(self._own, name), self._passing
        if passing is None:
            return own
        mixed = getattr(passing.still, name) * passing.alike[times]
        return cv2.scaleAdd(own.ravel(), 1 - passing.share, mixed.ravel()).reshape(own.shape)


@kernel
def _project(with_views: np.ndarray, out: Filter) -> None:
    groups, views, frames, _ = with_views.shape
    for group in range(groups):
        for view in range(views):
            for k in range(frames):
                real, imaginary = inner(out.vectors[group, k], with_views[group, view], frames)
                store_complex(out.to_views[group, view, k], real, imaginary)
                shown = out.shown[group, k]
                store(shown, 0, load(shown, 0) + (real * real + imaginary * imaginary) / views)


@lru_cache(2)
class _StillModels:
    """Kept from frame to frame, since they serve every phase of the cycle."""

    def __init__(self, codes: bytes, grid: tuple[int, ...]) -> None:
        self._grid = grid
        self._mixing = np.frombuffer(codes, np.complex64).reshape(-1, grid[0] * grid[1])
        self.covariances = cache(self._covariances)
        self.model = cache(lambda *depth: PatchModel(self.covariances(*depth)))

    def _covariances(self, disparity: float, spread: float) -> Covariances:
        with_views = view_covariance(self._grid, disparity, spread) @ self._mixing.T
        among = (self._mixing @ with_views).swapaxes(1, 2)
        grouped = map(as_vectors, (among[JUDGED], among, with_views.conj()))
        return Covariances(np.einsum("fii->f", among).real, *grouped)


class Models:
    """For frames with `codes` (frame, row, column), `times` after the wanted views.

    Each is made when it is first needed.
    """

    def __init__(self, codes: np.ndarray, times: np.ndarray) -> None:
        self._still = _StillModels(codes.astype(np.complex64).tobytes(), codes.shape[1:])
        self._times = np.append(0, times)
        self._made: dict[tuple[float, float, Change], PatchModel] = {}
        self._alike: dict[Change, np.ndarray] = {}

    def of(self, hypothesis: PatchHypothesis) -> tuple[PatchModel, np.float32]:
        """With the factor for imaginary parts: -1 if the model is to be conjugated."""
        depth, sign = (
            (abs(hypothesis.disparity), hypothesis.spread),
            np.float32(-1 if hypothesis.disparity < 0 else 1),
        )
        if hypothesis.change == STILL:
            return self._still.model(*depth), sign
        if (key := (*depth, hypothesis.change)) not in self._made:
            own, change = self._still.covariances(*depth), hypothesis.change
            still = self._still.covariances(0, _PASSING_SPREAD) if change.share < 1 else own
            self._made[key] = PatchModel(own, Passing(change.share, still, self._likeness(change)))
        return self._made[key], sign

    def _likeness(self, change: Change) -> np.ndarray:
        if change not in self._alike:
            moments, places = np.unique(change.delays(self._times), return_inverse=True)
            alike = np.float32(change.share) * likeness(change, moments)[_JUDGED_THEN_ALL]
            by_delay = as_vectors(alike * np.complex64(1 + 1j))
            self._alike[change] = by_delay[:, places.reshape(len(self._times), -1)]
        return self._alike[change]


def in_any_order(hypotheses: np.ndarray) -> list[int]:
    """Threads that took the hypotheses in one order would need each new model at the same time."""
    return np.random.default_rng().permutation(hypotheses).tolist()


def prepare(codes: np.ndarray) -> None:
    """Makes the still models that most patches need, for `Models` with these codes to find."""
    models = Models(codes, np.zeros(len(codes)))
    for hypothesis in HYPOTHESES:
        if hypothesis.change == STILL and 0 <= hypothesis.disparity <= 1:
            models.of(hypothesis)[0].filter()
