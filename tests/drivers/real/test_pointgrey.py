"""The Point Grey driver over a strict PySpin. `make_pointgrey` checks every test's teardown."""

import re
import sys
from contextlib import closing

import numpy as np
import pytest

from capture_station.acquisition.check import check_bench
from capture_station.acquisition.devices import Devices
from capture_station.config.bench import Bench
from station_drivers.errors import LibraryMissing, LinkLost, NotConnected, Unsupported, WrongState
from station_drivers.genicam import camera as driver
from station_drivers.genicam.pointgrey import PointGreyCamera
from station_drivers.genicam.setup import GenICamOptions
from station_drivers.interfaces import VideoSettings
from tests.fakes import pyspin
from tests.fakes.genicam import Node, SpinnakerException

SETTINGS = VideoSettings(25, 0.010001, gain_db=6)


@pytest.fixture(params=pyspin.MODELS)
def model(request):
    return request.param


def film(camera, settings=SETTINGS):
    camera.open()
    applied = camera.configure(settings)
    camera.start()
    return applied


def test_undoes_whatever_a_crashed_run_left(make_pointgrey, body):
    body.left_streaming = True
    left = {"TestPattern": "TestImage1", "DecimationVertical": 2, "pgrHDRModeEnabled": True}
    left = {name: value for name, value in left.items() if name in body.nodes}
    for name, value in left.items():
        body.nodes[name].value = value
    applied = film(make_pointgrey())
    expected = {
        "TriggerMode": "Off",
        "AcquisitionMode": "Continuous",
        "ReverseX": False,
        "OffsetX": 0,
        "Width": 64,
        "PixelFormat": "BayerRG16" if body.sensor.bayer else "Mono16",
        "DeviceLinkThroughputLimit": body.nodes["DeviceLinkThroughputLimit"].GetMax(),
        "AcquisitionFrameRate": 25,
    }
    assert {name: body[name] for name in expected} == expected
    assert all(body[name] != value for name, value in left.items())
    assert "GammaEnable" not in body.nodes or not body["GammaEnable"]
    assert (applied.exposure_s, applied.gain_db) == (0.01, body["Gain"])
    assert applied.gain_db != SETTINGS.gain_db


def test_strobes_during_the_exposure_before_it_is_configured(make_pointgrey, body):
    make_pointgrey().open()
    assert body.nodes["LineMode"].held == {"Line1": "Output"}
    body.nodes["LineSelector"].value = "Line1"
    assert (body["LineSource"], body["LineInverter"]) == ("ExposureActive", False)
    assert "V3_3Enable" not in body.nodes or body.nodes["V3_3Enable"].held == {"Line2": True}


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
    assert not body.sensor.bayer or applied.bayer[0] == "RGGB"[2 * (y % 2) + x % 2]


@pytest.mark.parametrize("bits", [8, 16])
def test_white_is_where_the_sensor_clips(make_pointgrey, body, bits):
    body.source.simulation.light = 100
    camera = make_pointgrey(pixel_format=f"{'BayerRG' if body.sensor.bayer else 'Mono'}{bits}")
    applied = film(camera)
    deepest = {10: 65472, 12: 65520}[body.sensor.white.bit_length()]
    assert applied.white == camera.next_frame(5).pixels.max() == (255 if bits == 8 else deepest)


def test_black_is_a_share_of_the_range_unless_the_bench_file_knows_better(make_pointgrey, body):
    camera = make_pointgrey()
    assert film(camera).black == round(body["BlackLevel"] * 655.36)
    camera.close()
    assert film(make_pointgrey(black=300)).black == 300


@pytest.mark.parametrize("name", ["RGB8", "rgb8packed"])
def test_colour_goes_by_either_name(make_pointgrey, name):
    camera = make_pointgrey(pixel_format=name)
    assert film(camera).bayer is None
    assert camera.next_frame(5).pixels.shape == (48, 64, 3)


def test_tells_the_rate_that_a_large_sensor_reaches(make_pointgrey, body):
    body.sensor_pixels = body.nodes["DeviceLinkThroughputLimit"].GetMax() / 2 / 19
    camera = make_pointgrey()
    camera.open()
    with pytest.raises(Unsupported, match="to 19 Hz") as refusal:
        camera.configure(SETTINGS)
    assert "plan" not in str(refusal.value)
    assert camera.fastest_rate_hz(SETTINGS) == pytest.approx(19)
    assert camera.fastest_rate_hz(VideoSettings(1, 0.01, region=(0, 0, 64, 24))) == pytest.approx(
        38
    )
    assert camera.fastest_rate_hz(VideoSettings(25, 0.1)) == pytest.approx(10)
    assert film(camera, VideoSettings(camera.fastest_rate_hz(SETTINGS), 0.01)).rate_hz > 18.9


