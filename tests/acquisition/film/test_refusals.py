import time
from dataclasses import replace

import numpy as np
import pytest

from capture_station.acquisition.sync import stream
from capture_station.acquisition.sync.clock import FrameClock
from capture_station.config.plan import parse_plan
from capture_station.errors import BenchError, InputError
from station_drivers.errors import LinkLost, WrongState
from station_drivers.interfaces import VideoFrame
from tests.fakes.studio import with_codes


def assert_stopped(rig):
    with pytest.raises(WrongState, match="stopped"):
        rig.devices.video_camera.next_frame(0)
    assert not rig.devices.modulator.passed(0.01).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"panel": {"other_codes": True}, "seed": seed}, "another code set")
            for seed in range(5)
        ),
        ({"panel": {"inverted": True}}, "white_is_open"),
        ({"video": {"missed_strobes": list(range(1, 500))}}, "not stepping"),
        ({"light": 0}, "black"),
        ({"light": 50}, "clipped"),
        ({"light": 12, "scene": "garden"}, "clipped"),
        ({"video": {"halved_rate": True}}, "12.5 Hz instead of 25 Hz"),
    ],
)
def test_a_rig_that_is_wrong_saves_nothing(studio, options, cause):
    rig = studio(**options)
    with pytest.raises(BenchError, match=cause):
        rig.film()
    assert rig.take.saved == 0
    assert_stopped(rig)


def test_a_panel_that_dies_stops_the_take(studio, exposure_of):
    rig = studio(panel={"unplug_at": exposure_of(40)[0]})
    with pytest.raises(BenchError, match="not stepping") as raised:
        rig.film(1000)
    assert raised.value.device == "modulator"
    assert set(range(40, rig.take.filmed)) <= set(rig.unlabelled()) <= set(range(36, 160))


def test_an_unplugged_camera_keeps_its_frames_and_the_take_resumes(studio, exposure_of):
    rig = studio(video={"unplug_at": exposure_of(40)[0]})
    with pytest.raises(LinkLost):
        rig.film(70)
    assert rig.take.saved == 40
    rig.devices.video_camera.open()
    take = rig.resume()
    before, after = (span for _, span in take.segments)
    assert 36 <= before.stop == after.start <= 40
    assert (take.saved, rig.unlabelled()) == (70, [])


def test_a_tail_that_the_panel_missed_is_filmed_again(studio, exposure_of):
    rig = studio(panel={"unplug_at": exposure_of(51)[0]})
    with pytest.raises(BenchError, match="not stepping"):
        rig.film(100)
    assert rig.take.unusable >= 49
    rig.devices.modulator.open()
    take = rig.resume()
    assert (take.saved, take.unusable, rig.unlabelled()) == (100, 0, [])


def test_a_rate_that_is_no_rate():
    with pytest.raises(InputError, match="rate_hz"):
        parse_plan({"kind": "lightfield", "frames": 1, "rate_hz": 1e-320})


def test_an_exposure_that_reaches_the_inverse(studio):
    with pytest.raises(InputError, match="inverse image"):
        studio().film(exposure_s=0.02)


def test_gated_light_allows_a_longer_exposure(studio):
    rig = studio(tables={"panel": {"light": "gated"}}, light=0.5)
    rig.film(exposure_s=0.035)
    assert rig.unlabelled() == []


@pytest.mark.parametrize(
    ("applied", "cause"), [({"exposure_s": 0.021}, "rounded"), ({"rate_hz": 20}, "set 20 Hz")]
)
def test_settings_are_checked_as_read_back(studio, applied, cause):
    rig = studio()
    configure = rig.devices.video_camera.configure
    rig.devices.video_camera.configure = lambda asked: replace(configure(asked), **applied)
    with pytest.raises((BenchError, InputError), match=cause):
        rig.film()


@pytest.mark.parametrize(
    ("codes", "rate_hz", "remedy"),
    [
        (np.arange(25) < np.array([[8], [13], [10], [12]]), 80 / 3, "another rate_hz"),
        (np.ones((1, 25)), 25, 'kind = "video"'),
        (np.random.default_rng(0).random((25, 25)), 25, "video cable"),
    ],
    ids=["like flicker", "one code", "grey"],
)
def test_codes_that_a_board_cannot_film(studio, tmp_path, codes, rate_hz, remedy):
    rig = studio(tables=with_codes(tmp_path, codes, positive_s=0.018))
    with pytest.raises(InputError, match=remedy):
        rig.film(rate_hz=rate_hz)


def test_a_board_without_the_running_order(studio):
    rig = studio()
    rig.devices.modulator.order_count = lambda: 1
    with pytest.raises(BenchError, match="station repertoire"):
        rig.film(codes="cells")


def test_a_silent_camera(studio, monkeypatch):
    monkeypatch.setattr(stream, "SILENCE_S", 0)
    rig = studio()
    rig.devices.video_camera.next_frame = lambda timeout_s: time.sleep(0.02)
    with pytest.raises(BenchError, match="no whole frame"):
        rig.film()


def counted(*frames):
    clock = FrameClock(25)
    for frame_id, timestamp_s in frames:
        clock.advance(VideoFrame(frame_id, timestamp_s, None))
    return clock.number, clock.missed_triggers


def test_ids_that_wrap_through_zero_and_cameras_without_timestamps():
    assert counted((65535, 0), (0, 0), (1, 0), (4, 0)) == (5, 0)


@pytest.mark.parametrize("later", [(1, 5.04), (900, 5.04), (901, 0.0), (5000, 5.04)])
def test_a_camera_that_restarts(later):
    with pytest.raises(BenchError, match="restarted"):
        counted((900, 5.0), later)
