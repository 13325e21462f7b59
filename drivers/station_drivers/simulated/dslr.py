"""A tethered DSLR."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np

from station_drivers.errors import Unsupported, WrongState
from station_drivers.interfaces import (
    NO_APERTURE,
    CameraFile,
    Choices,
    Exposure,
    FileFormat,
    Identity,
    StillCamera,
)
from station_drivers.simulated import camera_files
from station_drivers.simulated.lens import FocusDrive, Optics
from station_drivers.simulated.link import SimulatedDevice
from station_drivers.simulated.sensor import mosaic, with_noise
from station_drivers.simulated.stage import Stage

CHOICES = Choices(
    f_numbers=(
        *(1.4, 1.6, 1.8, 2.0, 2.2, 2.5, 2.8, 3.2, 3.5, 4.0, 4.5, 5.0, 5.6),
        *(6.3, 7.1, 8.0, 9.0, 10.0, 11.0, 13.0, 14.0, 16.0, 18.0, 20.0, 22.0),
    ),
    exposures_s=(
        *(1 / n for n in (8000, 6400, 5000, 4000, 3200, 2500, 2000, 1600, 1250, 1000, 800, 640)),
        *(1 / n for n in (500, 400, 320, 250, 200, 160, 125, 100, 80, 60, 50, 40, 30, 25, 20)),
        *(1 / n for n in (15, 13, 10, 8, 6, 5, 4)),
        *(0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0, 2.5, 3.2, 4.0, 5.0, 6.0, 8.0, 10.0),
        *(13.0, 15.0, 20.0, 25.0, 30.0),
    ),
    isos=(100, 125, 160, 200, 250, 320, 400, 500, 640, 800, 1000, 1250, 1600, 3200),
)
NORMAL_EXPOSURE = Exposure(2.2, 1 / 100, 100)
"""Records the scene's white as white."""

_FULL_ELECTRONS, _READ_ELECTRONS = 30_000, 12
_LIVE_VIEW_WIDTH, _LIVE_VIEW_ISO, _LIVE_VIEW_LAG_FRAMES = 384, 400, 2
_DOWNLOAD_S, _LIVE_VIEW_S, _COUNT_S = 0.35, 1 / 30, 0.002
_WRONG_MODE = "The mode dial is on Av. Turn it to M."


def brightness(exposure: Exposure) -> float:
    """Relative to `NORMAL_EXPOSURE`."""
    asked, normal = (e.exposure_s * e.iso / e.f_number**2 for e in (exposure, NORMAL_EXPOSURE))
    return asked / normal


class SimulatedDslr(SimulatedDevice, StillCamera):
    identity = Identity(camera_files.MODEL, "SIM-1", True, {"lens": camera_files.LENS})

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.options)
        self._stage, self._options = stage, stage.options.still
        self._rng = np.random.default_rng([stage.options.seed, 1])
        self.optics = Optics(stage.options.lens)
        self.drive = FocusDrive(stage.options.lens, np.random.default_rng([stage.options.seed, 2]))
        self.exposure = Exposure(5.6, 1 / 15, 100)
        self._live_gains = deque([brightness(self.exposure)], _LIVE_VIEW_LAG_FRAMES + 1)
        self.releases = 0
        self._format: FileFormat = "jpeg"
        count, (width, height) = self._options.hot_pixels, self._options.size
        self.hot_pixels = self._rng.integers(0, (height, width), (count, 2))
        """y and x."""
        self._hot_per_s = self._rng.uniform(0.1, 0.4, (count, 1))

    def problems(self) -> list[str]:
        return [_WRONG_MODE] if self._options.wrong_mode else []

    def choices(self) -> Choices:
        self._require_link()
        return replace(CHOICES, f_numbers=()) if self._manual_lens else CHOICES

    def set_format(self, file_format: FileFormat) -> None:
        self._require_link()
        self._format = file_format

    def set_exposure(self, exposure: Exposure) -> None:
        self._require_link()
        if self._options.wrong_mode:
            raise WrongState(_WRONG_MODE)
        if self._manual_lens:
            exposure = replace(exposure, f_number=NORMAL_EXPOSURE.f_number)
        exposure = Exposure(
            _offered("f-number", exposure.f_number, CHOICES.f_numbers),
            _offered("exposure time", exposure.exposure_s, CHOICES.exposures_s),
            int(_offered("ISO", exposure.iso, CHOICES.isos)),
        )
        if self._options.ignores_aperture:
            exposure = replace(exposure, f_number=self.exposure.f_number)
        self.exposure = exposure

    def drive_focus(self, counts: int) -> None:
        with self._taking(abs(counts) * _COUNT_S):
            self.drive.move(counts)

    def preview(self) -> bytes:
        """Live view is small, and leaves the iris open whatever the aperture is set to.

        Its brightness follows the exposure settings, a few frames late.
        """
        with self._taking(_LIVE_VIEW_S):
            width, height = self._options.size
            scale = min(_LIVE_VIEW_WIDTH / width, 1)
            scene = self._stage.scene((round(width * scale), round(height * scale)))
            light = self.optics.image(scene, self.drive.count, NORMAL_EXPOSURE.f_number)
            self._live_gains.append(brightness(self.exposure))
            light *= self.simulation.light * self._live_gains[0]
            return camera_files.jpeg(self._noisy(light, _LIVE_VIEW_ISO))

    def shoot(self) -> list[CameraFile]:
        with self._taking(self.exposure.exposure_s + _DOWNLOAD_S):
            self._release()
            light, iso, files = self._expose(), self.exposure.iso, []
            exif = (
                replace(self.exposure, f_number=NO_APERTURE) if self._manual_lens else self.exposure
            )
            if self._format != "jpeg":
                sites = self._noisy(mosaic(light * camera_files.NEUTRAL), iso)
                files.append(CameraFile(".dng", camera_files.dng(sites, exif)))
            if self._format != "raw":
                data = camera_files.jpeg(self._noisy(light, iso), exif)
                files.append(CameraFile(".jpg", data))
            return files

    def keep_alive(self) -> None:
        self._require_link()

    @property
    def _manual_lens(self) -> bool:
        return not self.simulation.lens.reports_aperture

    def _release(self) -> None:
        number, self.releases = self.releases, self.releases + 1
        if number == self._options.hang_at:
            threading.Event().wait()
        if number in self._options.unplug_at:
            self.unplug()
            self._require_link()

    def _expose(self) -> np.ndarray:
        exposure = self.exposure
        scene = self._stage.scene(self._options.size)
        light = self.optics.image(scene, self.drive.count, exposure.f_number)
        lamp = self._stage.light(self._rng.random(), exposure.exposure_s)
        light *= lamp * brightness(exposure) * self._rng.lognormal(0, self._options.exposure_error)
        light[tuple(self.hot_pixels.T)] += (
            self._hot_per_s * exposure.exposure_s * exposure.iso / 100
        )
        return light

    def _noisy(self, signal: np.ndarray, iso: int) -> np.ndarray:
        if not self._options.noise:
            return signal
        return with_noise(signal, _FULL_ELECTRONS * 100 / iso, _READ_ELECTRONS, self._rng)


def _offered(what: str, value: float, choices: tuple[float, ...]) -> float:
    nearest = min(choices, key=lambda choice: abs(choice - value))
    if abs(nearest - value) > 0.01 * nearest:
        raise Unsupported(f"The camera has no {what} {value:g}. The nearest is {nearest:g}.")
    return nearest
