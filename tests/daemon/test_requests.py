"""One real daemon, spoken to as any client might."""

import json
import stat
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from capture_station.client.address import Home
from capture_station.daemon.requests import PARAMETERS
from capture_station.errors import Aborted, Busy, InputError
from capture_station.processing.sources import read_photo
from capture_station.storage.records import Snap
from capture_station.storage.take import Take, is_take
from tests.benches import FEW_SHOTS, served, until, write_bench

LONG_FILM = {"kind": "lightfield", "frames": 50_000}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return write_bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture(scope="module")
def client(bench):
    with served(bench) as client:
        yield client


@pytest.fixture(scope="module")
def send(bench, client):
    with closing(Home(bench).endpoint().connect(zmq.DEALER)) as socket:

        def exchange(*parts):
            socket.send_multipart(
                [p if type(p) is bytes else json.dumps(p).encode() for p in parts]
            )
            while True:
                assert socket.poll(60_000)
                if "ping" not in (reply := json.loads(socket.recv_multipart()[0])):
                    return reply

        yield exchange


def request(method, id="1", **params):
    return {"v": 1, "id": id, "method": method, "params": params}


def test_only_the_owner_can_reach_the_sockets(bench, client):
    endpoint = Home(bench).endpoint()
    assert endpoint.requests.startswith("ipc://") and endpoint.events.startswith("ipc://")
    assert stat.S_IMODE(Home(bench).runtime(".req").parent.stat().st_mode) == 0o700


@pytest.mark.slow
def test_a_second_daemon_is_refused_and_another_bench_is_not_reached(bench, client, station):
    assert "already running" in station("serve", "--config", bench, fails=True).stderr
    assert station("status", "--config", bench.with_name("other.toml"), fails=True).returncode == 3


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([b"\xff\x00"], "JSON object"),
        ([b"[" * 100_000], "JSON object"),
        ([b'{"v": 1, "id": "1", "method": "status", "deadline": NaN}'], "JSON object"),
        ([b" " * 2_000_000], "at most 1 MB"),
        ([request("status"), b"more"], "one message part"),
        ([request("status") | {"v": 2}], "protocol 1"),
        ([request("stauts")], "Did you mean 'status'?"),
        ([request("_path", path="/")], "Unknown method"),
        ([request("events", afer=1)], "Did you mean 'after'?"),
        ([request("submit", plan=FEW_SHOTS) | {"deadline": 1}], "deadline"),
        ([request("submit", "2", plan=FEW_SHOTS) | {"sent_to": "an earlier one"}], "restarted"),
    ],
)
def test_a_bad_request_gets_an_error(send, parts, message):
    assert message in send(*parts)["error"]["message"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)


@st.composite
def calls(draw):
    method = draw(st.sampled_from(sorted(PARAMETERS.keys() - {"hold", "check", "shutdown"})))
    plans = st.fixed_dictionaries(
        {"kind": st.sampled_from(["stack", "lightfield"]), "unknown": JSON},
        optional=dict.fromkeys(("shots", "frames", "exposure_s", "region", "target"), JSON),
    )
    values = {name: plans if name == "plan" else JSON for name in PARAMETERS[method].model_fields}
    return request(
        method, str(draw(st.uuids())), **draw(st.fixed_dictionaries({}, optional=values))
    )


@given(st.binary(max_size=40) | JSON | calls() | calls())
def test_whatever_arrives_is_answered_and_nothing_breaks(send, message):
    assert send(message).get("error", {}).get("code") != "failed"
    assert send(request("status"))["result"]["state"] == "idle"


def test_a_retried_request_never_shoots_twice(send, client, tmp_path):
    submit = request("submit", "once", plan=FEW_SHOTS)
    assert send(submit)["result"]["id"] == send(submit)["result"]["id"]
    until(lambda: all(job.ended for job in client.jobs()))
    hold = send(request("hold", "h"))["result"]["hold"]
    snap = request("snap", "s", hold=hold, take=str(tmp_path / "snaps"))
    assert send(snap)["result"] == send(snap)["result"]
    send(request("release", "r", hold=hold))
    assert Take(tmp_path / "snaps").saved == 1


def test_a_late_subscriber_misses_nothing_and_a_deaf_one_stalls_nothing(bench, client):
    with closing(Home(bench).endpoint().connect(zmq.SUB)) as deaf:
        deaf.subscribe(b"")
        before = client.status()["last_event"]
        job = client.capture({"kind": "lightfield", "frames": 300})
    assert job.frames == 300 and job.out.parent == bench.parent / "data"
    numbers = range(before + 1, client.status()["last_event"] + 1)
    assert all(e["number"] == n for n, e in zip(numbers, client.events(before), strict=False))
    assert len(numbers) > 3


def test_jobs_run_in_order_and_can_be_cancelled(client):
    blocker = client.submit(FEW_SHOTS | {"wait_s": 1000})
    doomed, last = client.submit(FEW_SHOTS), client.submit(FEW_SHOTS | {"notes": "lamp at 2 A"})
    until(lambda: client.status()["state"] == "waiting")
    assert client.cancel(doomed.id).state == "cancelled"
    with pytest.raises(InputError, match="A queued job will write"):
        client.submit(FEW_SHOTS, last.out)
    with pytest.raises(Busy):
        client.hold()
    client.cancel(blocker.id)
    assert Take(client.wait(last).out).summary()["notes"] == "lamp at 2 A"
    assert not blocker.out.exists() and not doomed.out.exists()


