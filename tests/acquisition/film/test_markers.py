"""Code sets whose brightness spells nothing."""

import numpy as np
import pytest
from scipy.linalg import hadamard

from capture_station.config.markers import CODE_MARKER_FRAMES, marker_for
from capture_station.errors import BenchError
from tests.fakes.studio import with_codes

PINHOLES = np.eye(25)
S_MATRIX = (1 - hadamard(16)[1:, 1:]) // 2
HADAMARD = (1 + hadamard(16)) // 2


@pytest.mark.parametrize(
    ("codes", "grid", "light"),
    [(PINHOLES, (5, 5), 8), (S_MATRIX, (3, 5), 1), (HADAMARD, (4, 4), 0.7)],
    ids=["pinholes", "S-matrix", "Hadamard"],
)
def test_markers_are_added_and_prove_the_codes(studio, tmp_path, codes, grid, light):
    tables = with_codes(tmp_path, codes, grid=grid)
    rig = studio(tables=tables, light=light, panel={"codes_off": 5}, flicker=0.3, flicker_hz=120)
    take, cycle = rig.film(70), len(codes) + CODE_MARKER_FRAMES
    assert np.array_equal(take.codes.reshape(codes.shape), codes)
    assert rig.unlabelled() == [n for n in range(70) if n % cycle >= len(codes)]
    assert (take.unusable, take.summary()["proofs"]) == (0, {"markers": sum(take.labels >= 0)})


@pytest.mark.parametrize(
    "faults", [{"stray_strobes": [80]}, {"missed_strobes": list(range(80, 112))}], ids=str
)
def test_a_run_between_markers_that_disagree_has_no_labels(studio, tmp_path, faults):
    rig = studio(tables=with_codes(tmp_path, PINHOLES), light=8, video=faults)
    labels = rig.film(150).labels
    assert set(range(32, 57)) <= set(rig.unlabelled())
    assert labels[:25].tolist() == list(range(25))
    assert (labels[100:] >= 0).sum() >= 25


def test_a_black_frame_between_markers_that_agree_has_no_label(studio, tmp_path):
    rig = studio(tables=with_codes(tmp_path, PINHOLES), light=8)
    rig.on_frame = lambda facts: rig.devices.simulation.adjust(
        {"light": 8 * (facts["number"] != 9)}
    )
    rig.film(25)
    assert rig.unlabelled() == [10]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"panel": {"inverted": True}}, "white_is_open"), ({"light": 300}, "clip")],
)
def test_a_rig_that_is_wrong_saves_nothing(studio, tmp_path, options, cause):
    rig = studio(tables=with_codes(tmp_path, PINHOLES), **options)
    with pytest.raises(BenchError, match=cause):
        rig.film()
    assert rig.take.saved == 0


def test_a_board_with_another_set_of_the_same_length(studio, tmp_path):
    stale = studio(tables=with_codes(tmp_path, PINHOLES[::-1]), light=8).devices
    rig = studio(tables=with_codes(tmp_path, PINHOLES), light=8)
    rig.devices = stale
    with pytest.raises(BenchError, match="another code set"):
        rig.film()


def test_patterns_never_get_a_marker_that_they_imitate():
    usual = marker_for(np.full(9, 0.5), 0, 7)
    assert marker_for(np.array([0.5, *usual, 0.5]), 0, 7) != usual
    every_word = np.unpackbits(np.arange(128, dtype=np.uint8))
    assert len(marker_for(every_word[:700], 0, 4)) > 4
