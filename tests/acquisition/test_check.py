"""`station check`, on simulated benches with one fault or several."""

from functools import cache

import numpy as np
import pytest

from capture_station.acquisition.check import check_bench
from capture_station.acquisition.check.contrast import contrast
from capture_station.config.bench import load_bench
from capture_station.daemon.devices import build_devices
from station_drivers.simulated import stage
from tests.benches import write_bench

_scene_made_once = cache(stage.make_scene)


@pytest.fixture
def check(tmp_path, monkeypatch):
    """`claimed` is what the bench file says of the panel, and `truth` what the panel is like."""
    monkeypatch.setattr(stage, "make_scene", _scene_made_once)

    def run(*, without, claimed=None, truth=None, tables=None, **simulation):
        def bench(panel):
            options = {"video": {"speed": 0}} | simulation
            file = write_bench(tmp_path, {"panel": panel or {}} | (tables or {}), **options)
            return load_bench(file).model_copy(update=dict.fromkeys(without.split()))

        return check_bench(bench(claimed or truth), build_devices(bench(truth)))

    return run


def problems(report):
    found = [problem for device in report["devices"].values() for problem in device["problems"]]
    assert report["ready"] == (not found)
    return found


def test_measures_contrast_as_it_falls_into_the_inverse(check):
    report = check(without="still_camera", panel={"leakage": 0.05, "codes_off": 11}, flicker=0.1)
    assert problems(report) == []
    for point in report["contrast"]:
        coded = 2 * min(0.0195 / point["exposure_s"], 1) - 1
        assert point["contrast"] == pytest.approx(coded * 0.95 / 1.05, abs=0.03)
    assert report["contrast"][-1]["exposure_s"] > 0.03
    assert report["longest_safe_exposure_s"] == pytest.approx(0.0193, abs=1e-4)


def test_finds_the_safe_exposure_where_the_bench_file_is_wrong(check):
    report = check(
        without="still_camera", truth={"positive_s": 0.01}, claimed={"positive_s": 0.019}
    )
    assert "Correct delay_s, positive_s" in problems(report)[0]
    assert 0.009 < report["longest_safe_exposure_s"] <= 0.0105


@pytest.mark.parametrize("stepping", ["trigger", "trigger_finish"])
def test_gated_light_allows_longer_exposures(check, stepping):
    panel = {"light": "gated", "stepping": stepping, "positive_s": 0.001}
    report = check(without="still_camera", truth=panel, light=0.5)
    assert (problems(report), report["longest_safe_exposure_s"]) == ([], 0.036)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ({"panel": {"inverted": True}}, "white_is_open"),
        ({"panel": {"leakage": 0.5}}, "polarisers"),
        ({"panel": {"other_codes": True}}, "station repertoire"),
        ({"video": {"speed": 0, "missed_strobes": list(range(100))}}, "strobe cable"),
        ({"video": {"speed": 0, "halved_rate": True}}, "12.5 Hz"),
        ({"light": 1000}, "Dim the light"),
        ({"light": 0}, "lens cap"),
    ],
    ids=["polarity", "leakage", "repertoire", "strobe", "rate", "bright", "dark"],
)
def test_names_what_spoils_the_codes(check, fault, remedy):
    (problem,) = problems(check(without="still_camera", **fault))
    assert remedy in problem


@pytest.mark.parametrize(
    ("name", "cause"), [("default", "another code set"), ("more", "another code set")]
)
def test_notices_codes_that_were_never_loaded(check, tmp_path, name, cause):
    np.savetxt(tmp_path / "new.csv", np.random.default_rng(0).integers(0, 2, (25, 25)), "%d", ",")
    (problem,) = problems(check(without="still_camera", claimed={"codes": {name: "new.csv"}}))
    assert cause in problem


def test_films_as_fast_as_a_slow_camera_can(check):
    report = check(without="still_camera", video={"speed": 0, "fastest_hz": 9})
    assert (problems(report), report["video"]["rate_hz"]) == ([], 8.82)


@pytest.mark.parametrize("light", [1, 20])
def test_holds_the_black_level_against_a_dark_frame(check, light):
    report = check(without="still_camera modulator", light=light)
    assert (problems(report), report["video"]["dark_frame"]) == ([], pytest.approx(64, abs=1))
    wrong = {"speed": 0, "black_error": 0.01}
    report = check(without="still_camera modulator", light=light, video=wrong)
    assert "under [video_camera.options]" in problems(report)[0]
    assert report["video"]["dark_frame"] == pytest.approx(104, abs=2)


def test_reports_all_of_a_still_cameras_faults_at_once(check):
    faults = {"lens": {"stuck": True}, "still": {"ignores_aperture": True}}
    report = check(without="video_camera", tables={"lens": {"f_numbers": [1, 8]}}, **faults)
    aperture, focus, exif = problems(report)
    assert ("no f/1" in aperture, "did not move" in focus, "EXIF" in exif) == (True, True, True)


def test_contrast_ignores_clipped_pixels_and_lost_frames():
    shares = np.array([1, 1, 0, 0, 1, 0, 1, 0.1, 0.1, 0.1])
    numbers = np.array([3, 4, 5, 7, 8, 9, 10, 11, 12])
    frames = np.outer(0.1 + 0.8 * shares[numbers % 10], [0.5, 1, 3]).clip(max=1)
    assert contrast(frames, numbers + 4, shares) == pytest.approx(0.8)
