"""What the runner does for every kind of plan: time-lapses, deadlines and dry runs."""

import shutil
import time
import zipfile
from pathlib import Path

import pytest

from capture_station.acquisition import deadlines, runner
from capture_station.config.bench import load_bench
from capture_station.config.plan import parse_plan
from capture_station.daemon.devices import build_devices
from capture_station.dry_run import dry_run
from capture_station.errors import Aborted, BenchError, InputError
from capture_station.processing.labelled_arrays import open_array
from capture_station.storage.files import size_on_disk
from capture_station.storage.take import Take
from capture_station.storage.timelapse import numbered_takes
from station_drivers.interfaces import Exposure
from tests.benches import FEW_SHOTS, capture_here, write_bench

FILM = {"kind": "lightfield", "frames": 30}
LAPSE = FILM | {"repeat": 3}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_PAUSES_S", (0,))

    def set_up(**simulation):
        bench = load_bench(write_bench(tmp_path, scene="flat", **simulation))
        return bench, build_devices(bench)

    return set_up


def at_start_of(name, action):
    """A `report` hook that acts once, as that take begins."""
    waiting = [action]

    def report(event, take, **details):
        if take.endswith(name) and waiting:
            waiting.pop()()

    return report


def abort():
    raise Aborted("Stopped.")


def names(out):
    return [take.name for take in numbered_takes(out)]


def test_a_timelapse_does_not_shoot_archived_takes_again(lab, tmp_path):
    out = tmp_path / "lapse"
    with pytest.raises(Aborted):
        capture_here(*lab(), LAPSE, out, report=at_start_of("002", abort))
    shutil.move(out / "001", tmp_path / "archive")
    capture_here(*lab(), LAPSE, out, resume=True)
    assert names(out) == ["002", "003"] and Take(out / "002").complete


@pytest.mark.timeout(100)
def test_a_timelapse_goes_on_when_the_clock_is_set_back(lab, tmp_path, monkeypatch):
    now, out, plan = time.time, tmp_path / "lapse", LAPSE | {"interval_s": 0.05}

    def set_back():
        monkeypatch.setattr(time, "time", lambda: now() - 86_400)

    with pytest.raises(Aborted):
        capture_here(*lab(), plan, out, report=at_start_of("002", abort))
    capture_here(*lab(), plan, out, resume=True, report=at_start_of("002", set_back))
    assert names(out) == ["001", "002", "003"]


def test_a_timelapse_outlives_an_unplugged_camera(lab, tmp_path):
    (bench, devices), out = lab(), tmp_path / "lapse"
    capture_here(bench, devices, LAPSE, out, report=at_start_of("002", devices.video_camera.unplug))
    assert [Take(take).complete for take in numbered_takes(out)] == [True] * 3


def test_the_takes_that_a_timelapse_missed_are_named_and_made_up(lab, tmp_path):
    (bench, devices), out = lab(replugs=False), tmp_path / "lapse"
    with pytest.raises(BenchError, match="lacks 2 of its 3 takes") as caught:
        capture_here(
            bench, devices, LAPSE, out, report=at_start_of("002", devices.modulator.unplug)
        )
    assert caught.value.device == "modulator"
    capture_here(*lab(), LAPSE, out, resume=True)
    assert [Take(take).complete for take in numbered_takes(out)] == [True] * 3


def test_a_job_counts_the_frames_that_cannot_be_used(lab, tmp_path):
    job = capture_here(
        *lab(video={"lost_frames": [150]}), FILM | {"frames": 200}, tmp_path / "take"
    )
    take = Take(job.out)  # The lost frame may leave a neighbour unproven too.
    assert job.frames == 199
    assert job.unusable == take.summary()["unusable"] == (take.labels < 0).sum()
    frames = open_array(job.out)
    assert frames.isnull().all(["y", "x"]).sum() == frames.time.isnull().sum() == 1


def test_a_calibration_of_another_sensor_is_refused_before_any_frame(lab, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored" / "format_1.zip") as stored:
        stored.extract("calibration.json", tmp_path)
    with pytest.raises(InputError, match="calibration covers the sensor region"):
        capture_here(*lab(video={"size": [400, 300]}), FILM, tmp_path / "take")
    assert not (tmp_path / "take").exists()


def test_a_film_is_not_resumed_at_another_size(lab, tmp_path):
    plan, out = {"kind": "video", "frames": 200}, tmp_path / "take"
    with pytest.raises(BenchError):
        capture_here(*lab(video={"unplug_at": 50}), plan, out)
    with pytest.raises(InputError, match=r"64x48.*32x32"):
        capture_here(*lab(video={"size": [32, 32]}), plan, out, resume=True)
    assert capture_here(*lab(), plan, out, resume=True).frames == 200


def test_a_deadline_follows_what_the_call_should_take(lab):
    limits = deadlines.Deadlines(lab()[0], "still_camera")
    assert limits.limit_s("preview") < limits.limit_s("shoot") < 30
    limits.limit_s("set_exposure", Exposure(8, 30, 100))
    assert 60 < limits.limit_s("shoot") < 90


@pytest.mark.slow
def test_a_hung_camera_is_given_up_and_named(tmp_path, monkeypatch):
    limit_s = deadlines.Deadlines.limit_s
    bench = load_bench(write_bench(tmp_path, still={"hang_at": 0}))
    monkeypatch.setattr(
        deadlines.Deadlines, "limit_s", lambda *call: 0.2 if "shoot" in call else limit_s(*call)
    )
    with pytest.raises(BenchError, match="still camera hangs") as caught:
        capture_here(bench, build_devices(bench), FEW_SHOTS, tmp_path / "take")
    assert caught.value.device == "still_camera"


@pytest.mark.parametrize("plan", [FEW_SHOTS, FILM | {"frames": 100}], ids=["stack", "film"])
def test_a_first_dry_run_knows_the_sensors_size(tmp_path, plan):
    bench = load_bench(write_bench(tmp_path))
    guess = dry_run(bench, parse_plan(plan))
    job = capture_here(bench, build_devices(bench), plan, tmp_path / "take")
    assert not guess["learned"] and guess["reconstruction"]["bytes"] > 0
    assert guess["bytes"] == pytest.approx(size_on_disk(job.out), rel=0.3)
