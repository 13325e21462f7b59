"""Photograph random bursts, and save each with its truth. A burst's number is its seed."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from training.stack import camera
from training.stack.bursts import plan_burst
from training.stack.scenes import read_photos, scene


def render_burst(seed: int, photos: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Pictures are sRGB (picture, y, x, 3): `shots` in 8 bits and `truths` in 0..1."""
    random = np.random.default_rng(seed)
    camera.seed_camera(seed)
    plan = plan_burst(random)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        made = camera.photograph(scene(random, photos), plan)
    truths, shots, depth = (each.cpu().numpy() for each in made)
    return {
        "shots": (255 * shots).round().astype(np.uint8).transpose(0, 2, 3, 1),
        "settings": plan.shots,
        "truths": truths.astype(np.float16).transpose(0, 2, 3, 1),
        "targets": plan.targets,
        "depth": depth,
        "lens": np.array(plan.assumed),
    }


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bursts", type=int, default=1000)
    parser.add_argument("--photos", type=Path, help="a folder of photos to texture scenes with")
    options = parser.parse_args(words)
    options.folder.mkdir(exist_ok=True)
    photos = read_photos(options.photos) if options.photos else []
    for seed in range(options.bursts):
        if not (file := options.folder / f"{seed:05d}.npz").exists():
            np.savez(file, **render_burst(seed, photos))  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
