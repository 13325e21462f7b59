"""Train the network that demosaics coded frames, and write it as ONNX.

docs/light-field-training.md has the command that made the one in the package.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from capture_station.images.bayer import demosaic
from station_reconstruction.lightfield.motion import mosaic
from training.layers import Block, quiet
from training.lightfield.fitting import DEVICE, export, fit, low_precision, padded
from training.lightfield.photos import photo_texture, read_photos
from training.lightfield.scenes import Style, paint
from training.textures import log_uniform

SIDE, CROP, BATCH, WIDTH = 96, 64, 12, 32
MEASURED = [0, 5, 6, 11]
"""Among a 2x2 cell's 12 values (colour, row, column), those that an RGGB sensor measures."""
LEAST_CONTRAST, ERROR_FLOOR, MOST_NOISE = 0.002, 0.004, 0.006


class Gates(nn.Module):
    """Which linear filters suit each cell. It sees only magnitudes, as the refiner's U-Net does."""

    def __init__(self) -> None:
        super().__init__()
        self.mix, self.gate = nn.Conv2d(WIDTH, WIDTH, 1), nn.Conv2d(WIDTH, WIDTH, 1)
        self.colour, self.block = nn.Conv2d(4, WIDTH, 1), Block(WIDTH)
        self.probe = nn.Conv2d(4, WIDTH, 3, padding=1, bias=False)
        self.filters = nn.Conv2d(4, WIDTH, 5, padding=2, bias=False)
        self.decide = quiet(nn.Conv2d(WIDTH, padded(12), 3, padding=1, bias=False))

    def forward(self, detail: Tensor, colour: Tensor) -> Tensor:
        gates = self.gate(self.block(self.mix(self.probe(detail).abs()) + self.colour(colour)))
        return self.decide(gates * self.filters(detail))


class Demosaicer(nn.Module):
    """From RGGB cells (4, y, x) to their 12 values: the linear filters, and a correction."""

    linear: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = Gates()
        impulses = functional.pixel_shuffle(
            functional.pad(torch.eye(4)[..., None, None], [2] * 4), 2
        )
        spread = torch.tensor(np.array([demosaic(each[0].numpy(), "RGGB") for each in impulses]))
        taps = functional.pixel_unshuffle(spread.permute(0, 3, 1, 2), 2)[..., 1:4, 1:4]
        self.register_buffer("linear", taps.flip(2, 3).transpose(0, 1).contiguous())

    def forward(self, cells: Tensor) -> Tensor:
        red, *greens, blue = _smoothed(cells, 3).split(1, 1)
        green = (greens[0] + greens[1]) / 2
        detail = cells - torch.cat([red, green, green, blue], 1)
        energy = _smoothed((detail * detail).mean(1, keepdim=True), 5) + LEAST_CONTRAST**2
        colour, contrast = torch.cat([red, green, blue], 1).relu() + 0.01, energy.sqrt()
        told = torch.cat([colour / colour.mean(1, keepdim=True) - 1, contrast.log() / 2 + 2], 1)
        with low_precision():
            correction = self.body(detail / contrast, told)
        return (
            functional.conv2d(cells, self.linear, padding=1) + contrast * correction[:, :12].float()
        )


def _smoothed(pictures: Tensor, side: int) -> Tensor:
    return functional.avg_pool2d(pictures, side, 1, side // 2, count_include_pad=False)


def _picture(random: np.random.Generator, photos: list[np.ndarray]) -> np.ndarray:
    """A photo or a drawn texture, half the time defocused through a random code."""
    gamma = float(random.choice([1, random.uniform(1, 2.2)]))
    if random.random() < 0.7:
        picture = photo_texture(random, photos, SIDE) ** gamma
    else:
        drawn = paint(random, Style(gamma, random.uniform(0.3, 1), 0, 0, []))
        picture = cv2.resize(drawn, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if random.random() < 0.5:
        shifts = log_uniform(random, 0.1, 1.2) * (np.argwhere(random.random((5, 5)) < 0.5) - 2)
        taps = (1 - abs(np.arange(-3, 4) - np.vstack([shifts, [0, 0]])[..., None])).clip(0)
        picture = cv2.filter2D(picture, -1, taps[:, 0].T @ taps[:, 1] / len(taps))
    return picture.astype(np.float16)


def _batch(random: np.random.Generator, pictures: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Noisy cells under some light's colour, and the truth, in which they stay as measured."""
    y, x = random.integers(SIDE - CROP, size=2)
    crops = pictures[random.integers(len(pictures), size=count), :, y : y + CROP, x : x + CROP]
    cast, dimming, noise = torch.rand(3, count, 1, 1, 1, device=DEVICE)
    crops = crops * (torch.randn(count, 3, 1, 1, device=DEVICE) * cast / 4 - 0.7 * dimming).exp()
    truth = functional.pixel_unshuffle(crops.mT if random.random() < 0.5 else crops, 2)
    truth[:, MEASURED] += MOST_NOISE * noise * torch.randn_like(truth[:, MEASURED])
    last = torch.channels_last
    return truth[:, MEASURED].contiguous(memory_format=last), truth.contiguous(memory_format=last)


def _errors(answer: Tensor, truth: Tensor) -> Tensor:
    return (answer - truth)[..., 2:-2, 2:-2].square().mean((1, 2, 3)) + ERROR_FLOOR**2


def train(photos: Path, out: Path, steps: int, count: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)

    def drawn(held_out: bool, count: int) -> Tensor:
        sources = read_photos(photos, held_out)
        pictures = np.array([_picture(random, sources) for _ in range(count)])
        return torch.tensor(pictures, device=DEVICE).permute(0, 3, 1, 2)

    pictures, (cells, truth) = drawn(False, count), _batch(random, drawn(True, count // 25), 100)
    network = Demosaicer().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss() -> Tensor:
        given, wanted = _batch(random, pictures, BATCH)
        return 50 * _errors(network(given), wanted).sqrt().mean()

    def validate() -> float:
        linear = functional.conv2d(cells, network.linear, padding=1)
        return float(10 * (_errors(linear, truth) / _errors(network(cells), truth)).log10().mean())

    inner = [each for each in network.body.block.parameters() if each.ndim == 4]
    fit(network, inner, loss, validate, steps)
    torch.save(network.state_dict(), out.with_suffix(".pt"))
    examples = (_batch(random, pictures, 1)[:1] for _ in range(min(200, 20 + steps)))
    export(network, ["cells"], examples, mosaic.INPUTS_VERSION, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of PNG photos")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--pictures", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train(options.photos, options.out, options.steps, options.pictures, options.seed)
