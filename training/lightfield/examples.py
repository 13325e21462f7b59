"""Film random scenes, and save what the network is given beside what it should make."""

import argparse
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np

from station_reconstruction.lightfield.motion.flow.trajectories import follow
from station_reconstruction.lightfield.motion.noise import measure_noise
from station_reconstruction.lightfield.motion.refine.inputs import network_inputs
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.window import windows
from training.lightfield.films import SCENES_PER_CODE_SET, films


def example(film, wanted, views):
    """`pictures` is (y, x, picture): the network_inputs, then the error of each view."""
    [window], noise = windows(film, [wanted]), measure_noise(film)
    estimate = LinearEstimate(window, follow(window, noise), noise)
    list(estimate.fill())
    (*pictures, codes), colour = network_inputs(estimate, (0, 0), film.shape[:2])
    errors = np.einsum("vcyx,cyx->vyx", np.moveaxis(views, 3, 1) - estimate.views, colour)
    pictures = np.concatenate([*pictures, errors]).transpose(1, 2, 0)
    return {"pictures": np.ascontiguousarray(pictures, np.float16), "codes": codes}


def save(folder, seed):
    views, made = films(seed)
    for name, (film, wanted) in zip(("long", "short"), made, strict=True):
        np.savez(folder / f"{seed:04d}-{name}", **example(film, wanted, views))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=800)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    with Pool(initializer=cv2.setNumThreads, initargs=[1]) as pool:
        jobs = [(options.folder, seed) for seed in range(options.scenes)]
        pool.starmap(save, jobs, SCENES_PER_CODE_SET)
