"""Train the refiner of the `motion` light-field method, and write it as ONNX.

docs/light-field-training.md has the commands that made the one in the package.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from station_reconstruction.lightfield.motion.refine.inputs import (
    GRID,
    INPUTS_VERSION,
    NEAR,
    NetworkInputs,
    corrections,
)
from training.lightfield.fitting import DEVICE, export, fit, start_from
from training.lightfield.network import VIEWS, Refiner

CROP, RIM = 64, 3
PICTURES = [VIEWS, len(NEAR), 1, 2, 7, VIEWS]
"""How many there are of each of the network's inputs, and then of the errors."""
CHANGING = sum(PICTURES[:4])
ERROR_FLOOR = 0.008**2
SHORT_SHARE, STILL_WEIGHT = 0.15, 0.3
VALIDATION_BATCHES, CALIBRATION_CROPS = 12, 200


class Examples:
    """Hands out crops, the more often the larger their error, above all where something changes."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.pictures, codes, odds, places = [], [], [], []
        for file in sorted(folder.glob("*.npz")):
            with np.load(file) as saved:
                self.pictures.append(torch.from_numpy(saved["pictures"]).to(DEVICE))
                codes.append(saved["codes"])
            pictures = self.pictures[-1][None].float()
            changing = pictures[..., CHANGING].clamp(min=STILL_WEIGHT)
            errors = functional.avg_pool2d(
                pictures[..., -VIEWS:].square().mean(3) * changing, CROP, 8
            )
            weight = SHORT_SHARE if "short" in file.stem else 1 - SHORT_SHARE
            odds.append(
                weight * (errors.clamp(max=0.01) ** 0.3).cpu().numpy().ravel() / errors.numel()
            )
            places += [(len(codes) - 1, 8 * y, 8 * x) for _, y, x in np.ndindex(errors.shape)]
        self.codes, self.places = np.array(codes), np.array(places)
        self.limits = np.concatenate(odds).cumsum(dtype=float)
        self.random = np.random.default_rng(seed)

    def batch(self, count: int) -> list[Tensor]:
        """The network's inputs, then the errors. All are mirrored, turned or reversed alike."""
        drawn = np.searchsorted(self.limits, self.random.random(count) * self.limits[-1])
        examples, *corners = self.places[drawn].T
        ys, xs = (corners - self.random.integers(8, size=(2, count))).clip(0)
        crops = [
            self.pictures[n][y : y + CROP, x : x + CROP]
            for n, y, x in zip(examples, ys, xs, strict=True)
        ]
        pictures, codes = _varied(self.random, torch.stack(crops), self.codes[examples])
        *given, errors = pictures.split(PICTURES, 1)
        matrices = (torch.tensor(x, device=DEVICE) for x in (codes, corrections(codes)))
        return [*given, *matrices, errors]


def _varied(
    random: np.random.Generator, pictures: Tensor, codes: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """From pictures (crop, y, x, picture) to (crop, picture, y, x), with (crop, frame, view)."""
    views, frames, axes = np.arange(VIEWS).reshape(GRID), np.arange(len(NEAR)), np.arange(2)
    heading = np.ones(2)
    for axis in (0, 1):
        if random.random() < 0.5:
            pictures, views, heading[1 - axis] = pictures.flip(1 + axis), np.flip(views, axis), -1
    if random.random() < 0.5:
        pictures, views, axes = pictures.transpose(1, 2), views.T, axes[::-1]
    if random.random() < 0.5:
        frames, heading = frames[::-1], -heading
    cells = views.ravel()
    orders = cells, frames, [0], axes, range(PICTURES[4]), cells
    starts = np.cumsum([0, *PICTURES[:-1]])
    order = np.concatenate([start + np.array(o) for start, o in zip(starts, orders, strict=True)])
    signs = np.ones(len(order))
    signs[starts[3] : starts[4]] = heading[axes]
    shuffle = torch.tensor(np.eye(len(order))[:, order] * signs, dtype=torch.float32, device=DEVICE)
    return (pictures.contiguous().float() @ shuffle).permute(0, 3, 1, 2), codes[:, frames][
        ..., cells
    ]


def _squared(errors: Tensor) -> Tensor:
    return errors[..., RIM:-RIM, RIM:-RIM].square().mean((1, 2, 3)) + ERROR_FLOOR


def train(
    folder: Path,
    out: Path,
    steps: int,
    batch: int,
    rate: float,
    seed: int,
    start: Path | None,
    compiled: bool = False,
) -> None:
    torch.manual_seed(seed)
    held_out, examples = (Examples(folder / part, seed) for part in ("validation", "training"))
    validation = [held_out.batch(batch) for _ in range(VALIDATION_BATCHES)]
    network = Refiner().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if start:
        start_from(network, start)
    forward = torch.compile(network) if compiled else network

    def loss() -> Tensor:
        """Between the errors' root mean square and its logarithm."""
        *given, errors = examples.batch(batch)
        return _squared(errors - forward(*given)).pow(0.3).mean()

    def validate() -> float:
        ratios = [_squared(e) / _squared(e - network(*given)) for *given, e in validation]
        return float(10 * torch.cat(ratios).log10().mean())

    ends = network.body.dials.weight, network.body.decide.weight
    inner = [p for p in network.parameters() if p.ndim == 4 and all(p is not end for end in ends)]
    before = [values.clone() for values in network.state_dict().values()]
    fit(network, inner, loss, validate, steps, rate)
    if start:  # halfway between the two does better on real scenes than either
        for values, earlier in zip(network.state_dict().values(), before, strict=True):
            values.lerp_(earlier, 0.5)
    torch.save(network.state_dict(), out.with_suffix(".pt"))
    crops = (examples.batch(1)[:-1] for _ in range(min(CALIBRATION_CROPS, 20 + steps)))
    export(network, [*NetworkInputs._fields, "corrections"], crops, INPUTS_VERSION, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rate", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=Path, help="an exported network to start from")
    parser.add_argument("--compile", action="store_true", help="faster, with a C++ compiler")
    given = parser.parse_args()
    train(
        given.examples,
        given.out,
        given.steps,
        given.batch,
        given.rate,
        given.seed,
        given.start,
        given.compile,
    )
