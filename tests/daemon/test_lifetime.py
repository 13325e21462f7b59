"""Daemons and clients that start, end, hang and are killed."""

import json
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from capture_station.client import connect
from capture_station.client.address import Home
from capture_station.errors import Aborted, BenchError, DiskError
from capture_station.storage.take import Take, is_take
from tests.benches import FEW_SHOTS, running, served, until, write_bench, write_plan
from tests.soaking import kill_reconstructions, soak

pytestmark = pytest.mark.slow
FILM = {"kind": "lightfield", "frames": 400}
SOME_SHOTS = {"kind": "stack", "shots": "all", "f_number": 4, "exposure_s": 0.025, "focus_steps": 9}


def saved(folder):
    return is_take(folder) and Take(folder).saved


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_private_daemon_ends_with_its_client_and_the_take_resumes(tmp_path, station, how):
    bench, take = write_bench(tmp_path, paced=True), tmp_path / "take"
    words = "capture", write_plan(tmp_path, SOME_SHOTS), "--out", take
    with running(*words, cwd=tmp_path, stderr=subprocess.PIPE) as capture:
        until(lambda: saved(take))
        with connect(bench, start=False) as onlooker:
            assert onlooker.status()["job"]["out"] == str(take)
        capture.send_signal(how)
        complaint = capture.communicate()[1]
    if how == signal.SIGINT:
        assert capture.returncode == 130 and "station resume" in complaint
    until(lambda: not Home(bench).occupied())
    assert json.loads(station("inspect", take, "--json").stdout)["state"] == "partial"
    write_bench(tmp_path)
    station("resume", take)
    assert Take(take).complete and Take(take).saved == 9
    assert not Home(bench).occupied()


def test_a_private_daemon_finishes_another_clients_job_first(tmp_path):
    bench = write_bench(tmp_path)
    with connect(bench) as owner, connect(bench) as guest:
        job = guest.submit(FEW_SHOTS | {"wait_s": 1})
        owner.close()
        assert guest.wait(job).frames == 6
    until(lambda: not Home(bench).occupied())


def test_a_hung_device_silences_neither_status_nor_abort(tmp_path):
    with connect(write_bench(tmp_path, still={"hang_at": 2})) as client:
        job = client.submit(FEW_SHOTS)
        until(lambda: saved(job.out) == 2)
        list(client.frames(timeout_s=2))  # the last live view comes just before the release
        assert client.status()["state"] == "running"
        client.abort()
        with pytest.raises(Aborted, match="keeps 2 of 6"):
            client.wait(job)
        assert client.capture(FILM).frames == 400


def test_the_queue_survives_a_kill_and_a_restart(tmp_path):
    bench = write_bench(tmp_path, paced=True)
    with served(bench) as client:
        first, second = client.submit(SOME_SHOTS), client.submit(FILM)
        passing = client.submit(FILM, kept=False)
        until(lambda: saved(first.out))
        client.process.kill()
    with served(bench) as client:
        assert [job.id for job in client.jobs()] == [first.id, second.id]
        before = Take(first.out).saved
        until(lambda: Take(first.out).saved > before)
    assert not Take(first.out).complete
    with served(write_bench(tmp_path)) as client:
        until(lambda: all(job.state == "finished" for job in client.jobs()))
    assert Take(first.out).saved == 9 and Take(second.out).complete and not passing.out.exists()


def test_a_paused_job_is_still_paused_after_a_restart(tmp_path):
    bench = write_bench(tmp_path, scene="flat", paced=True)
    with served(bench) as client:
        job = client.submit({"kind": "video", "seconds": 600})
        until(lambda: saved(job.out))
        client.pause()
        until(lambda: client.status()["state"] == "paused")
        client.request("shutdown")
        assert client.process.wait(60) == 0
    before = saved(job.out)
    with served(bench) as client:
        until(lambda: client.status()["state"] == "paused")
        assert client.jobs()[0].paused and saved(job.out) == before
        client.resume()
        until(lambda: saved(job.out) > before)


def test_a_hung_snap_can_be_ended_and_the_daemon_then_stopped(tmp_path):
    with (
        served(write_bench(tmp_path, still={"hang_at": 0})) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        snap = pool.submit(client.hold().snap)
        until(lambda: (client.status()["step_s"] or 0) > 1)
        client.abort()
        assert isinstance(snap.exception(60), Aborted)
        states = {role: device["state"] for role, device in client.status()["devices"].items()}
        assert states["still_camera"] == "hung" and states["video_camera"] != "fault"
        client.request("shutdown")
        assert client.process.wait(60) == 0


def test_a_full_disk_and_an_unplugged_camera_lose_nothing(tmp_path):
    def disk_holds_one_megabyte():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    take = tmp_path / "take"
    with served(write_bench(tmp_path), preexec_fn=disk_holds_one_megabyte) as client:
        with pytest.raises(DiskError, match="Free some space"):
            client.capture(FILM, take)
        assert client.status()["state"] == "idle"
    on_full_disk = Take(take).frames
    assert 100 < len(on_full_disk) < 170
    proven = {n: frame for n, frame in on_full_disk.items() if Take(take).labels[n] >= 0}
    with connect(write_bench(tmp_path, video={"unplug_at": 150})) as client:
        with pytest.raises(BenchError, match="station resume"):
            client.wait(client.submit_resume(take))
        assert len(on_full_disk) < Take(take).saved < 400
        client.wait(client.submit_resume(take))
    done = Take(take)
    assert done.complete and len(done.segments) >= 2 and not list(done.damage())
    assert proven.items() <= done.frames.items() and len(done.frames) == 400


def test_kills_at_random_instants_lose_double_and_mislabel_nothing(tmp_path):
    tally = soak(tmp_path, kills=5, seed=1)
    assert tally["kills"] == 5 and tally["shots"] and tally["labelled frames"]
    assert tally["plain frames"] and tally["patterns"]


def test_a_killed_reconstruction_is_finished_by_running_it_again(tmp_path):
    assert kill_reconstructions(tmp_path, kills=2, seed=1, cheap=True)["killed reconstructions"]
