"""Killing the daemon and reconstructions at random instants, and checking what they leave.

The simulated bench has a still scene and no noise, so each setting and each code has exactly one
right picture. Those come from a second set of simulated devices, with no daemon involved.
"""

import random
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np

from capture_station import api
from capture_station.acquisition.drawing import PanelDrawing
from capture_station.config.bench import load_bench
from capture_station.daemon.devices import simulated_bench
from capture_station.images.read import read_picture
from capture_station.storage.records import Retake, Shot
from capture_station.storage.take import INDEX, Take, is_take
from station_drivers.interfaces import Exposure, VideoSettings
from tests.benches import FEW_SHOTS, STATION, served, until, write_bench

EXPOSURE_S = 0.01
PLANS = [
    {"kind": "stack", "shots": "all", "f_number": 2.8, "focus_steps": 20},
    {"kind": "lightfield", "frames": 3000},
    {"kind": "video", "frames": 3000},
    {"kind": "patterns", "cycles": 60},
    {"kind": "stack", "shots": "auto"},
]
CHEAP_METHODS = {"stack": "spline", "lightfield": "demultiplex"}
LONGEST_LIFE_S = 0.5
EARLY_SHARE = 0.25
"""Of the lives. The others count from their first saved frame, so that kills land amid writing."""


class Truth:
    def __init__(self, bench_file: Path) -> None:
        bench = load_bench(bench_file)
        simulation, drawing = simulated_bench(bench), PanelDrawing(bench)
        self._camera, video = simulation.still_camera, simulation.video_camera
        for device in (self._camera, video, simulation.modulator):
            device.open()
        self._camera.set_format("raw")
        video.configure(VideoSettings(rate_hz=25, exposure_s=EXPOSURE_S))
        simulation.modulator.play(0)
        video.start()
        self.frames = {"lightfield": [video.next_frame(1).pixels for _ in range(25)]}
        codes = np.random.default_rng(0).integers(0, 2, (5, *bench.panel.grid))
        self.patterns = np.array([drawing.code(code) for code in codes])

        def through(levels):
            simulation.modulator.show(levels)
            return [video.next_frame(1).pixels for _ in range(3)][-1]

        self.frames["patterns"] = [through(pattern) for pattern in self.patterns]
        self.frames["video"] = [through(drawing.code(np.ones(bench.panel.grid)))]

    def photo(self, shot: Shot) -> np.ndarray:
        self._camera.drive.count = shot.count
        self._camera.set_exposure(Exposure(**asdict(shot.asked)))
        return read_picture(self._camera.shoot()[0].data).native


def verify(take: Take, truth: Truth) -> Counter:
    """Check a finished take, and count what it holds."""
    assert not list(take.damage())
    assert take.saved == take.manifest.planned
    for shot in take.shots:
        planned = take.manifest.shots[shot.number]
        assert (shot.focus, shot.count) == (planned.focus, planned.count)
        assert np.array_equal(read_picture(take.read_file(shot.files[0])).native, truth.photo(shot))
    kind = take.manifest.kind
    labels = take.labels if take.cycle else np.zeros(take.filmed, int)
    for number in (labelled := np.flatnonzero(labels >= 0)):
        assert np.array_equal(take.read_frame(number), truth.frames[kind][labels[number]])
    frames = {"video": "plain frames", "patterns": "patterns"}.get(kind, "labelled frames")
    counts = {"shots": len(take.shots), frames: len(labelled), "unusable frames": take.unusable}
    return Counter({"takes": 1, **counts})


def live_once(bench_file: Path, plan: dict, folder: Path, chance: random.Random | None) -> bool:
    """One daemon's work on the take. Returns whether it was killed before the take was done."""
    index = folder / INDEX
    before, reported = index.read_bytes().rpartition(b"\n")[0] if index.exists() else b"", 0
    saved_before = Take(folder).saved if is_take(folder) else 0
    with served(bench_file) as client:
        if is_take(folder):
            job = client.submit_resume(folder, kept=False)
        else:
            job = client.submit(plan, folder, kept=False)
        if chance is None:
            client.wait(job)
        elif chance.random() > EARLY_SHARE:
            until(lambda: (now := client.jobs()[-1]).ended or now.frames > saved_before)
        death = time.monotonic() + (chance.uniform(0, LONGEST_LIFE_S) if chance else 0)
        while time.monotonic() < death and not job.ended:
            job = client.jobs()[-1]
            reported = job.frames
            time.sleep(0.005)
        assert job.state != "failed", job.error
        client.process.kill()
    if not is_take(folder):
        assert not reported
        return True
    take = Take(folder)
    written = index.read_bytes() if index.exists() else b""
    # A resume first reports the unproven frames that it then makes void and films again.
    assert take.saved >= reported or (reported <= saved_before and take.all(Retake))
    assert written.startswith(before)
    assert not list(take.damage())
    return not take.complete


def soak(scratch: Path, kills: int, seed: int) -> Counter:
    quiet = {"noise": False}
    bench_file = write_bench(scratch, still=quiet, video={**quiet, "speed": 0})
    truth, chance, tally = Truth(bench_file), random.Random(seed), Counter()
    while tally["kills"] < kills or tally["takes"] < len(PLANS):
        plan, folder = PLANS[tally["takes"] % len(PLANS)], scratch / "take"
        plan = {**plan, "exposure_s": EXPOSURE_S}
        if plan["kind"] == "patterns":
            plan["patterns"] = truth.patterns
        allowed = min(kills, tally["kills"] + -(-kills // len(PLANS)))
        while live_once(bench_file, plan, folder, chance if tally["kills"] < allowed else None):
            tally["kills"] += 1
        tally += verify(Take(folder), truth)
        shutil.rmtree(folder)
    return tally


def kill_reconstructions(scratch: Path, kills: int, seed: int, cheap: bool = False) -> Counter:
    """Each is killed once it has begun to write, and then run again. It must give what an
    undisturbed one gives."""
    chance, tally, takes = random.Random(seed), Counter(), {}
    with served(write_bench(scratch)) as client:
        for plan in (FEW_SHOTS, {"kind": "lightfield", "frames": 60}):
            takes[plan["kind"]] = client.capture(plan, scratch / plan["kind"]).out

    def command(kind, out):
        method = ["--method", CHEAP_METHODS[kind]] * cheap
        return [*STATION, "reconstruct", kind, takes[kind], "--out", out, *method]

    def run_to_the_end(kind, out):
        subprocess.run(command(kind, out), check=True, stdout=subprocess.DEVNULL)
        result = api.open_result(out)
        result.verify()
        return result.photo(9) if kind == "stack" else [result.view(n, 1, 3) for n in range(60)]

    expected = {kind: run_to_the_end(kind, scratch / f"{kind}-undisturbed") for kind in takes}
    while tally["killed reconstructions"] < kills and tally["reconstructions"] < 3 * kills:
        kind, out = list(takes)[tally["reconstructions"] % len(takes)], scratch / "result"
        with subprocess.Popen(command(kind, out), stdout=subprocess.DEVNULL) as process:
            until(lambda out=out: process.poll() is not None or any(out.glob("*")))
            time.sleep(chance.uniform(0, 0.02 if cheap else 1))
            process.kill()
        if process.returncode:
            tally["killed reconstructions"] += 1
            np.testing.assert_allclose(run_to_the_end(kind, out), expected[kind], atol=1e-3)
        tally["reconstructions"] += 1
        shutil.rmtree(out)
    return tally
