"""Film random scenes, and save what the refiner is given beside what it should make."""

import argparse
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np

from station_reconstruction.cores import cores
from station_reconstruction.lightfield.motion.coarse import HALVED_NOISE
from station_reconstruction.lightfield.motion.flow.trajectories import follow
from station_reconstruction.lightfield.motion.noise import measure_noise
from station_reconstruction.lightfield.motion.refine.inputs import network_inputs
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.window import Windows, halved, halved_window
from training.lightfield.films import SCENES_PER_CODE_SET, Filmed, films
from training.lightfield.photos import VALIDATION_EVERY, read_photos


def example(filmed: Filmed) -> dict[str, np.ndarray]:
    """`pictures` is (y, x, picture): the network's inputs, then the error of each view."""
    window, noise = Windows(filmed.film).around(filmed.wanted), measure_noise(filmed.film)
    views = np.moveaxis(filmed.views, 3, 1)
    if filmed.wide:
        window, noise = halved_window(window, np.s_[:, :]), noise.scaled(HALVED_NOISE)
        views = np.array([halved(view) for view in views])
    estimate = LinearEstimate(window, follow(window, noise, wide=filmed.wide), noise)
    list(estimate.fill())
    (*given, codes), colour = network_inputs(estimate, (0, 0), window.shape[1:])
    errors = np.einsum("vcyx,cyx->vyx", views - estimate.views, colour)
    pictures = np.concatenate([*given, errors]).transpose(1, 2, 0)
    return {"pictures": np.ascontiguousarray(pictures, np.float16), "codes": codes}


def save(folder: Path, photos: Path, seeds: range) -> None:
    """Held-out scenes, with held-out photos, go into the folder `validation`."""
    textures = {held_out: read_photos(photos, held_out) for held_out in (False, True)}
    for seed in seeds:
        held_out = seed % VALIDATION_EVERY == 1
        target = folder / ("validation" if held_out else "training")
        target.mkdir(parents=True, exist_ok=True)
        for filmed in films(seed, textures[held_out]):
            np.savez(target / f"{seed:04d}-{filmed.name}", **example(filmed))  # type: ignore[arg-type]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of PNG photos")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--scenes", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0, help="that of the first scene")
    parser.add_argument("--workers", type=int, default=cores())
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.scenes)
    jobs = [
        seeds[at : at + SCENES_PER_CODE_SET] for at in range(0, len(seeds), SCENES_PER_CODE_SET)
    ]
    with Pool(options.workers, cv2.setNumThreads, [1]) as pool:
        pool.map(partial(save, options.out, options.photos), jobs, 1)
