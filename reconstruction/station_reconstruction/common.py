"""The few value types that every reconstruction shares."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

Transfer = Literal["srgb", "linear"]

Progress = Callable[[str, int, int], None]
"""Told (stage, steps done, steps in all) as long work advances."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller who does not want to know."""


class Region(NamedTuple):
    """A rectangle in full-size pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows, then columns."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def shrunk(self, shrink: int) -> "Region":
        """The same part of a picture whose sides were divided by `shrink`, rounding up."""
        width, height = -(-self.width // shrink), -(-self.height // shrink)
        return Region(self.x // shrink, self.y // shrink, width, height)


def to_linear(encoded: np.ndarray) -> np.ndarray:
    """sRGB values of any shape, white at 1, as linear light."""
    curved = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded < 0.04045, encoded / 12.92, curved)


def to_srgb(light: np.ndarray) -> np.ndarray:
    """Linear light of any shape, white at 1, as sRGB values. Nothing is clipped."""
    curved = 1.055 * np.maximum(light, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(light < 0.0031308, light * 12.92, curved)
