"""Quality and speed of the light-field methods, on rendered scenes with known views."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from capture_station.config.codes import DEFAULT_CODES
from capture_station.config.tables import format_code_table, read_code_table
from capture_station.processing.lightfield import reconstruct
from station_reconstruction.lightfield.film import normalised
from station_reconstruction.lightfield.methods import METHODS
from station_targets.scenes import MovingScene, make_scene

CODES = read_code_table(DEFAULT_CODES)
CYCLE, RATE_HZ, BORDER_PX = len(CODES), 25, 12
FRAMES_TIMED = {"dictionary": 1}
"""Other methods are timed on 8 frames."""


class Case(NamedTuple):
    frames: int = CYCLE
    speed: float = 0
    pan: float = 0
    disparity: tuple[float, float] = (-1.3, 0.7)
    noise: float = 1 / 255
    lamp_hz: float = 0
    exposure: float = 1


CASES = {
    "still": Case(),
    "3 frames": Case(frames=3),
    "1 px": Case(speed=1),
    "3 px": Case(speed=3),
    "pan 1 px": Case(pan=1),
    "5x noise": Case(noise=5 / 255),
    "100 Hz": Case(lamp_hz=100.3),  # a little off, or every frame would get the same light
    "120 Hz": Case(lamp_hz=120),
    "clipped": Case(exposure=2.5),
    "8 px/view": Case(frames=CYCLE + 2, disparity=(-8, 8)),
}


def film(folder: Path, case: Case, seed: int, size: tuple[int, int]) -> MovingScene:
    """Writes a plain folder of 8-bit frames."""
    scene = MovingScene(
        make_scene(seed, size), disparity=case.disparity, speed=case.speed, pan=case.pan
    )
    codes, random = normalised(CODES), np.random.default_rng(seed)
    folder.mkdir()
    for n in range(case.frames):
        lamp = 1 + 0.15 * np.sin(2 * np.pi * case.lamp_hz * (n - case.frames // 2) / RATE_HZ)
        frame = case.exposure * lamp * scene.frame(codes[n % CYCLE], n)
        frame = (frame + random.normal(0, case.noise, frame.shape)).clip(0, 1)
        cv2.imwrite(str(folder / f"{n}.png"), np.round(255 * frame[..., ::-1]).astype(np.uint8))
    rows = "".join(f"{n}.png,{n % CYCLE}\n" for n in range(case.frames))
    (folder / "frames.csv").write_text(f"file,code\n{rows}")
    (folder / "codes.csv").write_text(format_code_table(CODES))
    return scene


def score(folder: Path, scene: MovingScene, case: Case, method: str) -> float:
    """PSNR (peak 1) of all views of the middle frame."""
    middle, out = case.frames // 2, folder.with_name(f"{folder.name} {method}")
    result = reconstruct(folder, out, method=method, frames=slice(middle, middle + 1))
    views = np.array([result.view(middle, *cell) for cell in np.ndindex(scene.grid)])
    truth = (case.exposure * scene.views(middle)).reshape(views.shape)
    error = (views.clip(0, 1) - truth.clip(0, 1))[:, BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
    return -10 * np.log10(np.mean(error**2))


def quality(scratch: Path, methods: list[str]) -> None:
    print(f"{'PSNR (dB)':12}" + "".join(f"{method:>13}" for method in methods))
    for number, (name, case) in enumerate(CASES.items()):
        scores = []
        for seed in (100, 101, 102):
            folder = scratch / f"{number} {seed}"
            scene = film(folder, case, seed, (160, 128))
            scores.append([score(folder, scene, case, method) for method in methods])
        print(f"{name:12}" + "".join(f"{value:13.1f}" for value in np.mean(scores, 0)), flush=True)


def station(*words: str | Path) -> float:
    """Runs the command, and gives the peak memory of its largest process in GB."""
    command = [sys.executable, "-m", "capture_station", *words]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: station {' '.join(map(str, words))}")
    return usage.ru_maxrss * 1024 / 1e9


def run_command(source: Path, out: Path, count: int, *options: str) -> tuple[float, float]:
    """Seconds for each frame and peak memory in GB, of the whole process."""
    words = ["reconstruct", "lightfield", source, "--out", out, "--frames", f"12:{12 + count}"]
    start = time.perf_counter()
    peak = station(*words, *options)
    return (time.perf_counter() - start) / count, peak


def speed(scratch: Path, methods: list[str]) -> None:
    source = scratch / "film"
    film(source, Case(frames=32, speed=1), 101, (800, 600))
    run_command(source, scratch / "compiled", 1)
    print("800x600 colour   s/frame   peak GB")
    for method in methods:
        count = FRAMES_TIMED.get(method, 8)
        seconds, memory = run_command(source, scratch / method, count, "--method", method)
        print(f"{method:14}{seconds:10.2f}{memory:10.2f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](Path(scratch), arguments.methods)
