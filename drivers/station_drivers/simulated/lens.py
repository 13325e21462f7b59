"""A 50 mm lens: its optics at any focus, and the open-loop drive that focuses it."""

import cv2
import numpy as np

from station_drivers.simulated.options import LensOptions
from station_drivers.simulated.stage import (
    FAR_DIOPTRES,
    FOCAL_LENGTH_MM,
    NEAR_DIOPTRES,
    focal_px,
)
from station_targets.scenes import Scene

NEAR_COUNT, FAR_COUNT, STOP_COUNT = 40, 480, 640
"""Focus at 0.45 m, at 1 m, and against the far stop."""


class Optics:
    """The truth about the lens. Counts are those of a drive that arrives from the near stop.

    Scenes are drawn as the lens frames them at `FAR_COUNT`.
    """

    def __init__(self, options: LensOptions) -> None:
        self.options = options

    def focus(self, count: float) -> float:
        """The scene depth that is sharp."""
        along = float(count - NEAR_COUNT) / (FAR_COUNT - NEAR_COUNT)
        return along + self.options.unevenness * along * (1 - along)

    def dioptres(self, count: float) -> float:
        return NEAR_DIOPTRES + (FAR_DIOPTRES - NEAR_DIOPTRES) * self.focus(count)

    def blur_px(self, f_number: float, width: int) -> float:
        """The blur radius of depth 1 while depth 0 is sharp."""
        pupil_radius_m = FOCAL_LENGTH_MM / 2000 / f_number
        return pupil_radius_m * (NEAR_DIOPTRES - FAR_DIOPTRES) * focal_px(width)

    def warp(self, count: float) -> tuple[float, float, np.ndarray]:
        """Magnification m, distortion k and shift (x, y) in px.

        They move p to c + shift + (p - c)(m + k r^2), where c is the picture's centre and r is
        |p - c| over half its diagonal.
        """
        nearness, options = 1 - self.focus(count), self.options
        shift = np.multiply(options.shift_px, nearness)
        return 1 + options.breathing * nearness, options.distortion * nearness, shift

    def project(self, picture: np.ndarray, count: float) -> np.ndarray:
        """A float32 picture of the scene, as the lens frames it at this count."""
        magnification, distortion, shift = self.warp(count)
        if magnification == 1 and not distortion and not shift.any():
            return picture
        height, width = picture.shape[:2]
        x, y, radius2 = _from_centre((width, height), *shift.tolist())
        scale = np.float32(magnification)
        for _ in range(3):
            scale = magnification + distortion * radius2 / scale**2
        x, y = x / scale + (width - 1) / 2, y / scale + (height - 1) / 2
        return cv2.remap(picture, x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)

    def vignetting(self, f_number: float, size: tuple[int, int]) -> np.ndarray:
        """float32 (y, x), 1 at the centre."""
        return 1 / (1 + self.options.vignetting * (2.2 / f_number) ** 2 * _from_centre(size)[2])

    def image(self, scene: Scene, count: float, f_number: float) -> np.ndarray:
        """The light on the sensor, (y, x, RGB) on the scene's scale."""
        blurred = scene.photo(self.focus(count), self.blur_px(f_number, scene.size[0]))
        light = self.project(blurred, count)
        light *= self.vignetting(f_number, scene.size)[..., None]
        return light


def _from_centre(
    size: tuple[int, int], shift_x: float = 0, shift_y: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x and y in px, and the squared radius, which is 1 in the corners."""
    width, height = size
    x = np.arange(width, dtype=np.float32)[None, :] - ((width - 1) / 2 + shift_x)
    y = np.arange(height, dtype=np.float32)[:, None] - ((height - 1) / 2 + shift_y)
    return x, y, (x**2 + y**2) * (4 / (width**2 + height**2))


class FocusDrive:
    """A motor that slips at the stops, and moves the glass through gears with play."""

    def __init__(self, options: LensOptions, rng: np.random.Generator) -> None:
        self._options, self._rng = options, rng
        self.count = self._motor = rng.uniform(NEAR_COUNT, FAR_COUNT)
        """Where the glass is. No real lens tells."""

    def move(self, counts: int) -> None:
        options = self._options
        if options.stuck:
            return
        self._motor += self._rng.normal(counts, options.step_scatter * abs(counts) ** 0.5)
        if self._motor < 0:
            self._motor = self._rng.normal(0, options.homing_error_counts)
        self._motor = min(self._motor, STOP_COUNT)
        self.count = min(max(self.count, self._motor), self._motor + options.backlash_counts)
