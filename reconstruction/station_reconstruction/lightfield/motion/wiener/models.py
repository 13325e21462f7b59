"""What a patch's spectra look like for each hypothesis.

The frames are sums of views, so they are Gaussian with a covariance that follows from the codes.
Its eigenvectors give both a patch's likelihood and the best linear estimate of its views.
Frequencies come in groups of lanes, and the scene has unit variance at each.
"""

from functools import cache, lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.motion.compiled import kernel
from station_reconstruction.lightfield.motion.simd import (
    LANES,
    aligned,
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
    Hypothesis,
)
from station_reconstruction.lightfield.motion.wiener.spectra import RADII, USUAL_ENERGY, blurred

_LOW = np.argsort(RADII, kind="stable")[2 : 2 + 2 * LANES]
JUDGED = _LOW[np.argsort(np.arange(len(_LOW)) * (5**0.5 - 1) / 2 % 1)]
"""The frequencies that hypotheses are told apart by. Each group has all sizes and headings."""
_PASSING_SPREAD = 0.8
"""Of the disparities of what passes by a followed surface."""


class Covariances(NamedTuple):
    among_frames: np.ndarray
    """complex64 (frequency, frame, frame)"""
    with_views: np.ndarray
    """complex64 (frequency, view, frame)"""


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


class Model:
    """Of one hypothesis. That of the opposite disparity is its complex conjugate."""

    def __init__(self, covariances: Covariances) -> None:
        self._covariances = covariances
        energy = np.einsum("fii->f", covariances.among_frames).real
        self.strength = blurred(energy * USUAL_ENERGY) / USUAL_ENERGY
        """(frequency,): the frames' energy, blurred as a patch's is."""
        self.judged = self.strength[JUDGED], *components(covariances.among_frames[JUDGED])
        """Strength, variances and vectors, at the `JUDGED` frequencies."""
        self._filter: Filter | None = None
        self._making = Lock()  # that of `cached_property` would hold up all other models too

    def filter(self) -> Filter:
        with self._making:
            self._filter = self._filter or self._make_filter()
        return self._filter

    def _make_filter(self) -> Filter:
        variances, vectors = components(self._covariances.among_frames)
        to_views = as_vectors(self._covariances.with_views.conj())
        made = Filter(variances, vectors, aligned(*to_views.shape), np.zeros_like(variances))
        _project(to_views, made)
        return made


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
        self.model = cache(lambda *depth: Model(self.covariances(*depth)))

    def _covariances(self, disparity: float, spread: float) -> Covariances:
        with_views = view_covariance(self._grid, disparity, spread) @ self._mixing.T
        return Covariances(self._mixing @ with_views, with_views)


class Models:
    """For frames with `codes` (frame, row, column), `times` after the wanted views.

    Each is made when it is first needed.
    """

    def __init__(self, codes: np.ndarray, times: np.ndarray) -> None:
        self._still = _StillModels(codes.astype(np.complex64).tobytes(), codes.shape[1:])
        self._times = np.append(0, times)
        self._made: dict[tuple[float, float, Change], Model] = {}
        self._alike: dict[Change, np.ndarray] = {}

    def of(self, hypothesis: Hypothesis) -> tuple[Model, np.float32]:
        """With the factor for imaginary parts: -1 if the model is to be conjugated."""
        depth, sign = (
            (abs(hypothesis.disparity), hypothesis.spread),
            np.float32(-1 if hypothesis.disparity < 0 else 1),
        )
        if hypothesis.change == STILL:
            return self._still.model(*depth), sign
        if (key := (*depth, hypothesis.change)) not in self._made:
            self._made[key] = Model(
                self._changing(self._still.covariances(*depth), hypothesis.change)
            )
        return self._made[key], sign

    def _changing(self, own: Covariances, change: Change) -> Covariances:
        if change not in self._alike:
            self._alike[change] = change.share * likeness(change, self._times)
        alike, kept = self._alike[change], 1 - change.share
        passing = self._still.covariances(0, _PASSING_SPREAD) if kept else own
        return Covariances(
            kept * own.among_frames + passing.among_frames * alike[:, 1:, 1:],
            kept * own.with_views + passing.with_views * alike[:, :1, 1:],
        )


def in_any_order(hypotheses: np.ndarray) -> list[int]:
    """Threads that took the hypotheses in one order would need each new model at the same time."""
    return np.random.default_rng().permutation(hypotheses).tolist()


def prepare(codes: np.ndarray) -> None:
    """Makes the still models that most patches need, for `Models` with these codes to find."""
    models = Models(codes, np.zeros(len(codes)))
    for hypothesis in HYPOTHESES:
        if hypothesis.change == STILL and 0 <= hypothesis.disparity <= 1:
            models.of(hypothesis)[0].filter()
