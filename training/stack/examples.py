"""Photograph random bursts, and save what the network is given beside what it should make."""

import argparse
import random
from pathlib import Path

import numpy as np
import torch

from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.overview import Overview
from training.stack import camera
from training.stack.bursts import burst


def examples(seed):
    """One burst's all-in-focus picture and photos, as tensors (example, ...)."""
    random.seed(seed)
    torch.manual_seed(seed)
    drawn = burst(np.random.default_rng(seed))
    targets, shots = camera.photograph(drawn)
    view = Overview(bands.to_working(shots.permute(0, 2, 3, 1).numpy()), drawn["estimator"])
    given = list(view.ingredients(view.find_layout(), drawn["targets"]))
    found = {name: torch.tensor(np.array([each[name] for each in given])) for name in given[0]}
    return {name: each.half() for name, each in {**found, "target": targets}.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bursts", type=int, default=600)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    for seed in range(options.bursts):
        if not (file := options.folder / f"{seed:04d}.pt").exists():
            torch.save(examples(seed), file)
