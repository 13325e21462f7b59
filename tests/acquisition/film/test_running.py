import errno
import threading
import tracemalloc

import numpy as np
import pytest

from capture_station.acquisition.film import recorder, segment, watch
from capture_station.config.plan import LightFieldPlan
from capture_station.errors import Aborted
from capture_station.storage.records import Gap, Remark
from capture_station.storage.writer import TakeWriter


def test_a_pause_stops_the_devices_and_starts_a_new_segment(studio):
    rig, dark_while_paused = studio(), []
    checkpoint = rig.control.checkpoint

    def resume_at_once():
        if rig.control.pausing:
            dark_while_paused.append(not rig.devices.modulator.passed(0.01).any())
            rig.control.pause(False)
        checkpoint()

    rig.control.checkpoint = resume_at_once
    rig.on_frame = lambda facts: facts["number"] == 17 and rig.control.pause()
    take = rig.film(50)
    assert dark_while_paused == [True]
    assert [span for _, span in take.segments] == [range(18), range(18, 50)]
    assert (take.saved, rig.unlabelled()) == (50, [])


@pytest.mark.parametrize(("at", "saved"), [(None, 0), (20, 21)])
def test_an_abort_keeps_and_labels_what_was_filmed(studio, at, saved):
    rig = studio()
    rig.on_frame = lambda facts: facts["number"] == at and rig.control.abort()
    with pytest.raises(Aborted):
        rig.film()
    assert (rig.take.saved, (rig.take.labels >= 0).sum()) == (saved, saved)


def test_sensor_data_is_recorded_in_full(studio):
    rig = studio(scene="flat", video={"sensor": "bayer", "noise": False})
    take = rig.film(3, region=(5, 2, 20, 16), gain_db=1)
    video, frame = take.segments[0][0], take.read_frame(0)
    assert (video.bayer, video.black, video.white, video.gain_db) == ("GRBG", 64, 4095, 1)
    assert (frame.shape, frame.dtype) == ((16, 20), np.uint16)
    sites = frame[:2, :2].ravel() - video.black
    assert sites / sites[0] == pytest.approx(np.array([0.45, 0.6, 0.3, 0.45]) / 0.45, abs=0.002)


def test_a_slow_disk_drops_frames_and_says_so(studio, monkeypatch):
    rig, disk_wakes, add_frame = studio(), threading.Event(), TakeWriter.add_frame
    monkeypatch.setattr(recorder, "QUEUE_S", 2)
    monkeypatch.setattr(segment, "LONGEST_WAIT_S", 0)
    monkeypatch.setattr(TakeWriter, "add_frame", lambda *a: disk_wakes.wait(60) and add_frame(*a))
    rig.on_frame = lambda facts: facts["number"] == 79 and disk_wakes.set()
    take = rig.film(80)
    assert list(take.frames) == list(range(50))
    assert [n for gap in take.all(Gap) for n in range(gap.first, gap.stop)] == list(range(50, 80))
    assert {gap.cause for gap in take.all(Gap)} == {"dropped"}
    assert rig.unlabelled() == []
    assert "30 dropped" in take.all(Remark)[-1].text
    assert rig.events[-1] == ("saved", {"frames": 50, "planned": 80, "lost": 0, "dropped": 30})


def test_a_full_disk_ends_the_take_and_stops_the_devices(studio, monkeypatch):
    def add_frame(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig = studio()
    monkeypatch.setattr(TakeWriter, "add_frame", add_frame)
    with pytest.raises(OSError, match="No space"):
        rig.film(100_000)
    assert not rig.devices.modulator.passed(0.01).any()


def test_the_sequencer_passes_every_strobe(studio):
    rig = studio(tables={"sequencer": {"driver": "simulated"}})
    rig.film(20)
    assert rig.devices.sequencer.stop() == rig.devices.video_camera._exposures > rig.LEAD_IN + 20


def test_live_frames_have_the_codes_that_the_take_proves(studio):
    rig, shown = studio(panel={"codes_off": 9}), []
    rig.on_frame = shown.append
    take = rig.film()
    assert (shown[0]["number"], shown[0]["code"]) == (None, None)
    assert [facts["code"] for facts in shown[rig.LEAD_IN :]] == take.labels.tolist()


@pytest.mark.parametrize(("light", "last_code"), [(1, 199 % 25), (0, None)])
def test_watching_goes_on_with_or_without_proof(studio, light, last_code):
    rig, shown = studio(light=light), []
    plan = LightFieldPlan(frames=1)
    watch(rig.bench, rig.devices, plan, lambda _, f: shown.append(f), lambda: len(shown) == 200)
    assert shown[-1]["code"] == last_code


@pytest.mark.slow
def test_memory_is_flat_from_100_to_1000_frames(studio, monkeypatch):
    monkeypatch.setattr(recorder, "QUEUE_S", 0.2)
    rig, peaks = studio(scene="flat", video={"size": (160, 120), "noise": False}), []
    for frames in (100, 1000):
        tracemalloc.start()
        rig.film(frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 30 * 160 * 120 * 2
