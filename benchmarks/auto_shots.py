"""`shots = "auto"` against 16 shots over the bench's range, on rendered scenes.

python -m benchmarks.auto_shots [--scenes 12] [--width 384]
"""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from capture_station.acquisition.burst.sweep import measure_depths, sweep_counts
from capture_station.config.bench import load_bench
from capture_station.daemon.devices import build_devices
from capture_station.demo.truth import score_stack
from capture_station.processing.stack import reconstruct
from capture_station.storage.take import Take
from station_targets.scenes import KINDS
from tests.benches import capture_here, write_bench
from tests.depth_ranges import between, rearrange, true_ends, two_planes

FIRST_SEED = 8000
LENS = {"backlash_counts": 12, "step_scatter": 0.1}
COUNTS_PER_STEP = 10
LAYOUTS = {
    "a third": (lambda start: between(start, start + 1 / 3), {}),
    "two planes": (lambda start: two_planes(start / 2, 1 - start / 3), {}),
    "whole range": (lambda start: between(0, 1), {"quality_db": 20}),
}


def shoot(folder, number, moved, size, plan):
    scene = {"seed": FIRST_SEED + number, "scene": KINDS[number // 3 % 3]}
    bench = load_bench(write_bench(folder, lens=LENS, still={"size": size}, **scene))
    devices = build_devices(bench)
    camera = devices.still_camera
    rearrange(camera, moved)
    take = Take(capture_here(bench, devices, {"kind": "stack", **plan}, folder / "take").out)
    truth = SimpleNamespace(still_camera=camera, stage=camera._stage, options=camera.simulation)
    return truth, take, reconstruct(take.path, folder / "result")


def compare(folder, number, size):
    layout = list(LAYOUTS)[number % 3]
    make, keys = LAYOUTS[layout]
    moved = make(np.random.default_rng(number).uniform(0.05, 0.6))
    auto = shoot(folder / "auto", number, moved, size, {"shots": "auto", **keys})
    fixed = shoot(folder / "fixed", number, moved, size, {"shots": 16})
    truth, take, _ = auto
    ends, true = np.array(take.manifest.focus_counts)[[0, -1]], true_ends(truth.still_camera, size)
    at = np.linspace(max(ends[0], 40), min(ends[1], 480), 9)[1::2].tolist()
    ours, theirs = (score_stack(*made, at) for made in (auto, fixed))
    gains = ours.photos_db - theirs.photos_db, ours.sharp_db - theirs.sharp_db
    return layout, take.saved, abs(ends - true).max() / COUNTS_PER_STEP, *gains


def sweep_time(folder):
    """On a paced bench: the sweep with its measuring, a bare pass of the lens, and one shot."""
    camera = build_devices(load_bench(write_bench(folder, paced=True))).still_camera
    camera.open()
    camera.preview()
    counts, files, marks = sweep_counts(700), [], [time.perf_counter()]
    camera.drive_focus(-700)
    marks.append(time.perf_counter())
    for step in np.diff(counts, prepend=0):
        camera.drive_focus(int(step))
        files.append(camera.preview())
    measure_depths(counts, files)
    marks.append(time.perf_counter())
    camera.shoot()
    bare, sweep, shot = np.diff([*marks, time.perf_counter()])
    print(f"Sweep {sweep:.1f} s; a bare pass {bare:.1f} s; a shot {shot:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=12)
    parser.add_argument("--width", type=int, default=384)
    options = parser.parse_args()
    size, rows = (options.width, options.width // 3 * 2), []
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(options.scenes):
            Path(scratch, str(number)).mkdir()
            rows.append(compare(Path(scratch, str(number)), number, size))
            print("{:12} {:2} shots, ends off by {:.1f}, {:+.1f} and {:+.1f} dB".format(*rows[-1]))
        sweep_time(Path(scratch, "paced"))
    print("Layout        shots  worst end, steps  photos, dB  sharp, dB")
    for layout in LAYOUTS:
        if found := [row[1:] for row in rows if row[0] == layout]:
            shots, ends, photos, sharp = np.transpose(found)
            means = f"{photos.mean():+10.1f}  {sharp.mean():+9.1f}"
            print(f"{layout:12}  {shots.mean():5.1f}  {ends.max():16.1f}  {means}")


if __name__ == "__main__":
    main()
