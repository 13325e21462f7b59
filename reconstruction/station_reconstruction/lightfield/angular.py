"""How one pixel changes from view to view, as cosine waves across the aperture.

Parallax changes a pixel smoothly, so the slow waves hold most of the energy.
"""

import numpy as np

_SLOWEST_WAVE = 0.03
"""Root mean square over the views of the slowest wave, in an ordinary scene with white at 1."""


def waves(grid: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The waves as (view, wave), each of mean square 1, and their spread in an ordinary scene.

    Views count row by row. The slowest waves come first, and wave 0 is constant.
    """
    down, across = (_cosines(count) for count in grid)
    speed = np.hypot(*np.indices(grid)).ravel()
    order = np.argsort(speed, kind="stable")
    spread = np.append(1, _SLOWEST_WAVE / speed[order[1:]] ** 1.5)
    return np.kron(down, across)[:, order], spread


def _cosines(views: int) -> np.ndarray:
    """The waves along a line of views, as (view, wave)."""
    phase = np.pi * np.outer((np.arange(views) + 0.5) / views, np.arange(views))
    return np.cos(phase) * np.where(np.arange(views), np.sqrt(2), 1)
