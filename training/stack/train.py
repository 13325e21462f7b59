"""Train the network of the `defocus` stack method. Needs PyTorch and onnx; a CPU will do.

docs/stack-method.md has the commands that made the weights in the package.
"""

import argparse
import random
import time
from pathlib import Path

import torch

from station_reconstruction.stack.defocus.bands import from_working
from training.muon import Optimiser
from training.stack.network import Blender
from training.textures import SIDE

CROP = 64
BATCH = 8
ERROR_FLOOR = 2e-5
"""Errors count relative to the first estimate's, as in PSNR, until they fall to about 47 dB."""


def load(folder):
    examples = []
    for file in sorted(folder.glob("*.pt")):
        burst = torch.load(file)
        for values in zip(*burst.values(), strict=True):
            example = dict(zip(burst, values, strict=True))
            miss = from_working(example["estimates"][0].float()) - example["target"]
            examples.append(example | {"scale": miss.square().mean() + ERROR_FLOOR})
    return examples


def varied(example):
    """A crop, perhaps mirrored, turned and with its colours swapped."""
    y, x = (2 * random.randrange((SIDE - CROP) // 2 + 1) for _ in "yx")
    flips = [axis for axis in (-1, -2) if random.random() < 0.5]
    turned, colours = random.random() < 0.5, torch.randperm(3)
    crop = dict(example)
    for name, k in (("estimates", 1), ("target", 1), ("depths", 1), ("hints", 2)):
        part = example[name][..., y // k : (y + CROP) // k, x // k : (x + CROP) // k].flip(flips)
        crop[name] = part.mT if turned else part
    return crop | {name: crop[name][..., colours, :, :] for name in ("estimates", "target")}


def losses(network, crops):
    """The network's, and the first estimate's."""
    batch = {name: torch.stack([crop[name] for crop in crops]).float() for name in crops[0]}
    target, scale = batch.pop("target"), batch.pop("scale")
    return [
        ((from_working(photos) - target).square().mean((1, 2, 3)) / scale + 0.2).sqrt().mean()
        for photos in (network(**batch), batch["estimates"][:, 0])
    ]


def train(options):
    random.seed(options.steps)
    torch.manual_seed(options.steps)
    examples, network = load(options.examples), Blender()
    if options.resume:
        network.load_state_dict(torch.load(options.resume))
    inner = [each for each in network.body.parameters() if each.ndim == 4]
    optimiser = Optimiser(network, inner, options.rate)
    log = []
    for step in range(1, options.steps + 1):
        loss, before = losses(network, [varied(each) for each in random.choices(examples, k=BATCH)])
        optimiser.step(loss, min(step / 50, 1, (1 - step / options.steps) / 0.7))
        log.append(loss.item() / before.item())
        if step % 100 == 0 or step == options.steps:
            print(step, f"{time.process_time():.0f} s", f"{sum(log) / len(log):.3f}", flush=True)
            torch.save(network.state_dict(), options.out)
            log = []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--rate", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--resume", help="weights to start from")
    parser.add_argument("--out", required=True)
    train(parser.parse_args())
