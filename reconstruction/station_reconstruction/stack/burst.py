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

TRUSTED = 0.5
"""The least confidence at which depth counts as trustworthy."""

LEAST_TRUSTED_SHARE = 0.02
"""With less of the picture trustworthy, the shots are blank or alike, and easy to predict."""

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

    `valid` has one channel: 1 where a shot saw the scene, 0 where it was filled in from another
    shot. It is None if every shot saw everything.
    """

    photos: Photos
    settings: tuple[Setting, ...]
    focus_steps: int
    transfer: Transfer
    gains: tuple[float, ...]
    blur_per_step: float | None = None
    still: bool = False
    valid: Photos | None = None


class Quality(NamedTuple):
    """How far a result can be trusted, and where one more shot would help most.

    `psnr_db` (sRGB, peak 1) is of shots that were left out and predicted from the others, on
    pictures `width` px wide, and `interpolated_db` is that of plain interpolation in the same test.
    Both are None where the shots show too little for a high figure to mean anything.
    `trusted_depth` is the share of the picture whose confidence is at least `TRUSTED`.
    Results of format 1 hold the first two fields alone.
    """

    psnr_db: float | None
    next_shot: Setting
    interpolated_db: float | None = None
    width: int | None = None
    trusted_depth: float | None = None

    def sentences(self) -> list[str]:
        """What was measured, for a report."""
        if self.psnr_db is None:
            said = ["Quality was not measured: too little detail changes from shot to shot."]
        else:
            size = f", on pictures {self.width} px wide" if self.width else ""
            plain = self.interpolated_db
            beside = "" if plain is None else f" (plain interpolation: {plain:.1f} dB)"
            figure = f"{self.psnr_db:.1f} dB PSNR{beside}{size}"
            said = [f"Shots that were left out are predicted at {figure}."]
        if self.trusted_depth is not None:
            said.append(f"Depth is trustworthy in {self.trusted_depth:.0%} of the picture.")
        return said


def trusted_share(confidence: np.ndarray) -> float:
    return float(np.mean(confidence >= TRUSTED))


def judged(
    error: float, interpolated: float, next_shot: Setting, width: int, confidence: np.ndarray
) -> Quality:
    """From the mean square errors of left-out shots, and a map of the depth's confidence."""
    trusted = trusted_share(confidence)
    if trusted < LEAST_TRUSTED_SHARE:
        return Quality(None, next_shot, None, width, trusted)
    psnr_db, plain_db = (-10 * np.log10(np.array([error, interpolated]) + 1e-10)).tolist()
    return Quality(psnr_db, next_shot, plain_db, width, trusted)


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
