import json
import os
import shutil
from pathlib import Path

import pytest

from capture_station.storage.take import Take
from tests.benches import FEW_SHOTS, served, until, write_bench, write_plan

pytestmark = pytest.mark.slow


def test_a_newcomer_starts_from_init_and_a_dry_run(tmp_path, station):
    plan = write_plan(tmp_path, {"kind": "stack", "shots": 16})
    assert "station init" in station("capture", plan, cwd=tmp_path, fails=True).stderr
    station("init", cwd=tmp_path)
    assert "exists" in station("init", cwd=tmp_path, fails=True).stderr
    lines = station("capture", plan, "--out", "take", "--dry-run", cwd=tmp_path).stdout.splitlines()
    focus = [int(line.split()[1]) for line in lines[1:17]]
    assert focus == sorted(focus) and "16 shots on a SIMULATED bench" in lines
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plan.toml", "station.toml"]


def test_capture_inspect_and_damage(tmp_path, station):
    write_bench(tmp_path)
    words = "capture", write_plan(tmp_path, FEW_SHOTS | {"notes": "a\x1b[2Jb"}), "--out", "take"
    assert "6 of 6 frames (simulated)" in station(*words, cwd=tmp_path).stdout
    refused = station(*words, cwd=tmp_path, fails=True)
    assert refused.returncode == 2 and "take is not empty" in refused.stderr
    report = json.loads(station("inspect", tmp_path / "take", "--json").stdout)
    assert (report["state"], report["planned"], report["frames"]) == ("complete", 6, 6)
    (listed,) = json.loads(station("list", tmp_path, "--json").stdout)
    assert listed["bytes"] == sum(file.stat().st_size for file in (tmp_path / "take").iterdir())
    (tmp_path / "take" / "shot_0003.dng").write_bytes(b"other")
    damaged = station("inspect", tmp_path / "take", fails=True)
    assert damaged.returncode == 5 and "shot_0003.dng" in damaged.stderr
    assert "a\\x1b[2Jb" in damaged.stdout


def test_results_and_damaged_takes_are_listed_with_their_sizes(tmp_path, station):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "format_1.zip", tmp_path)
    (tmp_path / "stack" / "index.jsonl").write_text("?\n")
    rows = [line.split() for line in station("list", tmp_path).stdout.splitlines()]
    assert ["take", "damaged", "stack"] in [row[2:] for row in rows]
    assert ["stack", "result", "complete", "stack-spline"] in [row[2:] for row in rows]
    assert "spline" in station("inspect", tmp_path / "stack-spline").stdout


def test_a_folder_name_that_is_not_utf_8_is_refused(tmp_path, station):
    write_bench(tmp_path)
    words = "capture", write_plan(tmp_path, FEW_SHOTS), "--out", os.fsdecode(b"caf\xe9")
    assert "not UTF-8" in station(*words, cwd=tmp_path, fails=True).stderr


def test_a_mistake_in_a_devices_options_reaches_the_user(tmp_path, station):
    write_bench(tmp_path, sede=3)
    refused = station("capture", write_plan(tmp_path, FEW_SHOTS), cwd=tmp_path, fails=True)
    assert refused.returncode == 2 and "Did you mean 'seed'?" in refused.stderr


def test_queue_pause_and_abort_from_the_command_line(tmp_path, station):
    def run(*words):
        return station(*words, cwd=tmp_path).stdout

    plan = write_plan(tmp_path, {"kind": "lightfield", "seconds": 600})
    with served(write_bench(tmp_path, scene="flat", paced=True)) as client:
        run("queue", "add", plan, "--out", "first")
        second = client.submit(plan)
        until(lambda: (client.status()["job"] or {}).get("frames"))
        assert "Paused" in run("pause")
        assert "State: paused, 1 queued" in run("status")
        run("queue", "cancel", second.id)
        run("resume")
        assert client.status()["state"] == "running"
        run("abort")
        assert [job["state"] for job in json.loads(run("queue", "list", "--json"))] == [
            "aborted",
            "cancelled",
        ]
    assert client.process.returncode == 0
    assert 0 < Take(tmp_path / "first").saved < 15_000
