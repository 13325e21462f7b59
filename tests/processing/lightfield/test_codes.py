import json
from itertools import permutations

import cv2
import numpy as np
import pytest

from capture_station.acquisition.sync.proof import Observation
from capture_station.acquisition.sync.tracking import PhaseTracker
from capture_station.config.codes import DEFAULT_CODES, code_set
from capture_station.config.tables import read_code_table
from capture_station.processing.lightfield.codes import design_codes
from station_reconstruction.lightfield.signature import GOOD_STRENGTH, signature_strength
from tests.fakes.brightness import labels_of


@pytest.mark.parametrize("method", ["dictionary", "preview"])
@pytest.mark.parametrize("grid", [(5, 5), (2, 2), (3, 4)])
def test_designed_codes_are_half_open_invertible_and_provable(grid, method):
    codes, cells = design_codes(grid, method, candidates=100, seed=1), grid[0] * grid[1]
    counts = codes.sum((1, 2))
    assert codes.shape[1:] == grid
    assert set(np.unique(codes)) == {0, 1}
    assert counts.mean() == pytest.approx(cells / 2, rel=0.2)
    assert np.linalg.matrix_rank(codes.reshape(-1, cells)) == cells
    assert signature_strength(counts) >= GOOD_STRENGTH


@pytest.mark.slow
def test_the_command_writes_and_draws_codes_with_their_grid(tmp_path, station):
    words = [
        "design",
        "codes",
        "--grid",
        "3X4",
        "--candidates",
        50,
        "--out",
        tmp_path / "codes.csv",
    ]
    report = json.loads(station(*words, "--draw", tmp_path / "codes.png", "--json").stdout)
    codes = read_code_table(tmp_path / "codes.csv")
    assert np.array_equal(codes, design_codes((3, 4), candidates=50, seed=report["seed"]))
    cells = cv2.imread(str(tmp_path / "codes.png"), cv2.IMREAD_GRAYSCALE)[::16, ::16]
    assert np.array_equal(cells[1:4, 6:10], 255 * codes[1])
    assert "already exists" in station(*words, fails=True).stderr


def test_sets_of_one_seed_have_their_own_signatures():
    options = [{"candidates": 5}, {"candidates": 6}, {"candidates": 5, "method": "dictionary"}]
    shipped = read_code_table(DEFAULT_CODES)
    counts = [c.sum((1, 2)) for c in (shipped, *(design_codes(seed=1, **o) for o in options))]
    for shown, planned in permutations(counts, 2):
        frames = [Observation(n, n, float(shown[n % 25])) for n in range(70)]
        assert (labels_of(frames, PhaseTracker(planned, 25)) < 0).all()


@pytest.mark.parametrize("count", [2, 3, 5, 6])
def test_a_few_codes_for_fast_scenes(count):
    codes = design_codes(count=count, candidates=100, seed=1)
    assert np.linalg.matrix_rank(codes.reshape(count, 25)) == count
    # At 25 Hz a 120 Hz lamp imitates any cycle of five.
    assert bool(code_set("few", codes).marker) == (count == 5)
