"""What two pictures of one scene say about the lens between them."""

from typing import NamedTuple

import cv2
import numpy as np

from capture_station.images.header import read_header
from capture_station.images.read import read_picture

_WIDTH = 1200
_BLOCKS = (12, 8)


def working_shrink(file: bytes) -> int:
    """By how much to shrink a picture that is searched for fine things."""
    return 1 << (read_header(file).width // _WIDTH).bit_length()


class Sample(NamedTuple):
    """A picture in grey, (y, x), divided by its mean so that lamp flicker does not count."""

    grey: np.ndarray
    mean: float
    shrink: int

    @classmethod
    def of(cls, file: bytes) -> "Sample":
        shrink = working_shrink(file)
        grey = read_picture(file, shrink=shrink).as_float().mean(axis=2)
        mean = float(grey.mean()) + 1e-6
        return cls(grey / mean, mean, shrink)

    @property
    def detail(self) -> np.ndarray:
        """The energy of fine detail in each block of a coarse grid."""
        band = cv2.GaussianBlur(self.grey, (0, 0), 1) - cv2.GaussianBlur(self.grey, (0, 0), 2)
        return cv2.resize(band**2, _BLOCKS, interpolation=cv2.INTER_AREA) + 1e-9


def distance(a: Sample, b: Sample) -> float:
    return float(cv2.GaussianBlur(a.grey - b.grey, (0, 0), 1).std())


def moved(before: Sample, again: Sample, after: Sample) -> bool:
    """Whether `after` differs by more than two samples of the unmoved lens do."""
    return distance(again, after) > 1.3 * distance(before, again) + 1e-4


def refocused(before: Sample, after: Sample) -> bool:
    """Whether sharpness changed over much of the picture, which a swaying leaf does not do."""
    return float((abs(np.log2(after.detail / before.detail)) > 0.7).mean()) > 0.2


class Drift(NamedTuple):
    shift_px: float
    sharpness_ratio: float
    brightness_ratio: float

    @property
    def matters(self) -> bool:
        changes = abs(self.sharpness_ratio - 1) / 0.2, abs(self.brightness_ratio - 1) / 0.05
        return max(self.shift_px, *changes) > 1

    def __str__(self) -> str:
        return (
            f"the picture moved by {self.shift_px:.1f} px, sharpness changed by "
            f"{self.sharpness_ratio - 1:+.0%} and brightness by {self.brightness_ratio - 1:+.0%}"
        )


def drift(then: Sample, now: Sample) -> Drift:
    taper = cv2.createHanningWindow(then.grey.shape[::-1], cv2.CV_32F)
    shift, _ = cv2.phaseCorrelate(then.grey - 1, now.grey - 1, taper)
    # A slip of focus blurs some parts and sharpens others, so the whole picture would not show it.
    before, after = then.detail, now.detail
    textured = np.maximum(before, after) >= np.median(before)
    changes = np.log(after / before)[textured] / 2
    sharpness = np.exp(sorted(changes, key=abs)[len(changes) * 3 // 4])
    return Drift(float(np.hypot(*shift)) * then.shrink, float(sharpness), now.mean / then.mean)
