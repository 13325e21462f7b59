"""Every label is held against the code that the frame's own pixels show."""

import numpy as np
import pytest

from capture_station.config.codes import FORMER_DEFAULT_CODES
from capture_station.config.markers import MARKER
from capture_station.config.tables import read_code_table
from capture_station.errors import BenchError
from capture_station.storage.records import Gap, Remark
from station_drivers.errors import LinkLost
from station_reconstruction.lightfield.design import random_codes
from tests.fakes.studio import with_codes

FORMER = read_code_table(FORMER_DEFAULT_CODES)
HALF_OPEN = random_codes((5, 5), (rng := np.random.default_rng(4)).integers(12, 14, 25), rng)


@pytest.mark.parametrize("offset", range(25))
def test_a_panel_that_is_some_codes_off(studio, offset):
    rig = studio(panel={"codes_off": offset})
    take = rig.film(30)
    assert rig.unlabelled() == []
    assert take.saved == 30
    assert take.labels[0] == (rig.LEAD_IN + offset) % 25


def test_across_the_id_wrap(studio):
    rig = studio(video={"first_id": 65470})
    take = rig.film()
    assert [take.frames[n].camera_id for n in (29, 30)] == [65535, 1]
    assert (take.saved, rig.unlabelled()) == (60, [])


@pytest.mark.parametrize("lost", [[29], [30], [28, 29, 30, 31]])
def test_frames_lost_at_the_wrap(studio, exposure_of, lost):
    rig = studio(video={"first_id": 65470, "lost_frames": exposure_of(*lost)})
    take = rig.film()
    assert take.all(Gap) == [Gap(lost[0], lost[-1] + 1, "lost")]
    assert (take.saved, rig.unlabelled()) == (60 - len(lost), [])


def test_ids_that_pass_65535_without_wrapping(studio):
    rig = studio(video={"first_id": 65470, "ids_wrap": False})
    assert (rig.film().saved, rig.unlabelled()) == (60, [])


def test_a_second_take_after_stopping_mid_cycle(studio):
    rig = studio()
    first = rig.film(13)
    second = rig.film(40)
    assert second.frames[0].camera_id > first.frames[12].camera_id
    assert (second.saved, rig.unlabelled()) == (40, [])


def test_a_take_of_one_frame(studio):
    rig = studio()
    assert (rig.film(1).saved, rig.unlabelled()) == (1, [])


def test_frames_lost_before_the_first_arrives(studio):
    rig = studio(video={"lost_frames": [0, 1, 2]})
    assert (rig.film().saved, rig.unlabelled()) == (60, [])


def test_gaps_at_both_ends_and_of_both_causes(studio, exposure_of):
    lost, incomplete = exposure_of(0, *range(20, 50), 78, 79, 80), exposure_of(60)
    rig = studio(video={"lost_frames": lost, "incomplete_frames": incomplete})
    take = rig.film(80)
    gaps = [(gap.first, gap.stop, gap.cause) for gap in take.all(Gap)]
    assert gaps == [(0, 1, "lost"), (20, 50, "lost"), (60, 61, "incomplete"), (78, 80, "lost")]
    assert (take.filmed, rig.unlabelled()) == (80, [])
    assert "34 lost" in take.all(Remark)[-1].text


@pytest.mark.parametrize("fault", ["stray_strobes", "missed_strobes"])
@pytest.mark.parametrize("frame", [0, 1, 27, 40, 58, 59])
def test_a_slip_costs_a_few_frames(studio, exposure_of, fault, frame):
    rig = studio(video={fault: exposure_of(frame)})
    take = rig.film()
    assert take.saved == 60
    assert set(rig.unlabelled()) <= set(range(frame - 6, frame + 7))


def test_a_slip_is_reported(studio, exposure_of):
    slip, summary = studio(video={"stray_strobes": exposure_of(30)}).film().all(Remark)
    assert "slipped by 1 of 25" in slip.text
    assert "without a proven code" in summary.text


