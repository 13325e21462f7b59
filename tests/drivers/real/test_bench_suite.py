"""The tests that a lab runs on its hardware, run here on a simulated bench."""

import json
import subprocess
import sys

import pytest

from tests.benches import write_bench
from tests.fakes.bench import ROOT


def run_on(bench):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--bench={bench}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "Bench report" in done.stdout, done.stdout + done.stderr
    (path,) = bench.parent.glob("data/bench-report-*.json")
    assert str(path) in done.stdout
    return done, {test["test"]: test for test in json.loads(path.read_text())["tests"]}


@pytest.mark.slow
def test_it_reports_what_it_measures_and_fails_a_sloppy_lens(tmp_path):
    bench = write_bench(
        tmp_path,
        {"sequencer": {"driver": "simulated"}},
        video={"speed": 0},
        lens={"homing_error_counts": 15},
    )
    done, tests = run_on(bench)
    focus = tests.pop("test_focus_comes_back_to_within_half_a_step")
    assert (done.returncode, focus["outcome"]) == (1, "failed"), done.stdout
    assert max(map(abs, focus["measured"]["focus_errors_steps"])) > 0.5
    assert {test["outcome"] for test in tests.values()} == {"passed"}, done.stdout
    assert len(tests) > 30
    assert tests["test_codes_show_with_good_contrast"]["measured"]["longest_safe_exposure_s"]
