import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from capture_station.client import connect
from capture_station.daemon.devices import simulated_bench
from capture_station.errors import InputError
from capture_station.processing.calibration.apply import correct_light
from capture_station.processing.calibration.charts import read_light
from capture_station.processing.calibration.install import refit
from capture_station.processing.stack import StackResult
from capture_station.storage.calibration import load
from capture_station.storage.take import Take
from tests import calibrating as measures

pytestmark = pytest.mark.slow

SIMULATION = {"lens": measures.FLAWED_LENS, "still": {"size": [288, 192], "hot_pixels": 10}}
LENS = {"focus_steps": 9, "f_numbers": [2.2, 3.5, 6.3, 16]}
APERTURES = [2.2, 16, 3.5, 2.2, 6.3, 3.5, 16, 2.2, 6.3]
BURST = {"kind": "stack", "shots": [{"focus": n, "f_number": f} for n, f in enumerate(APERTURES)]}


@pytest.fixture(scope="module")
def calibrated(station, tmp_path_factory):
    bench = measures.make_bench(tmp_path_factory.mktemp("lens"), SIMULATION, lens=LENS)
    with connect(bench.path) as client:
        done = station("calibrate", "--only", "lens", "--config", bench.path, "--json")
        [folder] = (bench.data_folder / "calibrations").iterdir()
        yield SimpleNamespace(
            bench=bench,
            client=client,
            told=json.loads(done.stdout),
            folder=folder,
            file=bench.path.with_name("calibration.json"),
            lens=load(folder / "calibration.json").lens,
            take=Take(client.capture(BURST).out),
        )


@pytest.mark.parametrize("far_count", [480, 300])
def test_under_a_tenth_of_a_pixel_remains(calibrated, far_count):
    assert measures.warp_error_px(calibrated.bench, calibrated.lens, far_count) < 0.1


def test_a_result_is_even_to_half_a_percent_and_knows_metres(calibrated, tmp_path):
    assert measures.brightness_error(calibrated.bench, calibrated.take.path, tmp_path) < 0.005
    metres = StackResult(tmp_path).metres(np.array([0, 8]))
    np.testing.assert_allclose(metres, (0.45, 1), rtol=0.01)


def test_distance_blur_and_focal_length_are_measured(calibrated):
    assert max(measures.lens_errors(calibrated.bench, calibrated.lens).values()) < 0.02


def test_later_takes_carry_the_calibration_and_step_evenly_in_dioptres(calibrated):
    assert calibrated.take.calibration_file.read_bytes() == calibrated.file.read_bytes()
    optics = simulated_bench(calibrated.bench).still_camera.optics
    focus = [optics.focus(count) for count in calibrated.take.manifest.focus_counts]
    np.testing.assert_allclose(focus, np.linspace(0, 1, 9), atol=0.008)


def test_a_plan_outside_the_calibrated_range_is_refused(calibrated):
    with pytest.raises(InputError, match="40 to 480"):
        calibrated.client.capture({**BURST, "far_count": 520})


def test_hot_pixels_go(calibrated):
    dark = Take(calibrated.folder / "dark")
    shot = max(dark.shots, key=lambda shot: shot.reported.exposure_s)
    light = read_light(dark.read_file(shot.files[0]))
    assert light.max() > 0.3
    assert correct_light(light, calibrated.lens, 16, shot.reported.exposure_s, 100).max() < 0.01


def test_the_run_ends_in_a_report(calibrated, station):
    assert read_light(calibrated.folder / "report.png").std() > 0.1
    assert calibrated.told["advice"] == []
    shown = station("calibrate", "show", calibrated.take.path).stdout
    assert shown.splitlines() == calibrated.told["summary"]
    assert "SIMULATED" in shown


def test_a_refit_agrees_and_keeps_whatever_was_there_before(calibrated, tmp_path):
    bench = measures.make_bench(tmp_path, SIMULATION)
    (tmp_path / "calibration.json").write_text("damaged, yet the user's")
    installed = refit(bench, [calibrated.folder])
    assert load(tmp_path / "calibration.json").lens == calibrated.lens
    assert installed.replaced.read_text() == "damaged, yet the user's"


def test_a_missing_chart_is_named_and_nothing_is_installed(calibrated, tmp_path):
    bench = measures.make_bench(tmp_path, SIMULATION)
    shutil.copytree(calibrated.folder, tmp_path / "run", ignore=shutil.ignore_patterns("dots"))
    with pytest.raises(InputError, match='target "dots"'):
        refit(bench, [tmp_path / "run"])
    with pytest.raises(InputError, match="no complete take of a chart"):
        refit(bench, [calibrated.take.path])
    assert not (tmp_path / "calibration.json").exists()
