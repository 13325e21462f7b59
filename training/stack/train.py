"""Train a network of the `defocus` stack method on rendered bursts, on a GPU if there is one.

docs/stack-method.md has the commands that made the weights in the package.
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from training.muon import Optimiser
from training.stack import examples
from training.stack.blend_network import Blender, blend_loss
from training.stack.depth_network import Router, depth_loss
from training.stack.examples import Example

VALIDATION_SHARE = 0.04
"""The first bursts are never trained on."""

REPORTS = 10


class Task(NamedTuple):
    network: Callable[[], Any]
    examples: Callable[[Path], list[Example]]
    loss: Callable[[Any, Example], tuple[Tensor, Tensor]]
    """What is minimised, and a figure that is easier to read."""
    crop: int
    batch: int


TASKS = {
    "depth": Task(Router, examples.depth_examples, depth_loss, crop=96, batch=4),
    "blend": Task(Blender, examples.blend_examples, blend_loss, crop=64, batch=8),
}


def _batch(chosen: Sequence[Example], device: torch.device) -> Example:
    return {name: torch.stack([each[name] for each in chosen]).to(device) for name in chosen[0]}


def train(task: Task, options: argparse.Namespace) -> None:
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    files = sorted(options.bursts.glob("*.npz"))[: options.most]
    apart = max(round(VALIDATION_SHARE * len(files)), 1)
    validation, training = (
        [example for file in part for example in task.examples(file)]
        for part in (files[:apart], files[apart:])
    )
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = task.network().to(device)
    if options.resume:
        network.load_state_dict(torch.load(options.resume, device))
    inner = [each for each in network.body.parameters() if each.ndim == 4]
    optimiser = Optimiser(network, inner, options.rate)
    for step in range(1, options.steps + 1):
        crops = [examples.cropped(e, task.crop) for e in random.choices(training, k=task.batch)]
        loss, _ = task.loss(network, _batch(crops, device))
        optimiser.step(loss, min(step / 50, 1, (1 - step / options.steps) / 0.7))
        if step % -(-options.steps // REPORTS) == 0 or step == options.steps:
            with torch.no_grad():
                found = [task.loss(network, _batch([each], device)) for each in validation]
            loss, figure = torch.tensor(found).mean(0)
            spent = f"{time.process_time():.0f} s"
            print(f"step {step}, {spent}: validation {loss:.4f}, {figure:.3f}", flush=True)
            torch.save(network.state_dict(), options.out)


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=TASKS)
    parser.add_argument("bursts", type=Path, help="a folder that training.stack.render filled")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most", type=int, help="use only so many bursts")
    parser.add_argument("--rate", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--resume", help="weights to start from")
    parser.add_argument("--out", required=True)
    options = parser.parse_args(words)
    train(TASKS[options.network], options)


if __name__ == "__main__":
    main()
