"""The Point Grey driver over a strict PySpin. `make_pointgrey` checks every test's teardown."""

import sys

import numpy as np
import pytest

from station_drivers.errors import LibraryMissing, LinkLost, NotConnected, Unsupported, WrongState
from station_drivers.interfaces import VideoSettings
from station_drivers.pointgrey import camera as driver
from station_drivers.pointgrey.camera import PointGreyCamera, PointGreyOptions
from tests.fakes import pyspin
from tests.fakes.genicam import Node, SpinnakerException

SETTINGS = VideoSettings(25, 0.010001, gain_db=6)


def film(camera, settings=SETTINGS):
    camera.open()
    applied = camera.configure(settings)
    camera.start()
    return applied


@pytest.mark.parametrize("body", [{}, {"old": True}], indirect=True)
def test_undoes_whatever_a_crashed_run_left(make_pointgrey, body):
    body.left_streaming = True
    applied = film(make_pointgrey())
    expected = {
        "TriggerMode": "Off",
        "AcquisitionMode": "Continuous",
        "GammaEnable": False,
        "ReverseX": False,
        "OffsetX": 0,
        "Width": 64,
        "PixelFormat": "BayerRG16",
        "AcquisitionFrameRate": 25,
    }
    assert {name: body[name] for name in expected} == expected
    assert (applied.exposure_s, applied.gain_db) == (0.01, body["Gain"])
    assert applied.gain_db != SETTINGS.gain_db


def test_strobes_during_the_exposure_before_it_is_configured(make_pointgrey, body):
    make_pointgrey().open()
    lines = {name: body.nodes[name].held for name in ("LineSource", "LineInverter", "V3_3Enable")}
    assert lines == {
        "LineSource": {"Line1": "ExposureActive"},
        "LineInverter": {"Line1": False},
        "V3_3Enable": {"Line2": True},
    }


def test_triggered_frames_keep_the_full_rate(make_pointgrey, body):
    camera = make_pointgrey(trigger="line3")
    film(camera)
    first, second = camera.next_frame(5), camera.next_frame(5)
    assert second.timestamp_s - first.timestamp_s == pytest.approx(0.04)
    assert (body["TriggerSource"], body["TriggerActivation"]) == ("Line3", "RisingEdge")
    assert body["TriggerMode"] == "On"
    camera.close()
    assert body["TriggerMode"] == "Off"


@pytest.mark.parametrize("region", [(5, 3, 33, 20), (61, 45, 3, 3), (1, 0, 63, 48)])
def test_any_region_holds_the_sensors_own_pixels(make_pointgrey, body, region):
    x, y, width, height = region
    camera = make_pointgrey()
    applied = film(camera, VideoSettings(25, 0.01, region=region))
    part = camera.next_frame(5).pixels
    whole = film(camera, VideoSettings(25, 0.01)) and camera.next_frame(5).pixels
    expected = whole[y : y + height, x : x + width].astype(float)
    assert np.median(abs(part / expected - 1)) < 0.04
    assert applied.bayer[0] == "RGGB"[2 * (y % 2) + x % 2]


@pytest.mark.parametrize(
    ("pixel_format", "levels"), [(None, (1024, 65520)), ("BayerRG8", (4, 255))]
)
def test_reports_black_and_white(make_pointgrey, pixel_format, levels):
    applied = film(make_pointgrey(pixel_format=pixel_format))
    assert (applied.black, applied.white) == levels


@pytest.mark.parametrize("body", [{}, {"old": True}], indirect=True)
def test_incomplete_frames_use_up_their_ids(make_pointgrey, body):
    body.incomplete = [False] + [True] * 70  # More than there are buffers.
    camera, whole = make_pointgrey(), []
    film(camera)
    while len(whole) < 2:
        frame = camera.next_frame(30)
        whole += [frame.id] * (frame.pixels is not None)
    assert whole[1] - whole[0] == 71


@pytest.mark.parametrize("code", [-1010, -1012, -1011])
def test_an_unplugged_camera_is_lost_and_opens_again(make_pointgrey, body, code):
    camera = make_pointgrey(timeout_s=0.3)
    film(camera)
    body.unplug(code)
    with pytest.raises(LinkLost, match="cable") as kept:
        camera.next_frame(60)
    camera.close()
    body.plug_in()
    assert film(camera) and camera.next_frame(5) and kept


