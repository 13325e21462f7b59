"""What a still camera must do. It should be looking at something lit and textured."""

import io
from dataclasses import astuple

import numpy as np
import pytest
from PIL import ExifTags, Image

from station_drivers.errors import Unsupported
from station_drivers.interfaces import Exposure, FileFormat, StillCamera
from station_drivers.testing.device import DeviceSuite


def _exposure(camera: StillCamera, aperture: int, about_s: float) -> Exposure:
    offered = camera.choices()
    exposure_s = min(offered.exposures_s, key=lambda seconds: abs(seconds - about_s))
    return Exposure(offered.f_numbers[aperture], exposure_s, offered.isos[0])


def _reported(jpeg: bytes) -> tuple[float, ...]:
    exif, tag = Image.open(io.BytesIO(jpeg)).getexif().get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    return tuple(float(exif[name]) for name in (tag.FNumber, tag.ExposureTime, tag.ISOSpeedRatings))


def _live_view(camera: StillCamera) -> np.ndarray:
    """Grey, and averaged over blocks so that noise hardly counts."""
    picture = Image.open(io.BytesIO(camera.preview())).convert("F")
    return np.asarray(picture.reduce(max(1, picture.width // 120)))


class StillCameraSuite(DeviceSuite):
    travel_counts = 700
    """Enough to drive the lens from one stop to the other."""

    def use(self, device: StillCamera) -> None:
        assert device.preview().startswith(b"\xff\xd8")

    def test_lists_its_choices_in_rising_order(self, opened: StillCamera) -> None:
        offered = opened.choices()
        for values in (offered.f_numbers, offered.exposures_s, offered.isos):
            assert values[0] > 0
            assert list(values) == sorted(set(values))

    def test_exif_shows_each_photo_had_its_own_settings(self, opened: StillCamera) -> None:
        opened.set_format("jpeg")
        for asked in (_exposure(opened, 0, 1 / 250), _exposure(opened, -1, 1 / 15)):
            opened.set_exposure(asked)
            opened.keep_alive()
            (photo,) = opened.shoot()
            assert _reported(photo.data) == pytest.approx(astuple(asked), rel=0.06)

    def test_delivers_every_file_of_each_format(self, opened: StillCamera) -> None:
        opened.set_exposure(_exposure(opened, 0, 1 / 250))
        jpegs: dict[FileFormat, list[bool]] = {
            "both": [False, True],
            "raw": [False],
            "jpeg": [True],
        }
        for file_format, expected in jpegs.items():
            opened.set_format(file_format)
            files = opened.shoot()
            assert sorted(file.suffix == ".jpg" for file in files) == expected
            assert all(f.data.startswith(b"\xff\xd8") == (f.suffix == ".jpg") for f in files)

    def test_refuses_a_value_that_it_does_not_offer(self, opened: StillCamera) -> None:
        usual = _exposure(opened, 0, 1 / 250)
        with pytest.raises(Unsupported):
            opened.set_exposure(Exposure(0.3, usual.exposure_s, usual.iso))
        opened.set_exposure(usual)

    def test_focus_moves_after_a_photo_and_returns_to_its_stop(self, opened: StillCamera) -> None:
        opened.set_exposure(_exposure(opened, 0, 1 / 250))
        opened.overdrive_focus(-self.travel_counts)
        at_stop = _live_view(opened)
        opened.shoot()
        opened.drive_focus(self.travel_counts // 4)
        moved = np.abs(_live_view(opened) - at_stop).mean()
        opened.overdrive_focus(-self.travel_counts)
        assert moved > 1.5 * np.abs(_live_view(opened) - at_stop).mean()
