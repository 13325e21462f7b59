"""What the paper's methods share: each pixel's values at other settings follow from its own."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack import exposure
from station_reconstruction.stack.burst import Arrays, Burst, Quality, Setting, judged
from station_reconstruction.stack.confocal import confocal_costs, focus_costs, least_cost
from station_reconstruction.stack.interpolation import interpolation

Predictor = Callable[[np.ndarray], np.ndarray]
"""From float32 (sample, given setting) to (sample, wanted setting)."""

CLIPPED = 0.98
MARGIN = 8
"""Pixels around a region that the windows of the depth costs reach."""
QUALITY_SIDE = 16
"""Of the squares in which the share of trustworthy depth is sampled."""
MOST_DEPTHS = 64
DEPTH_APERTURES = 4
VALUES_AT_ONCE = 2**22


class Model(Protocol):
    def arrays(self) -> Arrays:
        """All that the method's `restore` needs."""

    def predictor(self, given: Sequence[Setting], wanted: Sequence[Setting]) -> Predictor:
        """How to compute the wanted settings from the given ones."""


class _Interpolation:
    """The baseline that a model is measured against."""

    def __init__(self, focus_steps: int) -> None:
        self._steps = focus_steps

    def arrays(self) -> Arrays:
        return {}

    def predictor(self, given: Sequence[Setting], wanted: Sequence[Setting]) -> Predictor:
        weights = interpolation(np.array(given, float), np.array(wanted, float), self._steps)
        return lambda samples: samples @ weights.T


class PointwiseStack:
    """The `Stack` of a model that treats each pixel and channel alone."""

    def __init__(self, burst: Burst, model: Model) -> None:
        self._burst, self._model = burst, model
        self._predictor = lru_cache(maxsize=4)(
            lambda wanted: model.predictor(burst.settings, wanted)
        )
        self._depths = np.linspace(0, burst.focus_steps - 1, min(burst.focus_steps, MOST_DEPTHS))
        shot = [setting.f_number for setting in burst.settings]
        count = 1 if min(shot) == max(shot) else DEPTH_APERTURES
        self._f_numbers = np.geomspace(min(shot), max(shot), count)
        self._depth = lru_cache(maxsize=4)(self._find_depth)

    def arrays(self) -> Arrays:
        return self._model.arrays()

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        apertures = {setting.f_number for setting in (*settings, *self._burst.settings)}
        if len(self._f_numbers) == 1 < len(apertures):
            raise ReconstructionError(
                f"All shots are at f/{self._f_numbers[0]:g}, from which this method can tell "
                "nothing of other apertures. Leave out the f-number, or use the default method."
            )
        shots = all_shots(self._burst, region, shrink)
        values = self._predictor(tuple(settings))(shots.reshape(len(shots), -1).T)
        return values.T.reshape(len(settings), *shots.shape[1:])

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        """Each pixel focused at its own depth, at the aperture that forgives most."""
        shots = all_shots(self._burst, region, shrink)
        samples = shots.reshape(len(shots), -1).T
        step = np.searchsorted(self._depths, self.depth(region, shrink)[0] - 1e-3)
        step = np.repeat(step.ravel(), shots.shape[-1])[:, None]
        predict = self._predictor(self._grid(self._f_numbers[-1:]))
        parts = [
            np.take_along_axis(predict(samples[part]), step[part], 1)
            for part in _parts(len(samples), len(self._depths))
        ]
        return np.concatenate(parts).reshape(shots.shape[1:])

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        return self._depth(region, shrink)

    def quality(self) -> Quality | None:
        burst, samples = self._burst, sample_pixels(self._burst)
        errors = left_out_errors(samples, burst.settings, self._model)
        if not errors:
            return None
        plain = left_out_errors(samples, burst.settings, _Interpolation(burst.focus_steps))
        _, height, width, _ = burst.photos.shape
        side = min(QUALITY_SIDE, width, height)
        xs, ys = (np.linspace(0, size - side, 6)[1:-1] for size in (width, height))
        squares = {Region(int(x), int(y), side, side) for y in ys for x in xs}
        confidence = np.array([self._find_depth(square, 1)[1] for square in squares])
        error, interpolated = (float(np.mean(list(each.values()))) for each in (errors, plain))
        advice = _next_shot(burst.settings, errors, burst.focus_steps)
        return judged(error, interpolated, advice, width, confidence)

    def _grid(self, f_numbers: np.ndarray) -> tuple[Setting, ...]:
        return tuple(Setting(focus, f) for focus in self._depths for f in f_numbers)

    def _find_depth(self, region: Region, shrink: int) -> tuple[np.ndarray, np.ndarray]:
        around, inner = _with_margin(region, shrink, self._burst.photos.shape[1:3])
        grey = all_shots(self._burst, around, shrink).mean(-1)
        samples = grey.reshape(len(grey), -1).T
        grid = self._grid(self._f_numbers)
        predict = self._predictor(grid)
        costs = np.empty((len(self._depths), len(samples)), np.float32)
        for part in _parts(len(samples), len(grid)):
            values = predict(samples[part])
            confocal = len(self._f_numbers) > 1
            costs[:, part] = (confocal_costs(values, self._f_numbers) if confocal else values).T
        volume = costs.reshape(-1, *grey.shape[1:])
        for plane in volume:
            plane[:] = cv2.blur(plane, (3, 3)) if len(self._f_numbers) > 1 else focus_costs(plane)
        step, confidence = least_cost(volume[:, inner[0], inner[1]])
        return self._depths.astype(np.float32)[step], confidence