def test_a_short_silence_is_only_a_missing_frame(make_pointgrey, body):
    camera = make_pointgrey(timeout_s=600)
    film(camera)
    body.faults = [SpinnakerException(-1011, "Failed waiting for EventData.")]
    assert camera.next_frame(0) is None
    assert camera.next_frame(5)


def test_ctrl_c_leaves_no_reference_in_its_traceback(make_pointgrey, body, spin):
    camera = make_pointgrey()
    film(camera)
    body.faults = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt) as kept:
        camera.next_frame(5)
    camera.close()
    assert kept.tb and spin.System.aborts == 0


def test_the_stand_in_punishes_a_kept_reference(spin):
    system = spin.System.GetInstance()
    cameras = system.GetCameras()
    kept = cameras.GetByIndex(0)
    cameras.Clear()
    with pytest.raises(SpinnakerException, match="-1004"):
        system.ReleaseInstance()
    assert kept


@pytest.mark.parametrize("name", ["GammaEnable", "ExposureTime", "PixelFormat"])
def test_an_ignored_write_is_caught(make_pointgrey, body, name):
    body.nodes[name].ignores_writes = True
    with pytest.raises(WrongState, match=f"kept {name}"):
        film(make_pointgrey())


def test_only_an_essential_node_may_not_be_missing_or_locked(make_pointgrey, body):
    for name in ("GammaEnable", "V3_3Enable", "ChunkModeActive", "AdcBitDepth", "BlackLevel"):
        del body.nodes[name]
    camera = make_pointgrey()
    assert film(camera) and camera.next_frame(5)
    body.nodes["LineInverter"].locked = True
    camera.close()
    with pytest.raises(WrongState, match="LineInverter is locked"):
        make_pointgrey(invert_strobe=True).open()
    del body.nodes["LineSource"]
    with pytest.raises(Unsupported, match="no LineSource"):
        camera.open()


def test_names_the_range_of_a_value_that_is_beyond_it(make_pointgrey):
    with pytest.raises(Unsupported, match="1 to 200 Hz"):
        film(make_pointgrey(), VideoSettings(500, 0.001))


def test_never_guesses_among_cameras(make_pointgrey, spin, simulated):
    spin.System.bodies.append(pyspin.Body(simulated.video_camera, serial="2"))
    assert [found.options["serial"] for found in PointGreyCamera.discover()] == ["19180000", "2"]
    for serial in (None, "3"):
        with pytest.raises(NotConnected, match=r"19180000 \(Blackfly S\), 2 "):
            make_pointgrey(serial=serial).open()
    assert make_pointgrey(serial=2).open().serial == "2"


def test_a_missing_or_claimed_camera_is_not_connected(make_pointgrey, body):
    body.claimed_elsewhere = True
    with pytest.raises(NotConnected, match="Close SpinView"):
        make_pointgrey().open()
    body.unplug(-1010)
    with pytest.raises(NotConnected, match="No Point Grey camera"):
        make_pointgrey().open()


@pytest.mark.parametrize("body", [{"link": "USB3Vision"}], indirect=True)
def test_reports_small_usb_buffers_and_a_rolling_shutter(
    make_pointgrey, body, tmp_path, monkeypatch
):
    monkeypatch.setattr(driver, "USB_MEMORY_FILE", limit := tmp_path / "usbfs_memory_mb")
    body.nodes["SensorWidth"].value, body.nodes["SensorHeight"].value = 1440, 1080
    camera = make_pointgrey()
    camera.open()
    limit.write_text("1000\n")
    assert camera.problems() == []
    limit.write_text("16\n")
    body.nodes["SensorShutterMode"] = Node("Rolling", entries=["Rolling"])
    usb, shutter = camera.problems()
    assert "16 MB" in usb and "echo 1000" in usb and "rolling shutter" in shutter


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({}, "spinnaker_python wheel"),
        ({"pyspin.py": ""}, "something else"),
        ({"PySpin.py": "raise ImportError('numpy.core.multiarray failed to import')"}, "numpy 1"),
    ],
)
def test_says_why_pyspin_does_not_load(files, remedy, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])  # Hides the vendor's, if it is installed.
    monkeypatch.delitem(sys.modules, "PySpin", raising=False)
    camera = PointGreyCamera(PointGreyOptions())
    with pytest.raises(LibraryMissing, match=remedy):
        camera.open()
