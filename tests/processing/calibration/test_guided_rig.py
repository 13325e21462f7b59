import numpy as np
import pytest

from capture_station.cli import calibrate as command
from capture_station.client import connect
from capture_station.daemon.devices import simulated_bench
from capture_station.errors import InputError
from capture_station.processing.calibration import guide
from capture_station.processing.calibration.apply import view_vignetting
from capture_station.processing.calibration.report import advice
from capture_station.processing.calibration.steps import Request
from capture_station.storage.calibration import load
from tests import calibrating as measures

pytestmark = pytest.mark.slow

VIDEO = {"size": [96, 64], "sensor": "rgb", "speed": 0}
METHOD = "demultiplex"
"""It has no prior to hide an error in the codes, so it is the hardest to satisfy."""


def test_a_leaky_uneven_turned_rig_comes_within_a_decibel_of_an_ideal_one(tmp_path):
    ideal = measures.make_bench(tmp_path / "ideal", {"video": VIDEO})
    flawed = measures.make_bench(tmp_path, {"video": VIDEO, "panel": measures.FLAWED_PANEL})
    with connect(ideal.path) as client:
        ideal_db = measures.views_psnr_db(client, ideal, tmp_path / "1", METHOD)
    with connect(flawed.path) as client:
        before_db = measures.views_psnr_db(client, flawed, tmp_path / "2", METHOD)
        rig = measures.calibrate(client, flawed, "rig").calibration.rig
        after_db = measures.views_psnr_db(client, flawed, tmp_path / "3", METHOD)
    assert before_db < ideal_db - 3
    assert after_db > ideal_db - 1
    true = simulated_bench(flawed).modulator.transmission
    np.testing.assert_allclose(rig.transmission, true / true.mean(), atol=0.01)
    scale = rig.metric
    dioptres = scale.focus_dioptres - np.array([-1.5, 1.0]) * scale.dioptres_per_px
    np.testing.assert_allclose(1 / dioptres, [0.45, 1], rtol=0.03)


def test_an_operator_mends_a_bad_step_and_is_told_what_to_change(tmp_path, station, monkeypatch):
    panel = {"inverted": True, "pupil_centre_px": [670, 490], "pupil_diameter_px": 950}
    simulation = {"video": VIDEO, "panel": {**panel, "view_vignetting": 0.4, "quarter_turns": 1}}
    glaring = measures.make_bench(tmp_path, {**simulation, "light": 4})
    failed = station("calibrate", "--only", "rig", "--config", glaring.path, fails=True)
    [folder] = (glaring.data_folder / "calibrations").iterdir()
    assert "Dim the lamp" in failed.stderr
    assert f"--resume {folder}" in failed.stderr
    assert not (tmp_path / "calibration.json").exists()

    bench, prompts = measures.make_bench(tmp_path, simulation), []
    monkeypatch.setattr(guide, "needs_operator", lambda *_: True)
    answers = iter(["", "", 0.3, 0.6])
    monkeypatch.setattr(
        "typer.prompt", lambda text, *_, **__: prompts.append(text) or next(answers)
    )
    command._walk(guide.Guide(bench, folder), redo=[])
    assert len(prompts) == 4

    calibration = load(tmp_path / "calibration.json")
    rig, [told] = calibration.rig, advice(calibration)
    assert rig.pupil.centre_px == pytest.approx((670, 490), abs=4)
    assert rig.pupil.diameter_px == pytest.approx(950, rel=0.03)
    assert "centre_px = [6" in told
    assert "white_is_open = false" in told

    true = simulated_bench(bench).video_camera.relay.vignetting
    true = true / true.mean(axis=(0, 1))
    true /= true.mean(axis=(2, 3), keepdims=True)
    measured = view_vignetting(rig, (10, 8, 60, 40))[..., 0]
    np.testing.assert_allclose(measured, true[..., 8:48, 10:70], atol=0.03)


def test_a_bench_without_the_camera_is_refused(tmp_path):
    bench = measures.make_bench(tmp_path, {}).model_copy(update={"video_camera": None})
    with pytest.raises(InputError, match="no camera for the rig"):
        guide.Guide.start(bench, Request(instrument="rig"))
