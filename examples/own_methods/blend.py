"""A stack method: each photo is a blend of the shots that are nearest in focus."""

import numpy as np

from station_reconstruction.registry import Option
from station_reconstruction.stack import spline
from station_reconstruction.stack.methods import StackTraits

TRAITS = StackTraits(options=(Option("reach", "The blend's width in focus steps.", float),))
choose_shots = spline.choose_shots


def fit(burst, learned, progress, reach=1.5):
    return Blend(burst, reach)


def restore(burst, arrays):
    return Blend(burst, float(arrays["reach"]))


class Blend:
    def __init__(self, burst, reach):
        self.read, self.reach = burst.photos.read, reach
        self.focus = np.float32([setting.focus for setting in burst.settings])

    def arrays(self):
        return {"reach": np.array(self.reach)}

    def photos(self, settings, region, shrink=1):
        away = ((np.float32([[setting.focus] for setting in settings]) - self.focus) ** 2) / 2
        weights = np.exp((away.min(1, keepdims=True) - away) / self.reach**2)
        return np.tensordot(weights / weights.sum(1, keepdims=True), self.read(region, shrink), 1)

    def depth(self, region, shrink=1):
        contrast = self._contrast(self.read(region, shrink))
        return self.focus[contrast.argmax(0)], (10 * np.ptp(contrast, axis=0)).clip(0, 1)

    def sharp(self, region, shrink=1):
        shots = self.read(region, shrink)
        return np.take_along_axis(shots, self._contrast(shots).argmax(0)[None, ..., None], 0)[0]

    def quality(self):
        return None

    def _contrast(self, shots):
        """A pixel is sharp where it lies farthest from its mean, which is blurred."""
        return abs(shots - shots.mean(0)).mean(-1)
