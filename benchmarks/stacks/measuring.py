"""What the parts share: simulated photos, timed commands, PSNR and tables."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from capture_station.config.tables import format_table
from station_reconstruction.common import to_srgb
from station_reconstruction.stack.burst import REFERENCE_FOCUS_STEPS as STEPS
from station_reconstruction.stack.burst import Setting
from station_targets.scenes import Scene

STATION = sys.executable, "-m", "capture_station"
BLUR_WIDTHS = 275 / 2 * 2.2 / 3888
"""The reference bench's blur radius across the whole range at f/1, in picture widths."""

BREATHING = 0.02
REPEATED_UNDER_S = 20


def photograph(scene: Scene, setting: Setting, steps: int = STEPS) -> np.ndarray:
    """Noiseless sRGB (y, x, RGB) in 0..1."""
    blur_px = BLUR_WIDTHS * scene.size[0] / setting.f_number
    return to_srgb(scene.photo(setting.focus / (steps - 1), blur_px).clip(0, 1))


def write_shots(
    folder: Path, scene: Scene, settings: Sequence[Setting], steps: int = STEPS, camera: bool = True
) -> None:
    """A plain folder with noise of 1/255: PNGs, or from a `camera`, JPEGs that breathe."""
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for number, setting in enumerate(settings):
        photo = photograph(scene, setting, steps)
        if camera:
            zoom = 1 + BREATHING * (1 - setting.focus / (steps - 1))
            warp = cv2.getRotationMatrix2D([side / 2 for side in scene.size], 0, zoom)
            photo = cv2.warpAffine(photo, warp, scene.size, flags=cv2.INTER_CUBIC)
        noisy = 255 * photo + random.standard_normal(photo.shape, np.float32)
        name = f"{number:03d}.{'jpg' if camera else 'png'}"
        cv2.imwrite(str(folder / name), noisy.round().clip(0, 255).astype(np.uint8)[..., ::-1])
        rows.append((name, *setting))
    (folder / "shots.csv").write_text(format_table(["file", "focus", "f_number"], rows))


def evenly(count: int, f_number: float, steps: int = STEPS) -> list[Setting]:
    return [Setting(int((k + 0.5) / count * steps), f_number) for k in range(count)]


def psnr_db(picture: np.ndarray, truth: np.ndarray) -> float:
    """Peak 1, without a border of 3% of the width."""
    border = round(0.03 * truth.shape[-2])
    miss = (picture.clip(0, 1) - truth)[..., border:-border, border:-border, :]
    return float(-10 * np.log10(np.mean(np.square(miss), dtype=float)))


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def cost(commands: Iterable[Sequence[object]], scratch: Path, repeats: int = 1) -> Cost:
    """Of commands run in turn, at best. Each try starts in a new, empty `scratch` folder."""
    commands, tries = list(commands), []
    for _ in range(repeats):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        start = time.perf_counter()
        peak_gb = max(_peak_gb([str(word) for word in words], scratch) for words in commands)
        tries.append(Cost(time.perf_counter() - start, peak_gb))
        if tries[-1].seconds > REPEATED_UNDER_S:
            break
    return min(tries)


def _peak_gb(command: list[str], folder: Path) -> float:
    # A child starts with its parent's peak memory, so a small process stands in between.
    with tempfile.NamedTemporaryFile("r") as peak:
        watched = [sys.executable, "-S", "-c", _WATCH, peak.name, *command]
        done = subprocess.run(watched, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\nfailed: {' '.join(command)}")
        return int(peak.read()) * (1 if sys.platform == "darwin" else 1024) / 1e9


_WATCH = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(usage.ru_maxrss, file=open(sys.argv[1], "w"), flush=True)
sys.exit(bool(status))
"""


def sharp_and_depth(source: Path, steps: int = STEPS) -> list[Sequence[object]]:
    """The commands that take a folder of photos to an all-in-focus picture and a depth map."""
    return [
        [*STATION, "reconstruct", "stack", source, "--out", "result", "--focus-steps", steps],
        [*STATION, "export", "sharp", "result", "--out", "sharp.png"],
        [*STATION, "export", "depth", "result", "--out", "depth.tif"],
    ]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it arrives."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
