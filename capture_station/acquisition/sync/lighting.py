"""How much light there was in each frame, as the frames around it tell.

brightness[t] = light[t] * level[code[t]] + noise. Within a window, `light` is a smooth drift,
perhaps with mains flicker. Every window is fitted with every phase, by least squares.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from station_reconstruction.lightfield.signature import LAMP_FLICKERS_HZ

EDGE_FRAMES = 2
"""A window does not speak for its outermost frames, where a change of light could hide a slip."""
_BRIDGED_FRAMES, _FEWEST_IN_A_STRETCH = 4, 8
"""Nor for a few frames that a longer gap cuts off: its lighting could bend to fit any codes."""
LEAST_NOISE = 0.005
"""Of the light. No prediction is trusted further, however well its window fits."""
_CAUTION, _SUSPICION = 1.3, 3.0
"""On a window's misfit, since the best of many fits better than its noise deserves. One that fits
far worse than usual holds a fault that its lighting has partly absorbed: it gets the second."""
_MOST_DEVIATIONS = 6.0
"""A frame that is this many standard deviations from its code's brightness does not fit."""
_MOST_MISFIT, _OUTLIER_OVER_MEDIAN = 0.08, 6.0
_LEVEL_SPREAD = 0.04
"""Of the true levels around the nominal ones, before any is measured."""
_MEMORY_FRAMES = 100


@dataclass(frozen=True)
class Prediction:
    """Each array is (frame,). A frame has no part in its own `light`."""

    light: np.ndarray
    spread: np.ndarray
    """The standard deviation of `light`."""
    phase: np.ndarray
    """Of the window that made the prediction."""
    fits: np.ndarray
    """Whether the frame is as bright as that phase says."""


class WindowFits:
    """The best phase and kind of lighting for every `span` frames in a row."""

    def __init__(
        self,
        numbers: np.ndarray,
        ticks: np.ndarray,
        brightness: np.ndarray,
        levels: np.ndarray,
        span: int,
        rate_hz: float,
    ) -> None:
        length = len(levels)
        times = sliding_window_view(ticks, span)
        filters = np.array([_residual_filters(t.tobytes(), rate_hz) for t in times - times[:, :1]])
        by_phase = brightness[:, None] / levels[np.add.outer(numbers, np.arange(length)) % length]
        lights = sliding_window_view(by_phase, span, axis=0)  # (window, phase, frame)
        means = lights.mean(axis=2)
        relative = (lights / means[..., None]).astype(np.float32)
        residuals = relative[:, None] @ filters  # (window, lighting, phase, frame)
        freedom = np.einsum("wlff->wl", filters)
        misfits = np.einsum("wlpf,wlpf->wlp", residuals, residuals) / freedom[..., None]
        # A richer lighting has to earn its terms, since it predicts less surely.
        costs = (misfits + LEAST_NOISE**2 / 4) / freedom[..., None]
        windows = np.arange(len(times))
        kinds, self.phases = np.divmod(costs.reshape(len(times), -1).argmin(axis=1), length)
        self.filters, self._freedom = filters[windows, kinds], freedom[windows, kinds]
        self.lights = relative[windows, self.phases]
        """(window, frame): brightness over level, with a mean of 1."""
        self.residuals = residuals[windows, kinds, self.phases]
        self.misfits = np.sqrt(misfits[windows, kinds, self.phases])
        self.codes = (sliding_window_view(numbers, span) + self.phases[:, None]) % length
        self._means = means[windows, self.phases]
        self._stretches = np.cumsum(np.diff(ticks, prepend=ticks[0]) > _BRIDGED_FRAMES + 1)

    def has_outlier(self) -> bool:
        """Whether a frame stands out from how well the others fit, by more than cells differ."""
        sizes = abs(self.residuals)
        return bool(sizes.max() > max(_OUTLIER_OVER_MEDIAN * np.median(sizes), _LEVEL_SPREAD))

    def predict(self, usual_misfit: float) -> Prediction:
        """For each frame, from the window that predicts it most surely."""
        count, span = self.lights.shape
        kept = np.maximum(np.einsum("wff->wf", self.filters), 1e-4)  # 1 - leverage
        caution = np.clip(0.6 * self.misfits / max(usual_misfit, 1e-3), _CAUTION, _SUSPICION)
        noise = np.maximum(caution * self.misfits, LEAST_NOISE)
        spreads = np.full((count, count + span - 1), np.inf)
        rows, inner = np.arange(count)[:, None], np.arange(EDGE_FRAMES, span - EDGE_FRAMES)
        stretches = sliding_window_view(self._stretches, span)
        held = (stretches[:, inner, None] == stretches[:, None]).sum(2) >= _FEWEST_IN_A_STRETCH
        spreads[rows, rows + inner] = np.where(held, noise[:, None] / kept[:, inner] ** 0.5, np.inf)
        window, frames = spreads.argmin(axis=0), np.arange(spreads.shape[1])
        at = window, (frames - window).clip(0, span - 1)
        error, freedom = self.residuals[at] / kept[at], self._freedom[window]
        own, misfit = error**2 * kept[at], self.misfits[window]
        others = np.maximum((freedom * misfit**2 - own) / (freedom - 1), LEAST_NOISE**2)
        spread = spreads[window, frames]
        fits = (own < _MOST_DEVIATIONS**2 * others) & (misfit < _MOST_MISFIT) & (spread < np.inf)
        scale = self._means[window]
        light = scale * (self.lights[at] - error)
        return Prediction(light, scale * spread, self.phases[window], fits)


