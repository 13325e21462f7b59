"""What a video camera must do."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from station_drivers.errors import DeviceError
from station_drivers.interfaces import VideoCamera, VideoFrame, VideoSettings
from station_drivers.testing.device import DeviceSuite

_PATIENCE_S = 10.0


def _frames(camera: VideoCamera, count: int) -> list[VideoFrame]:
    frames = [camera.next_frame(_PATIENCE_S) for _ in range(count)]
    assert None not in frames
    return [frame for frame in frames if frame]


class VideoCameraSuite(DeviceSuite):
    settings = VideoSettings(rate_hz=25, exposure_s=0.01)
    timing_tolerance: float | None = 0.1
    """Of each frame interval. With None, timestamps need only rise."""

    @pytest.fixture
    def opened(self, device: VideoCamera) -> Iterator[VideoCamera]:
        device.open()
        self._slow_down_for(device)
        yield device
        device.close()

    def _slow_down_for(self, camera: VideoCamera) -> None:
        if (fastest_hz := camera.fastest_rate_hz(self.settings)) is not None:
            rate_hz = min(self.settings.rate_hz, 0.95 * fastest_hz)
            self.settings = replace(self.settings, rate_hz=rate_hz)

    def use(self, device: VideoCamera) -> None:
        self._slow_down_for(device)
        device.configure(self.settings)
        device.start()
        _frames(device, 2)
        device.stop()

    def test_frames_are_as_it_says(self, opened: VideoCamera) -> None:
        applied = opened.configure(self.settings)
        assert applied.rate_hz == pytest.approx(self.settings.rate_hz, rel=0.02)
        assert applied.exposure_s == pytest.approx(self.settings.exposure_s, rel=0.02)
        opened.start()
        (frame,) = _frames(opened, 1)
        assert frame.pixels is not None
        assert frame.pixels.shape[:2] == (applied.region[3], applied.region[2])
        assert frame.pixels.dtype in (np.uint8, np.uint16)
        assert 0 <= applied.black < applied.white <= np.iinfo(frame.pixels.dtype).max
        assert frame.pixels.max() <= applied.white

    def test_a_slow_reader_gets_every_frame_oldest_first(self, opened: VideoCamera) -> None:
        applied = opened.configure(self.settings)
        opened.start()
        frames = _frames(opened, 1)
        time.sleep(4 / applied.rate_hz)
        for before, after in pairwise(frames + _frames(opened, 6)):
            assert after.id == before.id + 1 or (before.id, after.id) == (65535, 1)
            interval_s = after.timestamp_s - before.timestamp_s
            assert interval_s > 0
            if self.timing_tolerance:
                assert interval_s == pytest.approx(1 / applied.rate_hz, rel=self.timing_tolerance)

    def test_pixels_are_the_callers_to_keep(self, opened: VideoCamera) -> None:
        opened.configure(self.settings)
        opened.start()
        pixels = _frames(opened, 1)[0].pixels
        assert pixels is not None
        kept = pixels.copy()
        _frames(opened, 5)
        opened.close()
        assert np.array_equal(pixels, kept)
        assert kept.min() < kept.max()

    def test_an_odd_region_is_exact_and_shifts_the_bayer_phase(self, opened: VideoCamera) -> None:
        whole = opened.configure(self.settings)
        part = opened.configure(replace(self.settings, region=(5, 2, 33, 20)))
        opened.start()
        pixels = _frames(opened, 1)[0].pixels
        assert pixels is not None
        assert (part.region, pixels.shape[:2]) == ((5, 2, 33, 20), (20, 33))
        assert part.bayer == (whole.bayer and "".join(whole.bayer[i] for i in (1, 0, 3, 2)))

    def test_refuses_what_it_cannot_do(self, opened: VideoCamera) -> None:
        off_the_sensor = replace(self.settings, region=(0, 0, 100_000, 16))
        longer_than_a_frame = replace(self.settings, exposure_s=2 / self.settings.rate_hz)
        for settings in (off_the_sensor, longer_than_a_frame):
            with pytest.raises(DeviceError):
                opened.configure(settings)
        self.use(opened)

    def test_is_configured_only_while_stopped(self, opened: VideoCamera) -> None:
        opened.configure(self.settings)
        opened.start()
        with pytest.raises(DeviceError):
            opened.configure(self.settings)
        opened.stop()
        opened.stop()
        self.use(opened)

    def test_opens_again_after_being_closed_while_filming(self, opened: VideoCamera) -> None:
        opened.configure(self.settings)
        opened.start()
        opened.close()
        opened.open()
        self.use(opened)
