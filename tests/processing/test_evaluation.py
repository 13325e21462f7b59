import csv
import json

import cv2
import numpy as np
import pytest

from capture_station.errors import InputError
from capture_station.processing.evaluation import evaluate
from capture_station.processing.stack import StackResult
from station_reconstruction.common import to_srgb
from station_reconstruction.lightfield import demultiplex
from station_reconstruction.stack.burst import Setting
from tests.fakes.light_fields import CODES, plane
from tests.fakes.stacks import photo, psnr_db, write_take

GRID = [Setting(focus, f_number) for focus in range(13) for f_number in (2.0, 8.0)]


@pytest.fixture(scope="module")
def full_take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("full") / "take", GRID)


@pytest.fixture(scope="module")
def hci_scene(tmp_path_factory):
    """7x7 views of a plane at -1 px per view, which the benchmark calls +1."""
    folder = tmp_path_factory.mktemp("hci")
    for index, view in enumerate(plane(-1, (40, 56), 3, (7, 7)).reshape(49, 40, 56, 3)):
        cv2.imwrite(str(folder / f"input_Cam{index:03d}.png"), np.uint8(255 * to_srgb(view) + 0.5))
    (folder / "gt_disp_lowres.pfm").write_bytes(
        b"Pf\n56 40\n-1\n" + np.ones(40 * 56, "<f4").tobytes()
    )
    (folder / "parameters.cfg").write_text("[extrinsics]\nnum_cams_x = 7\nnum_cams_y = 7\n")
    return folder


@pytest.mark.slow
def test_the_shots_that_were_not_given_are_scored(full_take, tmp_path):
    [score] = evaluate(full_take, tmp_path, count=8, methods="spline", align=False)
    with (tmp_path / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["given"] for row in rows] == [str(int(s in score.given)) for s in GRID]
    assert min(float(row["psnr_db"] or "inf") for row in rows) == round(score.worst_psnr_db, 2)
    worst = StackResult(tmp_path / "result").photo(*score.worst).clip(0, 1)
    assert psnr_db(worst, photo(*score.worst)) == pytest.approx(score.worst_psnr_db, abs=0.5)
    assert score.worst_psnr_db < score.psnr_db
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"result", "scores.csv", "scores.png", "errors.png", "errors.tif"}


@pytest.mark.slow
def test_several_methods_are_scored_on_an_hci_scene(hci_scene, tmp_path, station):
    words = "--method", "demultiplex", "--method", "preview", "--noise", 0, "--out", tmp_path
    exact, rough = json.loads(station("evaluate", hci_scene, *words, "--json").stdout)["methods"]
    assert exact["psnr_db"] > 65 > rough["psnr_db"] and exact["disparity_misses"] < 0.05
    assert (tmp_path / "preview" / "errors.png").is_file()
    with (tmp_path / "methods.csv").open() as file:
        assert [row["method"] for row in csv.DictReader(file)] == ["demultiplex", "preview"]


def test_motion_and_noise_cost_a_method_that_only_inverts_the_codes():
    def score(**options):
        [score] = evaluate(plane()[..., 0], methods=demultiplex, codes=CODES, **options)
        return score.psnr_db

    assert score(noise=0) - 20 > score() > score(pan=1) + 10


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("full_take", {"count": 26}, "--count is 26"),
        ("full_take", {}, "--count"),
        ("full_take", {"count": 8, "pan": 1}, "pan applies neither"),
        ("full_take", {"count": 8, "methods": ["spline", "nope"]}, "no stack method called 'nope'"),
        ("hci_scene", {"methods": ["preview", "preview"]}, "Name each once"),
        ("hci_scene", {"codes": np.ones((2, 9, 9))}, "has 7x7 views"),
        ("hci_scene", {"noise": float("nan")}, "--noise is nan"),
    ],
)
def test_bad_requests_leave_nothing(request, tmp_path, source, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(request.getfixturevalue(source), tmp_path / "out", **{"methods": None, **options})
    assert list(tmp_path.iterdir()) == []
