"""What a patch's spectra look like for each depth and each speed that following has left.

At one frequency, the views of a surface differ by phases that its disparity sets. So the frames,
which are sums of views, are Gaussian with a covariance that follows from the codes. Its
eigenvectors give both a patch's likelihood and the best linear estimate of its views.
"""

import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from station_reconstruction.lightfield.motion.kinds import KINDS, STILL, Change, Kind
from station_reconstruction.lightfield.motion.spectra import (
    FREQUENCIES,
    PATCH,
    RADII,
    TAPER,
    USUAL_ENERGY,
    blurred,
)
from station_reconstruction.lightfield.motion.window import Window

_SAMPLED_DISPARITIES = np.sinh(np.linspace(-2.9, 2.9, 59))
_STRAY_SHARE, _STRAY_SPREAD = 0.012, 1.0
"""A little of every patch lies at other depths."""
_ROUGHNESS = 0.0006
"""The share of the variance that differs freely between views: gloss, aliasing, the lens."""
_GRAIN_PX, _REACH_PX, _RUGGEDNESS = 0.8, 6, 0.7
"""Of the correlation between two points of a texture."""
_ERROR_STRIDE = 3
_PASSING_SPREAD = 0.8
"""Of the disparities of what passes by a followed surface."""


class Model(NamedTuple):
    """For a scene of unit variance at each frequency. The strongest components come first."""

    variances: np.ndarray
    """float32 (frequency, component)"""
    to_components: np.ndarray
    """complex64 (frequency, frame, component)"""
    to_views: np.ndarray
    """complex64 (frequency, component, view): covariances, to be divided by the component's."""
    strength: np.ndarray
    """(frequency,): the frames' energy, blurred as a patch's is."""

    def error(self, signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The variance left in the views of patches with this (patch, frequency) energy."""
        some = slice(None, None, _ERROR_STRIDE)
        contrast = signal[:, some] / self.strength[some]
        shown = (abs(self.to_views[some]) ** 2).mean(2)
        known = (shown / (self.variances[some] + (noise[:, some] / contrast)[..., None])).sum(2)
        return (contrast * (1 + _ROUGHNESS - known).clip(0)).mean(1)

    def mirrored(self) -> "Model":
        """The model of the opposite disparity."""
        return self._replace(to_components=self.to_components.conj(), to_views=self.to_views.conj())


class Models:
    """Makes models as they are needed. Those of still patches serve every phase of the cycle."""

    def __init__(self) -> None:
        self._still: Callable[[bytes], dict[Kind, Model]] = lru_cache(2)(lambda codes: {})
        self._locks = {kind: threading.Lock() for kind in KINDS}

    def of(self, window: Window) -> Callable[[Kind], Model]:
        """With frames in the order of their codes."""
        codes, times = window.codes[window.code_order], window.times[window.code_order]
        return partial(self._model, codes, times, self._still(codes.tobytes()), {})

    def _model(
        self,
        codes: np.ndarray,
        times: np.ndarray,
        still: dict[Kind, Model],
        changing: dict[Kind, Model],
        kind: Kind,
    ) -> Model:
        made = still if kind.change == STILL else changing
        with self._locks[kind]:
            if kind not in made and kind.disparity < 0:
                opposite = kind._replace(disparity=-kind.disparity)
                made[kind] = self._model(codes, times, still, changing, opposite).mirrored()
            elif kind not in made:
                made[kind] = make_model(kind, codes, times)
        return made[kind]


def make_model(kind: Kind, codes: np.ndarray, times: np.ndarray) -> Model:
    """For frames with `codes` (frame, row, column), `times` frames after the wanted views."""
    grid, mixing = codes.shape[1:], codes.reshape(len(codes), -1).astype(np.complex64)
    with_views = _view_covariance(grid, kind.disparity, kind.spread) @ mixing.T
    among_frames = mixing @ with_views
    if share := kind.change.share:
        passing = (
            with_views if share == 1 else _view_covariance(grid, 0, _PASSING_SPREAD) @ mixing.T
        )
        alike = _likeness(kind.change, np.append(0, times))
        among_frames += share * (mixing @ passing * alike[:, 1:, 1:] - among_frames)
        with_views += share * (passing * alike[:, :1, 1:] - with_views)
    variances, vectors = _components(among_frames)
    to_views = np.ascontiguousarray((with_views @ vectors).swapaxes(1, 2))
    strength = blurred(variances.sum(1) * USUAL_ENERGY) / USUAL_ENERGY
    return Model(variances.clip(0), np.ascontiguousarray(vectors.conj()), to_views, strength)


def _components(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, falling, and their vectors. LAPACK has a faster way from 26 rows up."""
    size = covariances.shape[1]
    padded = np.pad(covariances, [(0, 0), (0, 1), (0, 1)])
    padded[:, size, size] = -1
    variances, vectors = np.linalg.eigh(padded)
    return variances[:, :0:-1], vectors[:, :size, :0:-1]


def frames_counted(change: Change, times: np.ndarray) -> float:
    """How many of the frames at these times still tell of the wanted one."""
    alike = _likeness(change, np.append(0, times))[:, 0, 1:].mean(0)
    return float((1 + np.sqrt(change.share) * (alike - 1)).sum())


def _likeness(change: Change, times: np.ndarray) -> np.ndarray:
    """The correlation (frequency, time, time) of what changes, whatever its heading."""
    moments = (times * change.side).clip(0) if change.side else times
    rates = 2 * np.pi * RADII * change.speed
    phases = np.multiply.outer(rates, moments[:, None] - moments).astype(np.float32)
    return 1 / np.sqrt(1 + phases**2)


def _view_covariance(grid: tuple[int, ...], disparity: float, spread: float) -> np.ndarray:
    """complex64 (frequency, view, view), with 1 on the diagonal but for roughness."""
    strays = _bell(0, max(_STRAY_SPREAD, abs(disparity)))
    shares = (1 - _STRAY_SHARE) * _bell(disparity, spread) + _STRAY_SHARE * strays
    by_step = np.tensordot(shares.astype(np.complex64), _correlations(grid), 1)
    rows, columns = np.indices(grid).reshape(2, -1)
    down, across = rows[:, None] - rows + grid[0] - 1, columns[:, None] - columns + grid[1] - 1
    return by_step[:, down, across] + _ROUGHNESS * np.eye(len(rows), dtype=np.float32)


def _bell(centre: float, spread: float) -> np.ndarray:
    steps = np.gradient(_SAMPLED_DISPARITIES)
    shares = steps * np.exp(-0.5 * ((_SAMPLED_DISPARITIES - centre) / spread) ** 2)
    return shares / shares.sum()


@cache
def _correlations(grid: tuple[int, ...]) -> np.ndarray:
    """Between two views of a surface, as (disparity, frequency, rows apart, columns apart)."""
    half = [_correlation(grid, d) for d in _SAMPLED_DISPARITIES[len(_SAMPLED_DISPARITIES) // 2 :]]
    return np.concatenate([np.conj(half[:0:-1]), half])


def _correlation(grid: tuple[int, ...], disparity: float) -> np.ndarray:
    """Exact for tapered patches, so it knows that parallax carries detail out of them."""
    lags = np.arange(1 - PATCH, PATCH)
    down, across = ((lags - disparity * np.arange(1 - n, n)[:, None]) ** 2 for n in grid)
    squares = (down[:, None, :, None] + across[:, None] + _GRAIN_PX**2).astype(np.float32)
    texture = np.exp(-((squares / _REACH_PX**2) ** (_RUGGEDNESS / 2))).reshape(-1, len(lags) ** 2)
    covariance = (texture @ _tapered_waves()).view(np.complex64).T
    covariance = covariance.reshape(-1, len(down), len(across))
    return covariance / covariance[:, grid[0] - 1, grid[1] - 1, None, None].real


@cache
def _tapered_waves() -> np.ndarray:
    """float32 (lag down and across, frequency and real or imaginary part)."""
    lags, overlap = np.arange(1 - PATCH, PATCH), np.correlate(TAPER, TAPER, "full")
    down, across = (
        overlap[:, None] * np.exp(-2j * np.pi * np.outer(lags, f)) for f in FREQUENCIES.T
    )
    return (
        (down[:, None] * across).reshape(len(lags) ** 2, -1).astype(np.complex64).view(np.float32)
    )
