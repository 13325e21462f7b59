"""How often the phase proof gives a wrong label, and how many frames it leaves without one.

The brightness is computed, not rendered: the default codes, on an ideal rig and on a harsh one.
"""

import argparse

import numpy as np

from capture_station.acquisition.sync.tracking import PhaseTracker
from capture_station.config.bench import Bench
from capture_station.config.codes import find_order
from station_reconstruction.lightfield.signature import Signature

FRAMES = np.arange(135)
JUDGED = slice(23, -12)
"""The rest is lead-in and lead-out."""
CODES = find_order(Bench(), "default")[1].codes.reshape(-1, 25)
SIGNATURE = Signature(CODES.sum(axis=1), rate_hz=25)
DETOURS = {f"stray, then missed {n} frames later": n for n in (2, 4, 8)}
CASES = ("no fault", "stray strobe", "flash", "lamp switched", *DETOURS, "another set")


def simulate(case: str, harsh: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's brightness and its true phase, which for another set no label can match."""
    levels, light = CODES.sum(axis=1), 1 + 0.1 * np.sin(FRAMES / 15)
    if harsh:
        row, column = np.mgrid[-2:3, -2:3].reshape(2, -1)
        cells = rng.uniform(0.8, 1.2, 25) * (1 - 0.03 * (row**2 + column**2))
        levels = np.maximum(CODES, 0.05) @ cells
        turns = FRAMES / 25 * rng.choice([100.1, 119.9]) + rng.random()
        light *= 1 + 0.5 * np.cos(2 * np.pi * turns)
    moment, phase = rng.integers(50, 75), np.zeros_like(FRAMES)
    if case == "stray strobe":
        phase[moment:] = 1
    elif case in DETOURS:
        phase[moment : moment + DETOURS[case]] = 1
    elif case == "flash":
        light[moment : moment + rng.integers(1, 6)] *= rng.uniform(0.2, 3)
    elif case == "lamp switched":
        light[moment:] *= rng.uniform(0.2, 3)
    elif case == "another set":
        levels, phase = rng.permutation(levels), phase + len(levels)
    noise = rng.normal(1, 0.002, len(FRAMES))
    return levels[(FRAMES + phase) % len(levels)] * light * noise, phase


def prove(brightness: np.ndarray) -> np.ndarray:
    tracker, found = PhaseTracker(SIGNATURE), np.full(len(brightness), -1)
    proofs = [proven for n, value in enumerate(brightness) for proven in tracker.add(n, n, value)]
    for proven in proofs + tracker.catch_up():
        found[proven.first : proven.stop] = proven.phase
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    print("| Case | Rig | Runs with a wrong label | Unlabelled frames, mean | Most |")
    print("|---|---|---|---|---|")
    for case in CASES:
        for rig in ("ideal", "harsh"):
            wrong, unlabelled = 0, []
            for _ in range(runs):
                brightness, phase = simulate(case, rig == "harsh", rng)
                found = prove(brightness)[JUDGED]
                wrong += ((found >= 0) & (found != phase[JUDGED])).any()
                unlabelled.append((found < 0).sum())
            print(f"| {case} | {rig} | {wrong} | {np.mean(unlabelled):.1f} | {max(unlabelled)} |")


if __name__ == "__main__":
    main()
