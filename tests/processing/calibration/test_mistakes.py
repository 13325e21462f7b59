"""An operator puts up the wrong chart, or types the wrong distance."""

import shutil

import pytest

from capture_station.daemon.devices import build_devices
from capture_station.errors import InputError, StationError
from capture_station.processing.calibration.guide import Guide
from capture_station.processing.calibration.install import refit
from capture_station.processing.calibration.steps import Request
from capture_station.storage.calibration import load
from tests.benches import capture_here
from tests.calibrating import make_bench

pytestmark = pytest.mark.slow

SIMULATION = {"still": {"size": [192, 128]}, "video": {"size": [96, 64], "sensor": "mono"}}
LENS = {"focus_steps": 9, "f_numbers": [2.2, 16]}
CHARTS = {
    "lens": {"focus1": "focus", "dots": "dots", "dark": "dark", "white": "white"},
    "rig": {"pupil": "white", "cells": "white", "orientation": "focus", "far": "focus"},
}
WRONG = [
    (instrument, name, wrong)
    for instrument, steps in CHARTS.items()
    for name, right in steps.items()
    for wrong in ("focus", "dots", "white", "dark", "none")
    if wrong != right
]


def perform(guide, name, typed_m=None, **misplaced):
    bench = make_bench(guide.bench.path.parent, {**SIMULATION, "misplaced": misplaced}, lens=LENS)
    step = next(step for step in guide.steps() if step.name == name)
    step = step.at(typed_m) if typed_m else step
    capture_here(bench, build_devices(bench), step.plan.as_keys(), guide.new_take(step))
    return guide.review(step)


@pytest.fixture(scope="module")
def good_runs(tmp_path_factory):
    runs, bench = {}, make_bench(tmp_path_factory.mktemp("good"), SIMULATION, lens=LENS)
    for instrument in CHARTS:
        guide = runs[instrument] = Guide.start(bench, Request(instrument=instrument))
        for step in guide.steps():
            perform(guide, step.name)
    return runs


@pytest.fixture
def run_of(good_runs, tmp_path):
    def copy(instrument):
        shutil.copytree(good_runs[instrument].folder, tmp_path / "run")
        return Guide(make_bench(tmp_path, SIMULATION, lens=LENS), tmp_path / "run")

    return copy


@pytest.mark.parametrize(("instrument", "name", "chart"), WRONG)
def test_a_wrong_chart_is_refused_at_its_step(run_of, instrument, name, chart):
    with pytest.raises(StationError):
        perform(run_of(instrument), name, chart=chart)


def test_a_mistyped_distance_is_named_and_nothing_is_installed(run_of, tmp_path):
    guide = run_of("lens")
    with pytest.raises(InputError, match=r"1\.05 m looks like 0\.9[456] m"):
        perform(guide, "focus3", 1.05, distance_m=0.95)
    with pytest.raises(InputError):
        guide.finish()
    assert not (tmp_path / "calibration.json").exists()


def test_feet_are_refused_whether_typed_or_planned(tmp_path):
    bench, metres = make_bench(tmp_path, SIMULATION, lens=LENS), (0.48, 0.62, 0.95)
    with pytest.raises(InputError, match="in metres"):
        perform(Guide.start(bench, Request(instrument="lens")), "focus1", 1.57)
    guide = Guide.start(bench, Request(instrument="lens", distances_m=[m / 0.3048 for m in metres]))
    with pytest.raises(InputError, match="sensor would be 7 mm wide"):
        for number, distance_m in enumerate(metres, 1):
            perform(guide, f"focus{number}", distance_m=distance_m)


def test_a_target_behind_the_plane_in_focus_turns_nothing_and_one_not_moved_is_refused(run_of):
    guide = run_of("rig")
    perform(guide, "orientation", 0.75)
    assert "turned by 0 degrees" in perform(guide, "far", 1.1)
    with pytest.raises(InputError, match="same size"):
        perform(guide, "far", 1.1, distance_m=0.75)


def test_a_newer_calibration_is_replaced_only_on_request_and_changes_are_told(good_runs, run_of):
    guide, older = run_of("rig"), [good_runs["rig"].folder]
    perform(guide, "far", 0.7, distance_m=0.6)
    newer = guide.finish().calibration.model_dump_json()
    stamp = load(guide.bench.path.with_name("calibration.json")).rig.made
    file = guide.bench.path.with_name("calibration.json")
    file.write_text(newer.replace(stamp, "2999-01-01T00:00:00+00:00"))
    with pytest.raises(InputError, match=r"(?s)measured at 2999.*--replace-newer"):
        refit(guide.bench, older)
    [difference] = refit(guide.bench, older, replace_newer=True).differences
    assert difference.startswith("Rig's focus: was 0.8")
