import json

import numpy as np
import pytest

from capture_station.config.validation import validate
from capture_station.errors import InputError
from capture_station.images.read import read_picture
from capture_station.images.write import write_picture
from capture_station.processing.calibration.steps import Request
from station_targets import charts

pytestmark = pytest.mark.slow


def test_targets_writes_the_charts_and_overwrites_nothing(station, tmp_path):
    station("targets", "--paper", "Letter", cwd=tmp_path)
    assert (tmp_path / "targets" / "focus-letter.pdf").read_bytes().startswith(b"%PDF")
    assert "not empty" in station("targets", cwd=tmp_path, fails=True).stderr


def test_detect_lists_and_marks_the_dots(station, tmp_path):
    for chart in ("dots", "white"):
        light, _ = charts.view(chart, 0.5, (201, 301), 1000)
        write_picture(tmp_path / f"{chart}.png", light[..., None], "linear", bits=16)
    done = station("calibrate", "detect", "dots.png", "--json", "--out", "seen.png", cwd=tmp_path)
    dots = np.array(json.loads(done.stdout)["dots"])
    assert len(dots) > 120
    assert np.linalg.norm(dots - (150, 100), axis=1).min() < 0.05
    assert read_picture(tmp_path / "seen.png").native[100, 150].tolist() == [255, 40, 40]
    failed = station("calibrate", "detect", "white.png", cwd=tmp_path, fails=True)
    assert "white.png shows no chart" in failed.stderr


def test_options_that_a_subcommand_would_ignore_are_refused(station, tmp_path):
    failed = station("calibrate", "--config", "b.toml", "fit", "takes", cwd=tmp_path, fails=True)
    assert "after `fit`" in failed.stderr


@pytest.mark.parametrize("distances_m", [(0.5, 0.9), (0.5, 0.5, 0.9), (48, 62, 95)])
def test_too_few_distances_and_centimetres_are_refused(distances_m):
    with pytest.raises(InputError, match="distances_m"):
        validate(Request, {"instrument": "lens", "distances_m": distances_m}, "calibrate")
