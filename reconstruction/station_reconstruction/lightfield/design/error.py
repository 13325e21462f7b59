"""The error to expect from a set of codes, for a Gaussian light field and a linear estimate."""

import numpy as np

from station_reconstruction.lightfield.angular import waves

_NOISE = 1 / 255
"""With the exposure set for the brightest code, and white at 1."""
_WINDOWS = (3, 7, 13)
_CONTRASTS = np.array([0.1, 1, 10])
_SHAKE_DB, _SWAY_DB = 12.5, 5.0
"""For a viewpoint that strays by the aperture's width. Found by trial, on moving light fields."""
_SLOW_CYCLES_PER_FRAME = 0.125
_FEWEST_FOR_MOTION = 7
"""Fewer codes cannot tell motion from parallax whatever their viewpoints."""


def design_cost(codes: np.ndarray) -> float:
    """`expected_error`, plus what the codes' viewpoints cost in following motion, in dB.

    A code's viewpoint is the centre of its open cells. When it shakes, frames are harder to match,
    and when it sways slowly, parallax passes for motion.
    """
    count, rows, columns = codes.shape
    if count < _FEWEST_FOR_MOTION:
        return expected_error(codes)
    down, across = np.indices((rows, columns))
    places = (across - (columns - 1) / 2 + 1j * (down - (rows - 1) / 2)) / max(rows, columns)
    power = abs(np.fft.fft((codes * places).sum((1, 2)) / codes.sum((1, 2))) / count) ** 2
    slow = abs(np.fft.fftfreq(count)[1:]) < _SLOW_CYCLES_PER_FRAME
    shake, sway = np.sqrt(power.sum()), np.sqrt(power[1:][slow].sum())
    return expected_error(codes) + float(_SHAKE_DB * shake + _SWAY_DB * sway)


def expected_error(codes: np.ndarray) -> float:
    """The error in dB, lower being better, of views made from these codes (code, row, column).

    It averages over plain and busy scenes, and over the whole cycle and the short windows that
    are left where things move. So the codes' order matters.
    """
    count = len(codes)
    basis, spread = waves((codes.shape[1], codes.shape[2]))
    mixing = codes.reshape(count, -1) @ basis * spread / codes.sum((1, 2)).max()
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
