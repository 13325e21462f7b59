"""What the networks are given for a rendered burst, made by the method's own code."""

import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from station_reconstruction.stack.defocus import bands, depth_map, fusion
from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import ThinLens, to_position
from station_reconstruction.stack.defocus.overview import Overview
from training.stack.bursts import STEPS
from training.textures import SIDE

Example = dict[str, Tensor]
REVERSED = 0.25
"""The share of bursts that run from far to near, as a folder of photos may."""


class RenderedBurst:
    def __init__(self, file: Path) -> None:
        with np.load(file) as saved:
            self.arrays = dict(saved)
        if random.Random(file.name).random() < REVERSED:
            for focus in (self.arrays[name][:, 0] for name in ("settings", "targets")):
                focus[:] = STEPS - 1 - focus
            self.arrays["depth"] = STEPS - 1 - self.arrays["depth"]
        self.pictures = bands.to_working(self.arrays["shots"] / np.float32(255))
        settings, lens = self.arrays["settings"], ThinLens(*self.arrays["lens"].tolist())
        self.estimator = LinearEstimator(lens, settings, STEPS, np.ones(len(settings)))
        grey = self.pictures @ np.full(3, 1 / 3, np.float32)
        shares = fusion.shares(np.array([fusion.contrast(each) for each in grey]))
        self.sharp = fusion.fuse(self.pictures, shares)
        self.votes = depth_map.cast_votes(grey, self.sharp, self.estimator)


def _halved(**arrays: np.ndarray) -> Example:
    return {name: torch.from_numpy(each).half() for name, each in arrays.items()}


def depth_examples(file: Path) -> list[Example]:
    burst = RenderedBurst(file)
    position = to_position(burst.arrays["depth"], STEPS).clip(0, 1)
    return [_halved(**burst.votes._asdict(), position=position)]


def blend_examples(file: Path) -> list[Example]:
    """These depend on the package's `depth.onnx`, which is therefore trained first."""
    burst = RenderedBurst(file)
    position = depth_map.find_depth(burst.votes, burst.sharp).position
    view = Overview(list(burst.pictures), burst.estimator)
    given = view.network_inputs(position, burst.arrays["targets"])
    return [
        _halved(estimates=estimates, features=features, truth=truth.transpose(2, 0, 1))
        for (estimates, features), truth in zip(given, burst.arrays["truths"], strict=True)
    ]


def cropped(example: Example, side: int) -> Example:
    """A random square of `side` px. Maps of blocks are cut at half that."""
    y, x = (random.randrange((SIDE - side) // 2 + 1) for _ in "yx")
    crop = {}
    for name, values in example.items():
        k = 2 if name in ("position", "truth") else 1
        rows, columns = slice(k * y, k * (y + side // 2)), slice(k * x, k * (x + side // 2))
        crop[name] = values[:, rows, columns] if name == "against" else values[..., rows, columns]
    return crop