def all_shots(burst: Burst, region: Region, shrink: int = 1) -> np.ndarray:
    """(shot, y, x, channel) at the result's brightness."""
    shots = range(len(burst.settings))
    return np.array([exposure.equally_exposed(burst, shot, region, shrink) for shot in shots])


def sample_pixels(burst: Burst, side: int = 12, across: int = 6) -> np.ndarray:
    """(sample, shot) from small squares spread over the photos."""
    count, height, width, _ = burst.photos.shape
    side = min(side, height, width)
    xs, ys = (np.linspace(0, size - side, across + 2)[1:-1] for size in (width, height))
    squares = [all_shots(burst, Region(int(x), int(y), side, side)) for y in ys for x in xs]
    return np.concatenate([square[:, ::2, ::2].reshape(count, -1).T for square in squares])


def left_out_errors(
    samples: np.ndarray, settings: Sequence[Setting], model: Model, most: int = 8
) -> dict[Setting, float]:
    """The mean squared error in predicting some shots, each from all the others.

    The nearest and farthest focus stay in, since the photos that users want lie between shots.
    """
    focus = [setting.focus for setting in settings]
    inner = [shot for shot, at in enumerate(focus) if min(focus) < at < max(focus)]
    errors = {}
    for shot in inner[:: -(-len(inner) // most) or 1]:
        predict = model.predictor([*settings[:shot], *settings[shot + 1 :]], [settings[shot]])
        miss = predict(np.delete(samples, shot, 1))[:, 0] - samples[:, shot]
        errors[settings[shot]] = float(np.mean(miss**2))
    return errors


def _next_shot(settings: Sequence[Setting], errors: dict[Setting, float], steps: int) -> Setting:
    """The step that is far from every shot and near those that were hard to predict."""
    focus = np.arange(steps)
    gap = np.abs(focus[:, None] - [setting.focus for setting in settings]).min(1)
    hard = sorted(errors)
    doubt = np.interp(focus, [s.focus for s in hard], [errors[s] for s in hard])
    return Setting(int((gap * doubt).argmax()), min(setting.f_number for setting in settings))


def _parts(samples: int, values_each: int) -> list[slice]:
    size = VALUES_AT_ONCE // values_each
    return [slice(start, start + size) for start in range(0, samples, size)]


def _with_margin(
    region: Region, shrink: int, shape: tuple[int, ...]
) -> tuple[Region, tuple[slice, slice]]:
    """The region grown within the photo, and where the region lies in that once both are shrunk."""
    reach = MARGIN * shrink
    x, y = max(region.x - reach, 0), max(region.y - reach, 0)
    right = min(region.x + region.width + reach, shape[1])
    bottom = min(region.y + region.height + reach, shape[0])
    inner = Region(region.x - x, region.y - y, region.width, region.height).shrunk(shrink)
    return Region(x, y, right - x, bottom - y), inner.slices