@pytest.mark.parametrize("apart", [1, 2, 8, 15, 30])
def test_slips_that_cancel_mislabel_nothing(studio, exposure_of, apart):
    faults = {"stray_strobes": exposure_of(20), "missed_strobes": exposure_of(20 + apart)}
    rig = studio(video=faults)
    rig.film(80)
    assert len(rig.unlabelled()) < 25 + apart


@pytest.mark.parametrize(
    ("faults", "most_lost"),
    [
        ({"missed_strobes": list(range(64, 89))}, 31),
        ({"stray_strobes": [71, 72], "missed_strobes": [83, 84]}, 20),
    ],
    ids=["dead for a cycle", "two slips undone"],
)
def test_the_same_phase_on_both_sides_labels_nothing_between(studio, faults, most_lost):
    rig = studio(video=faults)
    rig.film(100)
    assert 12 <= len(rig.unlabelled()) <= most_lost


@pytest.mark.parametrize(("light", "frames"), [(0, 5), (0.85, 1), (30, 3)])
def test_a_frame_that_does_not_fit_its_code_has_no_label(studio, light, frames):
    rig, spoilt = studio(), range(30, 30 + frames)

    def dim(facts):
        rig.devices.simulation.adjust(
            {"light": light if (facts["number"] or 0) + 1 in spoilt else 1}
        )

    rig.on_frame = dim
    rig.film(70)
    assert set(spoilt) <= set(rig.unlabelled()) <= set(range(26, 34 + frames))


@pytest.mark.parametrize("speed", [0, 1])
@pytest.mark.parametrize("codes", [FORMER, HALF_OPEN], ids=["former", "12 or 13"])
def test_equally_bright_neighbours_are_told_apart_by_parallax(studio, tmp_path, codes, speed):
    rig = studio(tables=with_codes(tmp_path, codes), video={"size": (96, 64), "speed": speed})
    rig.film(50)
    assert len(rig.unlabelled()) <= 5 * speed


@pytest.mark.parametrize("faults", [("stray", "missed"), ("missed", "stray")])
def test_one_frame_shown_by_an_equally_bright_neighbour(studio, tmp_path, faults):
    counts = HALF_OPEN.sum((1, 2))
    alike = np.flatnonzero((counts == np.roll(counts, 1)) & (counts == np.roll(counts, -1)))
    for exposure in (50 + alike[:3]).tolist():
        strobes = {f"{fault}_strobes": [exposure + n] for n, fault in enumerate(faults)}
        (folder := tmp_path / str(exposure)).mkdir()
        rig = studio(
            folder, tables=with_codes(folder, HALF_OPEN), video={"size": (96, 64), **strobes}
        )
        rig.film(70)
        assert exposure - rig.LEAD_IN in rig.unlabelled()
        assert len(rig.unlabelled()) < 10


def test_equally_bright_neighbours_with_no_parallax_have_no_label(studio, tmp_path):
    take = studio(tables=with_codes(tmp_path, FORMER), scene="flat").film(31)
    assert [(36 + n) % 25 for n in np.flatnonzero(take.labels < 0)] == [15, 16, 15, 16]
    assert "station design codes" in take.all(Remark)[-1].text


def test_a_board_that_holds_the_former_default_codes(studio, tmp_path):
    rig = studio(video={"size": (96, 64), "unplug_at": 80})
    rig.devices = studio(tables=with_codes(tmp_path, FORMER), video=rig.video).devices
    with pytest.raises(LinkLost):
        rig.film(70)
    old_board, rig.devices = rig.devices, studio(video={"size": (96, 64)}).devices
    with pytest.raises(BenchError, match=r"name .*former_default_codes.csv as default"):
        rig.resume()
    rig.devices = old_board
    rig.devices.video_camera.open()
    take = rig.resume()
    assert np.array_equal(take.codes, FORMER)
    assert (take.saved, rig.unlabelled()) == (70, [])
    assert "earlier release" in take.all(Remark)[0].text


