"""The Aravis driver over the real library and protocol. `test_aravis.py` runs this file."""

from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
import tomlkit

from capture_station.storage.take import Take
from station_drivers import testing
from station_drivers.errors import NotConnected, Unsupported
from station_drivers.genicam.aravis import AravisCamera, AravisOptions
from station_drivers.interfaces import VideoSettings
from tests.fakes.gige import ADDRESS, SERIAL, GigECamera

SMALL = VideoSettings(25, 0.01, region=(0, 0, 64, 48))


@pytest.fixture(scope="module", autouse=True)
def gige():
    with closing(GigECamera()) as camera:
        yield camera


def aravis(**options):
    return AravisCamera(AravisOptions(**{"address": ADDRESS, "timeout_s": 30} | options))


class TestConformance(testing.UnpluggingSuite, testing.VideoCameraSuite):
    settings = SMALL
    timing_tolerance = None  # This camera stamps frames with a busy computer's clock.

    @pytest.fixture
    def device(self):
        return aravis()

    @pytest.fixture
    def unplugged(self, gige):
        @contextmanager
        def unplugged():
            gige.unplug()
            yield
            gige.plug_in()

        return unplugged


@pytest.mark.parametrize(
    ("pixel_format", "shape", "dtype"),
    [
        ("Mono8", (48, 64), np.uint8),
        ("Mono16", (48, 64), np.uint16),
        ("RGB8", (48, 64, 3), np.uint8),
    ],
)
def test_pixels_keep_their_layout(pixel_format, shape, dtype):
    with closing(aravis(pixel_format=pixel_format)) as camera:
        assert camera.open().serial == SERIAL
        applied = camera.configure(SMALL)
        camera.start()
        pixels = camera.next_frame(30).pixels
    assert (pixels.shape, pixels.dtype) == (shape, dtype)
    assert np.array_equal(pixels[1:, :-1], pixels[:-1, 1:])  # The ramp is diagonal.
    assert 0 < pixels.max() <= applied.white


def test_a_take_goes_through_the_daemon_and_across_the_id_wrap(gige, station, tmp_path):
    gige.unplug()
    gige.plug_in()  # Which rewinds its ids.
    options = {"address": ADDRESS, "pixel_format": "Mono8", "timeout_s": 30}
    bench = {"video_camera": {"driver": "aravis", "options": options}}
    plan = {"kind": "video", "frames": 170, "rate_hz": 25, "region": SMALL.region}
    (tmp_path / "station.toml").write_text(tomlkit.dumps(bench))
    (tmp_path / "plan.toml").write_text(tomlkit.dumps(plan | {"exposure_s": 0.01}))
    station("capture", "plan.toml", "--out", "take", cwd=tmp_path)
    take = Take(tmp_path / "take")
    assert (take.complete, take.manifest.simulated) == (True, False)
    assert take.saved > 150  # A busy computer may drop datagrams.
    ids = {number: frame.camera_id for number, frame in take.frames.items()}
    assert ids[min(ids)] > 65400 and ids[max(ids)] < 100
    assert len({(camera_id - number) % 65535 for number, camera_id in ids.items()}) == 1
    # This camera paints each frame's id into its ramp.
    assert all(take.read_frame(number).flat[0] == ids[number] % 255 for number in ids)


def test_says_what_the_camera_lacks():
    with closing(aravis()) as camera:
        camera.open()
        assert "no LineSelector" in camera.strobe_problems()[0]
        assert camera.fastest_rate_hz(SMALL) == pytest.approx(100)
        with pytest.raises(Unsupported, match="no gain in dB"):
            camera.configure(replace(SMALL, gain_db=6))
        camera.configure(replace(SMALL, rate_hz=0.5, exposure_s=1.5))


def test_waits_for_triggers_and_leaves_the_camera_running_free():
    with closing(aravis(trigger="Line0")) as camera:
        camera.open()
        assert camera.configure(SMALL).rate_hz == 25
        assert camera._transport.nodes.get("TriggerMode", str) == "On"
    with closing(aravis()) as camera:
        camera.open()
        assert camera._transport.nodes.get("TriggerMode", str) == "Off"


def test_a_wrong_serial_and_a_camera_in_use_are_refused():
    with pytest.raises(NotConnected, match=f"one of: {SERIAL}"):
        aravis(serial="other").open()
    with closing(aravis()) as first:
        first.open()
        with pytest.raises(NotConnected, match="Another program"):
            aravis().open()


def test_finds_the_camera_without_an_address(monkeypatch):
    library = aravis()._new_transport()._aravis
    library.disable_interface("USB3Vision")
    monkeypatch.setattr(library, "enable_interface", lambda name: None)  # No real port is scanned.
    assert [found.options for found in AravisCamera.discover()] == [{"serial": SERIAL}]
    with closing(aravis(address=None)) as camera:
        assert camera.open().model == "Fake"
