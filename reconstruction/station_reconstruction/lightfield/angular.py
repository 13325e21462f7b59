"""How one pixel changes from view to view, as cosine waves across the aperture.

Parallax changes a pixel smoothly, so the slow waves hold most of the energy. That one fact gives
a linear estimate of the views, and the error to expect from a set of codes.
"""

import numpy as np

_SLOWEST_WAVE = 0.03
"""Root mean square over the views of the slowest wave, in an ordinary scene with white at 1."""
_NOISE = 1 / 255
_WINDOWS = (3, 7, 13)
_CONTRASTS = np.array([0.1, 1, 10])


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


def expected_error(codes: np.ndarray) -> float:
    """The error in dB, lower being better, of views made from these codes (code, row, column).

    It averages over plain and busy scenes, and over the whole cycle and the short windows that
    are left where things move. So the codes' order matters.
    """
    count = len(codes)
    basis, spread = waves((codes.shape[1], codes.shape[2]))
    mixing = codes.reshape(count, -1) @ basis * spread * count / codes.sum()
    alike, explained = mixing @ mixing.T, (mixing * spread**2) @ mixing.T
    noise = _NOISE**2 / _CONTRASTS[:, None, None, None]

    def error(frames: np.ndarray) -> float:
        pairs = frames[:, :, None], frames[:, None]
        seen = np.linalg.inv(alike[pairs] + noise * np.eye(frames.shape[1]))
        left = (spread**2).sum() - (seen * explained[pairs]).sum((-2, -1)).mean(-1)
        return float(10 * np.log10(left * _CONTRASTS).mean())

    cycle = np.arange(count)
    short = [error((cycle[:, None] + np.arange(window)) % count) for window in _WINDOWS]
    return (float(np.mean(short)) + error(cycle[None])) / 2
