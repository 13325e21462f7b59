"""The paper's comparison of ways to choose shots, on rendered scenes."""

import argparse
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from measuring import STEPS, evenly, photograph, psnr_db, table, write_shots

from capture_station.processing.stack import reconstruct
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS as F_NUMBERS
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.methods import choose_shots
from station_targets.scenes import Scene, make_scene

COUNTS = 4, 8, 16, 32
SIZE = 384, 256
SEEDS = 0, 1, 2
SCORED = [Setting(3.5 + 5 * k, f) for k, f in enumerate([5.0, 2.5, 10.0, 3.5, 14.0, 2.2, 7.1, 4.0])]
"""Between the focus steps, so that no way of choosing can have shot them."""


def uniform(count: int) -> list[Setting]:
    return sorted([*evenly(count // 2, 2.2), *evenly(count // 2, 8.0)])


def at_random(count: int) -> list[Setting]:
    drawn = np.random.default_rng(count).choice(STEPS * len(F_NUMBERS), count, replace=False)
    return sorted(Setting(int(k) % STEPS, F_NUMBERS[k // STEPS]) for k in drawn)


def aperture_only(count: int) -> list[Setting]:
    """One focus gives no photo at another, so the shot that focus affects least is a step off."""
    *wider, narrowest = np.geomspace(2.2, 16, count).round(2).tolist()
    return [*(Setting(STEPS // 2, f) for f in wider), Setting(STEPS // 2 + 1, narrowest)]


@cache
def scene_and_truth(seed: int) -> tuple[Scene, np.ndarray]:
    scene = make_scene(seed, SIZE)
    return scene, np.array([photograph(scene, setting) for setting in SCORED])


def score(method: str, settings: list[Setting], folder: Path) -> float | str:
    scores = []
    for scene, truth in map(scene_and_truth, SEEDS):
        shutil.rmtree(folder, ignore_errors=True)
        write_shots(folder / "photos", scene, settings, camera=False)
        try:
            asked = {"method": method, "align": False, "focus_steps": STEPS}
            photos = reconstruct(folder / "photos", folder / "result", **asked).photos(SCORED)
        except ReconstructionError:
            return "refused"
        scores.append(psnr_db(np.array(photos), truth))
    return float(np.mean(scores))


def run(options: argparse.Namespace) -> None:
    for method in options.method:
        ways: dict[str, Callable[[int], list[Setting]]] = {
            "Chosen": lambda count, method=method: choose_shots(count, STEPS, F_NUMBERS, method),
            "Uniform, f/2.2 and f/8": uniform,
            "Random": at_random,
            "Focus only, f/2.2": lambda count: evenly(count, 2.2),
            "Aperture only": aperture_only,
        }
        rows = (
            [name, *(score(method, way(count), options.work / "shots") for count in COUNTS)]
            for name, way in ways.items()
        )
        table(f"{method}: unshot photos, dB", ["Shots", *map(str, COUNTS)], rows)
