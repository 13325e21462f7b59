"""What holds for results of both kinds."""

import gc
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from capture_station import api
from capture_station.console.library import Library
from capture_station.errors import Busy, InputError
from capture_station.processing import writing
from capture_station.processing.background import Reconstructions
from capture_station.processing.background_process import reconstruct_beside
from capture_station.storage.result import read_manifest, sole_writer
from station_reconstruction.common import silent
from tests.fakes import light_fields, stacks

KINDS = ["stack", "lightfield"]
CHEAP = {"stack": {"method": "spline", "align": False}, "lightfield": {"method": "demultiplex"}}


def plain(kind, folder, other=False):
    """With `other`, another scene in files of the same names and times."""
    if kind == "stack":
        pictures = [stacks.photo(*s)[:: -1 if other else 1] for s in stacks.FOCUS_ONLY]
        stacks.write_folder(folder, pictures=pictures)
    else:
        light_fields.write_folder(folder, light_fields.plane(seed=int(other)))
    for file in folder.iterdir():
        os.utime(file, (1e9, 1e9))
    return folder


def filmed(folder, seed=0, count=25):
    take = light_fields.start_take(folder)
    light_fields.add_segment(take, light_fields.plane(seed=seed), count)
    return api.Take(folder)


@pytest.fixture
def cheap_defaults(monkeypatch):
    from station_reconstruction.lightfield.methods import METHODS

    monkeypatch.setattr(METHODS, "default", "demultiplex")


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_knows_its_source_by_content(kind, tmp_path):
    lab = tmp_path / "lab"
    lab.mkdir()
    api.reconstruct(plain(kind, lab / "in"), lab / "out", **CHEAP[kind])
    lab = lab.rename(tmp_path / "moved")
    result = api.open_result(lab / "out")
    assert (result.whole, result.outdated(), result.source) == (True, False, lab / "in")
    assert api.reconstruct(lab / "in", lab / "out", **CHEAP[kind]).provenance == result.provenance

    shutil.rmtree(lab / "in")
    assert result.outdated() is None
    plain(kind, lab / "in", other=True)
    assert result.outdated() is True
    with pytest.raises(InputError, match=r"other (photos|frames) than in"):
        api.reconstruct(lab / "in", lab / "out", **CHEAP[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_names_no_folder_above_its_source(kind, tmp_path):
    result = api.reconstruct(plain(kind, tmp_path / "in"), tmp_path / "out", **CHEAP[kind])
    for file in ("result.json", "preview.png"):
        assert tmp_path.name.encode() not in (result.path / file).read_bytes()
    assert result.provenance["source"] == "in"


@pytest.mark.parametrize("kind", KINDS)
def test_stopping_removes_only_what_the_run_made(kind, tmp_path):
    out, source = tmp_path / "today" / "out", plain(kind, tmp_path / "in")

    def stop(stage, done, total):
        if stage in ("Finding depth", "Frames"):  # the last, when most files are there
            raise KeyboardInterrupt

    def bring_files_and_stop(*stage):
        for folder in (out, *(path for path in out.iterdir() if path.is_dir())):
            (folder / "notes.txt").write_text("mine")
        stop(*stage)

    with pytest.raises(KeyboardInterrupt):
        api.reconstruct(source, out, progress=stop, **CHEAP[kind])
    assert not out.parent.exists()
    with pytest.raises(KeyboardInterrupt):
        api.reconstruct(source, out, progress=bring_files_and_stop, **CHEAP[kind])
    assert [path.name for path in out.rglob("*") if path.is_file()] == ["notes.txt"] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_writer_is_refused_and_a_killed_one_is_not_in_the_way(kind, tmp_path):
    source, out, killed = plain(kind, tmp_path / "in"), tmp_path / "out", tmp_path / "killed"

    def meanwhile(stage, done, total):
        if done and not killed.exists():
            shutil.copytree(out, killed)  # as a kill at this moment would leave it
            with pytest.raises(Busy, match="Another run is writing"):
                api.reconstruct(source, out, **CHEAP[kind])

    assert api.reconstruct(source, out, progress=meanwhile, workers=1, **CHEAP[kind]).whole
    assert not read_manifest(killed).finished
    (killed / "notes.txt").write_text("mine")
    assert api.reconstruct(source, killed, **CHEAP[kind]).whole
    names = [{path.name for path in folder.rglob("*")} for folder in (out, killed)]
    assert names[0] ^ names[1] == {"notes.txt"}


@pytest.mark.parametrize("name", ["pictures/sharp_1.npy", "pictures/shot001_4.npy", "fit.npz"])
def test_a_damaged_stack_is_made_again(name, tmp_path):
    source, out = plain("stack", tmp_path / "in"), tmp_path / "out"
    photo = api.reconstruct(source, out, **CHEAP["stack"]).photo(4)
    (out / name).write_bytes(b"")
    api.reconstruct(source, out, **CHEAP["stack"])
    np.testing.assert_array_equal(api.open_result(out).photo(4), photo)


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_folder_a_small_result_lasts_while_it_is_used(kind, tmp_path, monkeypatch):
    source = plain(kind, tmp_path / "in")
    result = api.reconstruct(source, **CHEAP[kind])
    assert len(repr(result)) < 150 and result._repr_png_().startswith(b"\x89PNG")
    folder = result.path
    del result
    gc.collect()
    assert not folder.exists()
    monkeypatch.setattr(writing, "MOST_TEMPORARY_BYTES", 1000)
    with pytest.raises(InputError, match="Name a folder for it"):
        api.reconstruct(source, **CHEAP[kind])


def test_only_a_whole_result_of_this_very_take_counts_as_done(tmp_path, cheap_defaults):
    def listed():
        (entry,) = Library(tmp_path).entries()
        return {r["path"]: r["whole"] and not r["outdated"] for r in entry["results"]}

    take = filmed(tmp_path / "take")
    part = api.reconstruct(take, tmp_path / "take-result", frames=slice(2))
    assert not part.whole and "The source has 23 more." in part.report()
    assert listed() == {"take-result": False}
    assert reconstruct_beside(take.path, silent) == part.path and part.whole

    shutil.rmtree(take.path)
    take = filmed(tmp_path / "take", seed=1)
    assert listed() == {"take-result": False}
    again = api.open_result(reconstruct_beside(take.path, silent))
    assert listed() == {"take-result": False, "take-result-2": True}
    assert light_fields.psnr(again.views(12), light_fields.plane(seed=1)) > 45


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
def test_background_work_yields_waits_for_another_run_and_stops_when_told(tmp_path):
    take, reconstructions = api.Take(stacks.write_take(tmp_path / "take")), Reconstructions()
    with sole_writer(tmp_path / "take-result"):
        work = reconstructions.add(take)
        until(lambda: work.stage == "Waiting for another run")
        _, process = reconstructions._running
        if os.name == "posix":
            assert os.getpriority(os.PRIO_PROCESS, process.pid) == 19
        reconstructions.close()
    assert (work.state, process.returncode) == ("cancelled", 0)
    assert not (tmp_path / "take-result").exists()


@pytest.mark.slow
def test_inspect_says_what_a_result_is_worth(station, tmp_path):
    source = plain("lightfield", tmp_path / "in")
    result = api.reconstruct(source, tmp_path / "out", frames=slice(3), **CHEAP["lightfield"])
    shutil.rmtree(source)
    plain("lightfield", source, other=True)
    report = json.loads(station("inspect", result.path, "--json").stdout)
    assert (report["frames"], report["whole"], report["outdated"]) == (3, False, True)
    (result.path / "frames" / "000002.npz").write_bytes(b"")
    refused = station("inspect", result.path, fails=True)
    assert refused.returncode == 5 and "OUTDATED" in refused.stdout


def test_darkness_is_not_praised(tmp_path):
    frames = light_fields.write_folder(tmp_path / "in", np.full((5, 5, 32, 48, 1), 0.2))
    said = " ".join(api.reconstruct(frames, frames=slice(1), **CHEAP["lightfield"]).report())
    assert "too little detail" in said and "Focus runs" not in said


@pytest.mark.slow
def test_nothing_is_sent_or_listened_for(tmp_path):
    """Nor do worker processes need a `__main__` guard."""
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "opened = []\n"
        "calls = 'socket.bind', 'socket.connect', 'socket.sendto', 'socket.getaddrinfo'\n"
        "sys.addaudithook(lambda event, args: event in calls and opened.append((event, args)))\n"
        "import os\n"
        "from capture_station.processing.lightfield import streaming\n"
        "streaming.processes_for = lambda *needs: 2\n"
        "stream = streaming.LightFieldStream(sys.argv[1], method='demultiplex')\n"
        "done = list(stream.map(lambda field: (field.number, os.getpid())))\n"
        "assert [number for number, _ in done] == list(range(25))\n"
        "assert os.getpid() not in {process for _, process in done}\n"
        "print(opened)\n"
    )
    words = [sys.executable, script, plain("lightfield", tmp_path / "in")]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
