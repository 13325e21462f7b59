"""What every stack method is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from station_reconstruction.common import Region, Transfer

REFERENCE_FOCUS_STEPS = 45
REFERENCE_F_NUMBERS = (
    *(2.2, 2.5, 2.8, 3.2, 3.5, 4.0, 4.5, 5.0, 5.6),
    *(6.3, 7.1, 8.0, 9.0, 10.0, 11.0, 13.0, 14.0, 16.0),
)


class Setting(NamedTuple):
    """Focus in steps, evenly spaced in dioptres with 0 the nearest, and the aperture."""

    focus: float
    f_number: float


class Photos(Protocol):
    """Aligned photos of one size, read a part at a time."""

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """(shot, y, x, channel), with 1 channel or 3 in RGB order."""

    def read(
        self, region: Region, shrink: int = 1, shots: Sequence[int] | None = None
    ) -> np.ndarray:
        """float32 (shot, y, x, channel), each shot clipping at 1.

        `shrink` is a power of two: a pixel is then the mean of a block of that side. The region
        lies within the photo and starts on a multiple of `shrink`; sides are rounded up.
        """


@dataclass(frozen=True)
class Burst:
    """Photos and their settings. A focus-only burst has one f-number throughout.

    `gains` is each shot's linear brightness relative to the result's: all 1 unless exposure or ISO
    was bracketed. `blur_per_step` is the blur radius in px per focus step at f/1, where a
    calibration or a trained lens model knows it.
    """

    photos: Photos
    settings: tuple[Setting, ...]
    focus_steps: int
    transfer: Transfer
    gains: tuple[float, ...]
    blur_per_step: float | None = None


class Stack(Protocol):
    """A burst as a method understood it. Pictures are float32 on the burst's transfer curve.

    Each method's module has `fit(burst, ..., progress) -> Stack` and
    `restore(burst, arrays) -> Stack`. `region` and `shrink` are as in `Photos.read`. Calls may
    come from several threads, and regions rendered apart join without a seam.
    """

    def arrays(self) -> Mapping[str, np.ndarray]:
        """All that `restore` needs besides the burst."""

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        """(setting, y, x, channel), white at 1."""

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        """All in focus, (y, x, channel), white at 1."""

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Depth in focus steps and confidence in 0..1, each (y, x)."""
