import shutil
from dataclasses import asdict

import numpy as np
import pytest

from capture_station.acquisition.burst import shooting
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.estimate import estimate
from capture_station.config.plan import parse_plan
from capture_station.errors import BenchError, DiskError, InputError
from capture_station.processing.sources import read_photo
from capture_station.storage import files
from capture_station.storage.records import Reference, Remark
from capture_station.storage.take import Take
from tests.benches import FEW_SHOTS


def test_every_shot_has_its_focus_despite_backlash_and_the_same_brightness(lab):
    lab = lab(lens={"backlash_counts": 15, "vignetting": 0})
    take = lab.capture(shots=FEW_SHOTS["shots"][::-1])
    assert take.complete and not list(take.damage())
    assert [shot.focus for shot in take.shots] == [2, 2, 20, 20, 40, 40]
    assert lab.true_counts == [*(shot.count for shot in take.shots), take.shots[4].count]
    means = [read_photo(take, shot).mean() for shot in take.shots]
    assert max(means) / min(means) < 1.12


def test_steps_too_small_to_see_are_still_proven_and_reached(lab):
    lab = lab(lens={"breathing": 0, "distortion": 0})
    shots = [{"focus": focus} for focus in range(3)]
    take = lab.capture(shots=shots, near_count=200, far_count=202, focus_steps=3)
    assert take.complete and lab.true_counts == [200, 201, 202, 202]


@pytest.mark.parametrize("light", [0.02, 1, 30])
def test_metering_exposes_well_in_any_light(lab, light):
    lab = lab(light=light)
    take = lab.capture(exposure_s=None, shots=[{"focus": 20}])
    assert 0.5 < np.percentile(read_photo(take, take.shots[0]).max(axis=2), 99) < 0.85


def test_a_bracket_records_its_gain_and_both_files(lab):
    shots = [{"focus": 9}, {"focus": 9, "exposure_s": 0.0025}, {"focus": 9, "iso": 200}]
    take = lab().capture(shots=shots, format="both")
    assert [shot.gain for shot in take.shots] == pytest.approx([1, 0.25, 2])
    assert [file.name for file in take.shots[0].files] == ["shot_0000.dng", "shot_0000.jpg"]


def test_a_time_beyond_the_body_is_refused_before_any_release_with_the_iso_that_fixes_it(lab):
    lab = lab()
    with pytest.raises(InputError, match=r"f/8 .* needs 52.9 s.* ISO 160 would fix it"):
        lab.capture(exposure_s=4)
    assert lab.camera.releases == 0 and not lab.out.exists()


@pytest.mark.parametrize(
    ("simulation", "plan", "reason"),
    [
        ({}, {"exposure_s": 1 / 8000, "f_number": 16, "shots": 2}, "black"),
        ({}, {"exposure_s": 1}, "clipped"),
        ({"lens": {"stuck": True}}, {}, "did not move"),
        ({"still": {"ignores_aperture": True}}, {}, "aperture f/5.6, not f/2.2"),
        ({"lens": {"reports_aperture": False}}, {}, "reports no aperture"),
        ({"still": {"wrong_mode": True}}, {}, "mode dial"),
    ],
)
def test_a_fault_stops_the_run_early_and_leaves_the_folder_free(lab, simulation, plan, reason):
    lab = lab(**simulation)
    with pytest.raises(BenchError, match=reason):
        lab.capture(**plan)
    assert lab.camera.releases <= 2 and not lab.out.exists()


def test_a_lens_that_sticks_midway_mislabels_no_shot(lab):
    lab = lab()
    lab.after_release = lambda: setattr(lab.camera.drive, "move", lambda counts: None)
    with pytest.raises(BenchError, match=r"(?s)did not move.*keeps 2 of 6"):
        lab.capture()
    assert not Take(lab.out).complete


def test_a_release_that_refocuses_is_shot_again(lab):
    lab = lab()
    lab.after_release = lambda: lab.camera.releases == 3 and lab.camera.drive.move(200)
    take = lab.capture()
    assert len(lab.true_counts) == 8
    assert lab.true_counts[3:7] == [shot.count for shot in take.shots[2:]]


def test_after_a_lost_link_the_run_reconnects_and_homes(lab):
    lab = lab(still={"unplug_at": [3]})
    take = lab.capture()
    assert lab.true_counts[:-1] == [shot.count for shot in take.shots]
    assert "Reconnected" in take.all(Remark)[0].text


def unplugged_after_three_shots(lab):
    with pytest.raises(BenchError, match="keeps 3 of 6"):
        lab(still={"unplug_at": [3]}, replugs=False).capture()


def test_resuming_shoots_only_what_is_missing_and_a_reference_at_each_end(lab, tmp_path):
    unplugged_after_three_shots(lab)
    before = Take(tmp_path / "take").shots
    again = lab()
    take = again.capture(resume=True)
    assert take.complete and take.shots[:3] == before and again.camera.releases == 5
    assert "No drift" in take.all(Remark)[-1].text


