"""Kill the daemon at random instants, resume each time, and check every frame from its pixels.

    python -m benchmarks.soak [--kills 200] [--seed 0]

The simulated bench has a still scene and no noise, so each setting and each code has exactly one
right picture. Those come from a second set of simulated devices, with no daemon involved.
"""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np

from capture_station.config.bench import load_bench
from capture_station.daemon.devices import simulated_bench
from capture_station.images.read import read_picture
from capture_station.storage.records import Shot
from capture_station.storage.take import Take, is_take
from station_drivers.interfaces import Exposure, VideoSettings
from tests.benches import served, until, write_bench

PLANS = [
    {"kind": "stack", "shots": "all", "f_number": 2.8, "exposure_s": 0.01, "focus_steps": 20},
    {"kind": "lightfield", "frames": 3000, "exposure_s": 0.01},
]
LONGEST_LIFE_S = 0.5
EARLY_SHARE = 0.25
"""Of the lives. The others count from their first saved frame, so that kills land amid writing."""


class Truth:
    def __init__(self, bench_file: Path) -> None:
        simulation = simulated_bench(load_bench(bench_file))
        self._camera, video = simulation.still_camera, simulation.video_camera
        for device in (self._camera, video, simulation.modulator):
            device.open()
        self._camera.set_format("raw")
        video.configure(VideoSettings(rate_hz=25, exposure_s=0.01))
        simulation.modulator.play(0)
        video.start()
        self.frames = [video.next_frame(1).pixels for _ in range(25)]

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
    labelled = np.flatnonzero(take.labels >= 0)
    for number in labelled:
        assert np.array_equal(take.read_frame(number), truth.frames[take.labels[number]])
    return Counter(
        {
            "takes": 1,
            "shots": len(take.shots),
            "labelled frames": len(labelled),
            "frames left without a label": len(take.frames) - len(labelled),
        }
    )


def live_once(bench_file: Path, plan: dict, folder: Path, chance: random.Random | None) -> bool:
    """One daemon's work on the take. Returns whether it was killed before the take was done."""
    before, reported = Take(folder).records if is_take(folder) else [], 0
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
    assert take.saved >= reported and take.records[: len(before)] == before
    assert not list(take.damage())
    return not take.complete


def soak(scratch: Path, kills: int, seed: int) -> Counter:
    quiet = {"noise": False}
    bench_file = write_bench(scratch, still=quiet, video={**quiet, "speed": 0})
    truth, chance, tally = Truth(bench_file), random.Random(seed), Counter()
    while tally["kills"] < kills or tally["takes"] < len(PLANS):
        plan, folder = PLANS[tally["takes"] % len(PLANS)], scratch / "take"
        allowed = min(kills, tally["kills"] + -(-kills // len(PLANS)))
        while live_once(bench_file, plan, folder, chance if tally["kills"] < allowed else None):
            tally["kills"] += 1
        tally += verify(Take(folder), truth)
        shutil.rmtree(folder)
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        counts = soak(Path(scratch), options.kills, options.seed)
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()))
    print("No saved frame was lost, doubled or mislabelled.")
