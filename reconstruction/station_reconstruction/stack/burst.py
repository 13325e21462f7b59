"""What every stack method is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from station_reconstruction.common import Progress, Region, Transfer

REFERENCE_FOCUS_STEPS = 45
REFERENCE_F_NUMBERS = (
    *(2.2, 2.5, 2.8, 3.2, 3.5, 4.0, 4.5, 5.0, 5.6),
    *(6.3, 7.1, 8.0, 9.0, 10.0, 11.0, 13.0, 14.0, 16.0),
)

Arrays = Mapping[str, np.ndarray]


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
    calibration or a trained lens model knows it. In a `still` burst nothing moved between shots.
    """

    photos: Photos
    settings: tuple[Setting, ...]
    focus_steps: int
    transfer: Transfer
    gains: tuple[float, ...]
    blur_per_step: float | None = None
    still: bool = False


class Quality(NamedTuple):
    """How well left-out shots were predicted (peak 1), and where one more would help most."""

    psnr_db: float
    next_shot: Setting


class Stack(Protocol):
    """A burst as a method understood it. Pictures are float32 on the burst's transfer curve.

    `region` and `shrink` are as in `Photos.read`. Calls may come from several threads, and regions
    rendered apart join without a seam.
    """

    def arrays(self) -> Arrays:
        """All that `restore` needs besides the burst."""

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        """(setting, y, x, channel), white at 1."""

    def sharp(self, region: Region, shrink: int = 1) -> np.ndarray:
        """All in focus, (y, x, channel), white at 1."""

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Depth in focus steps and confidence in 0..1, each (y, x)."""

    def quality(self) -> Quality | None:
        """Estimated by leaving shots out; None if there are too few to leave any out."""


class Method(Protocol):
    """The functions in a method's module. `learned` holds the arrays of a trained prior."""

    def fit(self, burst: Burst, learned: Arrays | None, progress: Progress) -> Stack:
        """Do once whatever rendering need not repeat."""

    def restore(self, burst: Burst, arrays: Arrays) -> Stack:
        """The stack whose `arrays()` these are."""

    def choose_shots(
        self, count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None
    ) -> list[Setting]:
        """The `count` different settings of this grid that the method does best with."""