def test_resuming_reports_drift(lab):
    unplugged_after_three_shots(lab)
    take = lab(light=0.7, lens={"shift_px": [5, 0]}).capture(resume=True)
    reference, _ = take.all(Reference)
    assert reference.shift_px == pytest.approx(2.8, abs=0.5)
    assert reference.brightness_ratio == pytest.approx(0.7, abs=0.03)
    assert "has drifted" in take.all(Remark)[-1].text


def test_an_ordinary_burst_reports_a_lens_that_slipped(lab):
    steady = lab().capture(shots=[{"focus": 2}, {"focus": 30}])
    assert len(steady.all(Reference)) == 1 and not steady.all(Remark)
    shutil.rmtree(steady.path)
    lab = lab()
    move = lab.camera.drive.move
    lab.camera.drive.move = lambda counts: move(counts * (0.5 if lab.camera.releases == 1 else 1))
    take = lab.capture(shots=[{"focus": 2}, {"focus": 30}])
    assert "has drifted" in take.all(Remark)[-1].text


@pytest.mark.parametrize("stops", [-6, -3, 2])
def test_a_bracket_is_not_taken_for_refocusing_though_live_view_follows_it(lab, stops):
    lab = lab()
    bracket = {"exposure_s": 0.01 * 2**stops}
    take = lab.capture(shots=[{"focus": 9}, {"focus": 9} | bracket, {"focus": 30} | bracket])
    assert take.complete and lab.camera.releases == 4


@pytest.mark.parametrize("beyond", [650, 700])
def test_counts_hold_after_focus_was_driven_past_the_far_stop(lab, beyond):
    lab = lab()
    lab.camera.open()
    focus = Focus(lab.camera, lab.bench.lens)
    for count in (300, 200, beyond, 400, beyond, 630, 100, 500, 450):
        focus.move_to(count)
        assert lab.camera.drive.count == min(count, 640)


def test_shots_against_the_far_stop_are_refused(lab):
    with pytest.raises(BenchError, match="far stop at count 700"):
        lab().capture(shots=[{"focus": 43}, {"focus": 44}], far_count=700)


def test_a_long_take_measures_drift(lab, monkeypatch):
    monkeypatch.setattr(shooting, "REFERENCE_EVERY", 4)
    lab = lab()
    take = lab.capture()
    assert len(take.all(Reference)) == 2
    assert lab.true_counts[5:7] == [shot.count for shot in take.shots[4:]]


def test_resuming_on_another_bench_is_refused(lab):
    unplugged_after_three_shots(lab)
    with pytest.raises(InputError, match="far_count was 480 and is 400"):
        lab({"lens": {"far_count": 400}}).capture(resume=True)


def test_resuming_after_the_picture_size_has_changed_is_refused(lab):
    unplugged_after_three_shots(lab)
    with pytest.raises(InputError, match="192x128, and the camera now gives 96x64"):
        lab(still={"size": [96, 64]}).capture(resume=True)


def test_a_take_that_cannot_fit_stops_at_its_first_frame(lab, monkeypatch):
    usage = files.shutil.disk_usage(".")._replace(free=100_000)
    monkeypatch.setattr(files.shutil, "disk_usage", lambda path: usage)
    with pytest.raises(DiskError, match="keeps 1 of 6"):
        lab().capture()


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ({"shots": [{"focus": 45}]}, "focus 45"),
        ({"shots": [{"focus": 3}, {"focus": 3, "f_number": 2.2}]}, "focus 3 at f/2.2 2 times"),
        ({"f_number": 4}, "fixes f_number"),
        ({"shots": 500}, "at most"),
        ({"near_count": 470, "far_count": 480}, "too few positions"),
    ],
)
def test_impossible_shots_are_refused_by_the_dry_run(lab, plan, reason):
    with pytest.raises(InputError, match=reason):
        estimate(lab().bench, parse_plan(FEW_SHOTS | plan))


def test_the_dry_run_lists_the_takes_shots_and_learns_from_it(lab):
    lab, plan = lab(), parse_plan(FEW_SHOTS)
    guessed = estimate(lab.bench, plan)
    take = lab.capture()
    learned, ended = estimate(lab.bench, plan), take.records[-1].time
    for listed, shot in zip(guessed["shots"], take.shots, strict=True):
        assert {key: listed[key] for key in asdict(shot.asked)} == pytest.approx(
            asdict(shot.asked), rel=0.12
        )
    assert learned["learned"] and not guessed["learned"]
    assert learned["bytes"] == pytest.approx(files.size_on_disk(take.path), rel=0.01)
    exposing_s = learned["parts"]["exposure_s"]
    assert learned["seconds"] == pytest.approx(max(ended - take.manifest.created, exposing_s))