def test_check_films_a_slow_camera_and_finds_its_true_black(make_pointgrey, body):
    def check(**options):
        bench = Bench(video_camera={"driver": "pointgrey"})
        with closing(make_pointgrey(**options)) as camera:
            return check_bench(bench, Devices(video_camera=camera))

    body.sensor_pixels = body.nodes["DeviceLinkThroughputLimit"].GetMax() / 2 / 19
    body.nodes["BlackLevel"].value = 5.83  # Were it no share of the range after all.
    (problem,) = check()["devices"]["video_camera"]["problems"]
    black = int(re.search(r"Set black = (\d+)", problem)[1])
    assert black == pytest.approx(1024, abs=40)
    report = check(black=black)
    assert report["ready"] and 18 < report["video"]["rate_hz"] <= 19


def test_incomplete_frames_use_up_their_ids(make_pointgrey, body):
    camera, whole = make_pointgrey(), []
    film(camera)
    body.incomplete = [False] + [True] * 70  # More than there are buffers.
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


@pytest.mark.parametrize("name", ["ExposureAuto", "ExposureTime", "PixelFormat"])
def test_an_ignored_write_is_caught(make_pointgrey, body, name):
    body.nodes[name].ignores_writes = True
    with pytest.raises(WrongState, match=f"kept {name}"):
        film(make_pointgrey())


def test_only_an_essential_node_may_not_be_missing_or_locked(make_pointgrey, body):
    for name in ("GammaEnable", "V3_3Enable", "ChunkModeActive", "AdcBitDepth", "BlackLevel"):
        body.nodes.pop(name, None)
    camera = make_pointgrey()
    assert film(camera) and camera.next_frame(5)
    body.nodes["AcquisitionMode"].value = "SingleFrame"
    body.nodes["AcquisitionMode"].locked = True
    with pytest.raises(WrongState, match="AcquisitionMode is locked"):
        camera.open()
    del body.nodes["AcquisitionMode"]
    with pytest.raises(Unsupported, match="no AcquisitionMode"):
        camera.open()


def test_a_camera_without_a_strobe_films_but_cannot_step_a_panel(make_pointgrey, body):
    camera = make_pointgrey()
    camera.open()
    assert camera.strobe_problems() == []
    del body.nodes["LineSource"]
    assert film(camera) and camera.next_frame(5)
    assert camera.problems() == []
    assert "no LineSource" in camera.strobe_problems()[0]


def test_names_the_range_of_a_value_that_is_beyond_it(make_pointgrey):
    with pytest.raises(Unsupported, match=r"1 to [\d.]+ Hz"):
        film(make_pointgrey(), VideoSettings(500, 0.001))


def test_never_guesses_among_cameras(make_pointgrey, spin, simulated):
    spin.System.bodies.append(pyspin.Body(simulated.video_camera, serial="2"))
    assert [found.options["serial"] for found in PointGreyCamera.discover()] == ["19180000", "2"]
    for serial in (None, "3"):
        with pytest.raises(NotConnected, match=r"19180000 \(\w+( S)?\), 2 "):
            make_pointgrey(serial=serial).open()
    assert make_pointgrey(serial=2).open().serial == "2"


def test_a_missing_or_claimed_camera_is_not_connected(make_pointgrey, body):
    body.claimed_elsewhere = True
    with pytest.raises(NotConnected, match="Close SpinView"):
        make_pointgrey().open()
    body.unplug(-1010)
    with pytest.raises(NotConnected, match="No Point Grey camera"):
        make_pointgrey().open()


def test_reports_small_usb_buffers_and_a_rolling_shutter(
    make_pointgrey, body, tmp_path, monkeypatch
):
    body.transport["DeviceType"] = Node("USB3Vision", entries=["USB3Vision"])
    monkeypatch.setattr(driver, "USB_MEMORY_FILE", limit := tmp_path / "usbfs_memory_mb")
    body.nodes["SensorWidth"].value, body.nodes["SensorHeight"].value = 1440, 1080
    camera = make_pointgrey()
    camera.open()
    limit.write_text("1000\n")
    assert camera.problems() == []
    limit.write_text("16\n")
    body.nodes["SensorShutterMode"] = Node("Rolling", entries=["Rolling"])
    camera.open()
    (usb,), (shutter,) = camera.problems(), camera.strobe_problems()
    assert "16 MB" in usb and "echo 1000" in usb and "rolling shutter" in shutter


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({}, "spinnaker_python wheel"),
        ({"pyspin.py": ""}, "something else"),
        (
            {"PySpin.py": "raise ImportError('numpy.core.multiarray failed to import')"},
            "3.12 numpy 2",
        ),
    ],
)
def test_says_why_pyspin_does_not_load(files, remedy, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])  # Hides the vendor's, if it is installed.
    monkeypatch.delitem(sys.modules, "PySpin", raising=False)
    camera = PointGreyCamera(GenICamOptions())
    with pytest.raises(LibraryMissing, match=remedy):
        camera.open()
