"""Train the network of the `motion` light-field method. Needs PyTorch; a CPU will do.

docs/light-field-method.md has the commands that made the weights in the package.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from station_reconstruction.lightfield.motion.refine.inputs import GRID, NEAR, corrections
from training.lightfield.network import VIEWS, Refiner
from training.muon import Optimiser

CROP, RIM = 64, 3
PICTURES = [VIEWS, len(NEAR), 1, 2, 6, VIEWS]
CHANGING = sum(PICTURES[:4])
ERROR_FLOOR = 0.008**2
SHORT_SHARE = 0.22
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Examples:
    """Hands out crops, the more often the larger their error where something changes."""

    def __init__(self, files):
        self.pictures, codes, odds = [], [], []
        for file in files:
            with np.load(file) as saved:
                self.pictures.append(torch.from_numpy(saved["pictures"]).to(DEVICE))
                codes.append(saved["codes"])
            pictures = self.pictures[-1][None].float()
            errors = pictures[..., -VIEWS:].square().mean(3) * pictures[..., CHANGING]
            weight = SHORT_SHARE if "short" in file.stem else 1 - SHORT_SHARE
            odds.append(weight * functional.avg_pool2d(errors, CROP, 8)[0].clamp(max=0.01) ** 0.3)
        self.codes, odds = np.array(codes), torch.stack(odds).cpu().double().numpy()
        self.places, self.limits = odds.shape, odds.cumsum() / odds.sum()
        self.random = np.random.default_rng(0)

    def batch(self, count):
        """Pictures (crop, y, x, picture) and codes (crop, frame, view)."""
        drawn = np.searchsorted(self.limits, self.random.random(count))
        examples, *corners = np.unravel_index(drawn, self.places)
        corners = (8 * np.array(corners) - self.random.integers(8, size=(2, count))).clip(0)
        crops = [
            self.pictures[n][y : y + CROP, x : x + CROP]
            for n, y, x in zip(examples, *corners, strict=True)
        ]
        return torch.stack(crops), self.codes[examples]


def varied(pictures, codes):
    """The network's inputs and the errors, perhaps mirrored, turned or run backwards."""
    views, frames, axes = np.arange(VIEWS).reshape(GRID), np.arange(len(NEAR)), np.arange(2)
    heading = np.ones(2)
    for axis in (0, 1):
        if random.random() < 0.5:
            pictures, views, heading[1 - axis] = pictures.flip(1 + axis), np.flip(views, axis), -1
    if random.random() < 0.5:
        pictures, views, axes = pictures.transpose(1, 2), views.T, axes[::-1]
    if random.random() < 0.5:
        frames, heading = frames[::-1], -heading
    views = views.ravel()
    orders = views, frames, [0], axes, range(6), views
    starts = np.cumsum([0, *PICTURES[:-1]])
    order = np.concatenate([start + np.array(o) for start, o in zip(starts, orders, strict=True)])
    signs = np.ones(len(order))
    signs[starts[3] : starts[4]] = heading[axes]
    shuffle = torch.tensor(np.eye(len(order))[:, order] * signs, dtype=torch.float32, device=DEVICE)
    pictures = (pictures.contiguous().float() @ shuffle).permute(0, 3, 1, 2)
    codes = codes[:, frames][:, :, views]
    return pictures, *(torch.tensor(x, device=DEVICE) for x in (codes, corrections(codes)))


def losses(network, pictures, codes, fixes):
    """With the network and without. Between the errors' root mean square and its logarithm."""
    *given, errors = pictures.split(PICTURES, 1)
    return [
        (left[..., RIM:-RIM, RIM:-RIM].square().mean((1, 2, 3)) + ERROR_FLOOR).pow(0.3).mean()
        for left in (errors - network(*given, codes, fixes), errors)
    ]


def train(options):
    random.seed(0)
    torch.manual_seed(0)
    examples = Examples(sorted(options.examples.glob("*.npz")))
    network = Refiner().to(DEVICE, memory_format=torch.channels_last)
    if options.resume:
        network.load_state_dict(torch.load(options.resume))
    ends = network.body.dials.weight, network.body.decide.weight
    inner = [p for p in network.parameters() if p.ndim == 4 and all(p is not end for end in ends)]
    optimiser, measure = Optimiser(network, inner, options.rate), torch.compile(losses)
    optimiser.step(measure(network, *varied(*examples.batch(options.batch)))[0], 0)  # compiles
    start, step, done, log = time.monotonic(), 0, 0, []
    while done < 1:
        step, done = step + 1, (time.monotonic() - start) / (60 * options.minutes)
        loss, before = measure(network, *varied(*examples.batch(options.batch)))
        optimiser.step(loss, min(step / 100, 1, max(1 - done, 0) / 0.7))
        log.append((loss / before).detach())
        if step % 500 == 0 or done >= 1:
            print(step, f"{done:.0%}", f"{sum(log) / len(log):.4f}", flush=True)
            torch.save(network.state_dict(), options.out)
            log = []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rate", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--resume", help="weights to start from")
    parser.add_argument("--out", required=True)
    train(parser.parse_args())