class CodeLevels:
    """Each code's true brightness. Cells differ and leak, but alike in every cycle."""

    def __init__(self, nominal: np.ndarray) -> None:
        self.values = self._nominal = nominal
        self.doubts = np.full((len(nominal),) * 2, 2 * _LEVEL_SPREAD**2)
        """(code, code): the variance of each log ratio of levels. It stays large where flicker
        keeps step with the cycle, since the two cannot then be told apart."""
        self._normal, self._target = np.zeros((len(nominal),) * 2), np.zeros(len(nominal))

    def learn(self, fits: WindowFits, newest: int, noise: float | None = None) -> None:
        """A Gauss-Newton step on the log levels, in which a window that fits badly counts little.

        `fits` was made with the present `values`. Only its `newest` windows are new. Their
        misfit is taken for their noise, unless `noise` is given because the levels are to blame.
        """
        length, new = len(self.values), slice(-newest, None)
        misfits = fits.misfits[new]
        spreads = noise or np.maximum(misfits, LEAST_NOISE / 2)
        # Each frame counts once, though it lies in as many windows as a window has frames.
        weights = (misfits < _MOST_MISFIT) / spreads / np.sqrt(fits.lights.shape[1])
        fitted = fits.lights[new] - fits.residuals[new]
        chosen = np.eye(length)[fits.codes[new]] * (fitted * weights[:, None])[..., None]
        jacobian = (fits.filters[new] @ chosen).reshape(-1, length)
        normal, kept = jacobian.T @ jacobian, np.exp(-newest / _MEMORY_FRAMES)
        step = jacobian.T @ (fits.residuals[new] * weights[:, None]).ravel()
        self._normal = kept * self._normal + normal
        self._target = kept * self._target + normal @ np.log(self.values / self._nominal) + step
        covariance = np.linalg.inv(self._normal + np.eye(length) / _LEVEL_SPREAD**2)
        self.values = self._nominal * np.exp(covariance @ self._target)
        self.doubts = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance


@lru_cache(128)
def _residual_filters(ticks: bytes, rate_hz: float) -> np.ndarray:
    """(lighting, frame, frame): projections onto what each kind of lighting cannot explain.

    The kinds are a steady scene, a busy one, and each lamp. A lamp's flicker has two harmonics,
    and the first may swell or shift along the window, as the mains' frequency wanders.
    """
    times = np.frombuffer(ticks, np.int64)
    powers = np.vander(2 * times / times[-1] - 1, 6, increasing=True).T
    bases = np.zeros((2 + len(LAMP_FLICKERS_HZ), 12, len(times)))
    bases[:, :4], bases[1, :6] = powers[:4], powers
    for basis, lamp_hz in zip(bases[2:], LAMP_FLICKERS_HZ, strict=True):
        flicker = np.exp(2j * np.pi * times * lamp_hz / rate_hz)
        waves = np.array([*(flicker * powers[:3]), flicker**2])
        basis[4:8], basis[8:] = waves.real, waves.imag
    columns = bases.transpose(0, 2, 1)
    explained = columns @ np.linalg.solve(bases @ columns + 1e-6 * np.eye(12), bases)
    return (np.eye(len(times)) - explained).astype(np.float32)
