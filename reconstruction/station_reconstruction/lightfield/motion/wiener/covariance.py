"""How alike the views of a surface are at each frequency, and how alike its moments are.

At one frequency, the views of a surface differ by phases that its disparity sets.
"""

from functools import cache

import numpy as np

from station_reconstruction.lightfield.motion.wiener.hypotheses import Change
from station_reconstruction.lightfield.motion.wiener.spectra import FREQUENCIES, PATCH, RADII, TAPER

ROUGHNESS = 0.0006
"""The share of the variance that differs freely between views: gloss, aliasing, the lens."""
_SAFE_PARALLAX, _LOSS_BEYOND, _MOST_LOSS = 2.0, 0.006, 0.4
"""Past this disparity the outer views hardly overlap in a patch, and differ more freely."""
_SAMPLED_DISPARITIES = np.sinh(np.linspace(-2.9, 2.9, 59))
_STRAY_SHARE, _STRAY_SPREAD = 0.012, 1.0
"""A little of every patch lies at other depths."""
_GRAIN_PX, _REACH_PX, _RUGGEDNESS = 0.8, 6, 0.7
"""Of the correlation between two points of a texture."""


def frames_counted(change: Change, times: np.ndarray) -> float:
    """How many of the frames at these times still tell of the wanted one."""
    alike = likeness(change, change.delays(np.append(0, times))[0, 1:]).mean(0)
    return float((1 + np.sqrt(change.share) * (alike - 1)).sum())


def likeness(change: Change, delays: np.ndarray) -> np.ndarray:
    """The correlation (frequency, delay) of what changes, whatever its heading."""
    phases = np.outer(2 * np.pi * RADII * change.speed, delays).astype(np.float32)
    return 1 / np.sqrt(1 + phases**2)


def view_covariance(grid: tuple[int, ...], disparity: float, spread: float) -> np.ndarray:
    """complex64 (frequency, view, view), with 1 on the diagonal but for roughness."""
    strays = _bell(0, max(_STRAY_SPREAD, abs(disparity)))
    shares = (1 - _STRAY_SHARE) * _bell(disparity, spread) + _STRAY_SHARE * strays
    by_step = np.tensordot(shares.astype(np.complex64), _correlations(grid), 1)
    rows, columns = np.indices(grid).reshape(2, -1)
    down, across = rows[:, None] - rows + grid[0] - 1, columns[:, None] - columns + grid[1] - 1
    excess = max(disparity**2 + 2 * spread**2 - _SAFE_PARALLAX**2, 0)
    lost = min(_LOSS_BEYOND * excess, _MOST_LOSS)
    free = (ROUGHNESS + lost) * np.eye(len(rows), dtype=np.float32)
    return (1 - lost) * by_step[:, down, across] + free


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