def test_two_presses_of_start_queue_one_job(client):
    first, second = (client.submit(FEW_SHOTS | {"wait_s": 1000}, once="press") for _ in range(2))
    assert first.id == second.id and sum(not job.ended for job in client.jobs()) == 1
    client.cancel(first.id)
    until(lambda: client.jobs()[-1].state == "cancelled")


def test_a_plan_repeats_on_its_interval(client):
    job = client.capture(FEW_SHOTS | {"shots": [{"focus": 1}], "repeat": 3, "interval_s": 0.4})
    assert [take.name for take in job.takes] == ["001", "002", "003"]
    assert np.diff([Take(take).manifest.created for take in job.takes]).min() >= 0.4


@pytest.mark.parametrize("plan", [{"kind": "stack", "shots": "all"}, LONG_FILM])
def test_pause_resume_and_abort(client, plan):
    job = client.submit(plan)
    until(lambda: (client.status()["job"] or {}).get("frames"))
    client.pause()
    until(lambda: client.status()["state"] == "paused")
    saved = Take(job.out).saved
    time.sleep(0.3)
    assert Take(job.out).saved == saved
    assert client.submit_resume(job.out).id == job.id
    until(lambda: client.status()["job"]["frames"] > saved)
    client.abort()
    with pytest.raises(Aborted, match="station resume"):
        client.wait(job)
    take = Take(job.out)
    assert not take.complete and not list(take.damage())
    assert len(take.segments) == (2 if "frames" in plan else 0)


def test_a_timelapse_is_resumed_by_its_folders_name(client):
    job = client.submit(FEW_SHOTS | {"shots": [{"focus": 1}], "repeat": 2, "interval_s": 1})
    until(lambda: is_take(job.out / "001"))
    client.request("abort", job=job.id)
    until(lambda: client.jobs()[-1].ended)
    again = client.wait(client.submit_resume(job.out))
    assert [Take(take).complete for take in again.takes] == [True, True]


@pytest.mark.slow
def test_a_finished_take_is_handed_to_reconstruction(client):
    job = client.capture(FEW_SHOTS | {"reconstruct": True})
    assert (job.results[0] / "preview.png").is_file()


def test_a_script_steps_the_bench_and_keeps_its_own_metadata(client, tmp_path):
    with client.hold() as hold:
        waiting = client.submit(FEW_SHOTS)
        assert hold.set_exposure(f_number=4, exposure_s=0.034)["exposure_s"] == 1 / 30
        assert hold.set_focus(44) == 480
        photo = hold.snap(take=tmp_path / "own", metadata={"stage_mm": 3})
        hold.set_video(exposure_s=0.01)
        frame = hold.snap("video_camera", code=7, take=tmp_path / "own")
        with pytest.raises(InputError, match="0 to 44"):
            hold.set_focus(45)
        assert client.status()["queued"] == 1
    take = Take(tmp_path / "own")
    first, second = take.all(Snap)
    assert take.complete and first.metadata == {"stage_mm": 3}
    assert (first.settings["count"], first.settings["f_number"]) == (480, 4)
    np.testing.assert_array_equal(read_photo(take, first), photo.pixels)
    assert second.settings["code"] == 7 and frame.pixels.shape == (48, 64)
    client.wait(waiting)


@pytest.mark.slow
def test_a_hold_ends_when_its_script_dies(bench, client):
    script = (
        "import sys; from capture_station.client import connect;"
        "hold = connect(sys.argv[1]).hold(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, bench], **pipes) as holder:
        holder.stdout.readline()
        time.sleep(1.2)
        assert client.status()["state"] == "held"
        holder.kill()
    until(lambda: client.status()["state"] == "idle")


@pytest.mark.parametrize(
    ("camera", "shape"), [("still_camera", (128, 192, 3)), ("video_camera", (48, 64))]
)
def test_an_idle_bench_gives_live_view_and_yields_to_a_plan(client, camera, shape):
    with closing(client.frames(camera, timeout_s=60)) as frames:
        assert next(frames).pixels.shape == shape
        assert client.capture(FEW_SHOTS).frames == 6


def test_both_cameras_can_be_watched_at_once(client):
    client.watch("still_camera")
    with closing(client.frames("video_camera", timeout_s=60)) as frames:
        for picture in frames:
            client.watch("still_camera")
            if picture.facts["code"] is not None:
                break
    assert picture.facts["code"] is not None
    client.watch("video_camera")
    with closing(client.frames("still_camera", timeout_s=60)) as frames:
        assert next(frames).pixels.shape == (128, 192, 3)


def test_an_edited_bench_file_is_not_silently_ignored(bench, client):
    text = bench.read_text()
    bench.write_text(text.replace("far_count = 480", "far_count = 400"))
    try:
        with pytest.raises(InputError, match="Restart the daemon"):
            client.submit(FEW_SHOTS)
        assert client.status()["bench_changed"]
    finally:
        bench.write_text(text)