@pytest.mark.parametrize("lamp_hz", [100, 100.1, 120, 119.9])
@pytest.mark.parametrize("rate_hz", [25, 24, 10])
def test_flickering_lamps(studio, lamp_hz, rate_hz):
    rig = studio(flicker=0.6, flicker_hz=lamp_hz, light=2, panel={"codes_off": 7})
    rig.film(rate_hz=rate_hz, exposure_s=0.004)
    assert rig.unlabelled() == []


@pytest.mark.parametrize("flicker", [0, 0.6])
def test_a_flat_scene(studio, flicker):
    rig = studio(scene="flat", flicker=flicker, flicker_hz=120, panel={"codes_off": 5})
    take = rig.film(exposure_s=0.004)
    assert take.labels.tolist() == [(rig.LEAD_IN + 5 + n) % 25 for n in range(60)]


@pytest.mark.slow
def test_a_panning_scene_under_flicker(studio):
    rig = studio(video={"pan": 1}, flicker=0.5, flicker_hz=120, panel={"codes_off": 3})
    rig.film(30)
    assert len(rig.unlabelled()) <= 3  # So small a picture changes by 1% from frame to frame.


def test_a_stray_strobe_in_a_moving_scene(studio, exposure_of):
    rig = studio(video={"speed": 2, "stray_strobes": exposure_of(20)})
    rig.film(40)
    assert 0 < len(rig.unlabelled()) <= 25


@pytest.mark.parametrize("seed", range(4))
def test_leaky_and_unequal_cells(studio, seed):
    rig = studio(seed=seed, panel={"leakage": 0.05, "cell_spread": 0.2})
    take = rig.film()
    assert take.labels.tolist() == [(rig.LEAD_IN + n) % 25 for n in range(60)]


def test_missed_triggers_keep_the_phase_and_are_reported(studio, exposure_of):
    rig = studio(video={"missed_triggers": exposure_of(10, 31)}, flicker=0.5, flicker_hz=120)
    take = rig.film()
    assert (take.saved, rig.unlabelled()) == (60, [])
    assert "2 filmed late after a missed trigger" in take.all(Remark)[-1].text


@pytest.mark.parametrize("grid", [(3, 3), (4, 6), (7, 7)])
def test_other_grids(studio, tmp_path, grid):
    cells = grid[0] * grid[1]
    codes = np.random.default_rng(1).random((cells, cells)) < 0.5
    np.savetxt(tmp_path / "own.csv", codes, fmt="%d", delimiter=",")
    table = {"grid": grid, "cell_px": 100, "codes": {"default": "own.csv"}}
    rig = studio(tables={"panel": table}, panel={"codes_off": 2}, video={"noise": False})
    assert (rig.film().saved, rig.unlabelled()) == (60, [])


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("order", ["cells", "panel"])
def test_calibration_orders_in_either_polarity(studio, order, inverted):
    faults = {"inverted": inverted, "codes_off": 11, "leakage": 0.05, "pupil_diameter_px": 800}
    take = studio(panel=faults).film(80, codes=order, target={"kind": "white"})
    assert (take.labels >= 0).all()
    brightness = np.array([take.read_frame(n).mean() for n in range(80)])
    bright = brightness > (brightness.min() + brightness.max()) / 2
    marked = take.labels < len(MARKER)
    assert (bright[marked] != inverted).tolist() == [MARKER[c] for c in take.labels[marked]]


def test_a_slip_in_a_calibration_order_mislabels_nothing(studio):
    rig = studio(video={"stray_strobes": [150], "noise": False})
    rig.film(160, codes="cells")
    take, true = rig.take, rig.codes_in_pixels()
    single = [n for n in true if take.labels[n] >= len(MARKER)]
    assert len(single) > 60
    assert [take.labels[n] for n in single] == [true[n] for n in single]


def test_a_dark_take_needs_no_proof(studio):
    take = studio().film(10, codes="cells", target={"kind": "dark"})
    assert take.saved == 10
    assert (take.labels < 0).all()
