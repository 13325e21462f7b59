"""The network that blends the linear estimates of a photo."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from station_reconstruction.stack.defocus.estimates import ESTIMATES, INTERPOLATION
from station_reconstruction.stack.defocus.network import OPPONENT
from training.layers import UNet, quiet

FEATURES = 16
CHANGES = ESTIMATES - 1
ERROR_FLOOR = 2e-5
"""Errors count relative to interpolation's, as in PSNR, until they fall to about 47 dB."""


def _shuffled(blocks: Tensor) -> Tensor:
    """(n, pixel, colour, row, column) as (n, colour, y, x)."""
    return functional.pixel_shuffle(blocks.transpose(1, 2).flatten(1, 2), 2)


class Blender(nn.Module):
    """Weighs each estimate's change from the first: pixel by pixel, and again in block means."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.look = nn.Conv2d(CHANGES * 6 + 12 + FEATURES, width, 1)
        self.body = UNet(width, 48, 64)
        self.head = quiet(nn.Conv2d(width, CHANGES * 7 + 12, 1))

    def forward(self, estimates: Tensor, features: Tensor) -> Tensor:
        """From `Overview.network_inputs`, to (n, colour, y, x) in the same colours."""
        first, changes = estimates[:, 0], estimates[:, 1:]
        luma, chroma = changes[:, :, :, 0], changes[:, :, :, 1:]
        means = changes.mean(2)
        seen = torch.cat([luma.flatten(1, 2), means[:, :, 1:].flatten(1, 2)], 1)
        looks = [2 * functional.softsign(seen * 70), 4 * first.flatten(1, 2) - 0.5, features]
        with torch.autocast(features.device.type, torch.bfloat16, self.training):
            looked = torch.cat(looks, 1).contiguous(memory_format=torch.channels_last)
            found = self.head(self.body(self.look(looked))).contiguous().float()
        gates = found[:, 12:].unflatten(1, (CHANGES, 7))
        by_pixel, by_block, coarse_luma, coarse_chroma = gates.split([4, 1, 1, 1], 2)
        fine = (by_pixel * luma).sum(1)[:, :, None], (by_block[:, :, None] * chroma).sum(1)
        coarse = (coarse_luma * means[:, :, :1]).sum(1), (coarse_chroma * means[:, :, 1:]).sum(1)
        added = 0.01 * found[:, :12].unflatten(1, (4, 3))
        smooth = functional.interpolate(torch.cat(coarse, 1), scale_factor=2, mode="bilinear")
        return _shuffled(first + added + torch.cat(fine, 2)) + smooth


def _error(photos: Tensor, truth: Tensor) -> Tensor:
    """The mean square in sRGB of each of the network's photos."""
    colours = torch.from_numpy(np.linalg.inv(OPPONENT)).to(photos)
    working = (colours @ photos.flatten(2)).clamp(min=1e-3)
    return ((working.log() * (2 / 3)).exp() - 0.055 - truth.flatten(2)).square().mean((1, 2))


def blend_loss(network: Blender, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The loss, and the gain in dB over interpolation."""
    estimates, truth = batch["estimates"].float(), batch["truth"].float()
    error = _error(network(estimates, batch["features"].float()), truth)
    first = _error(_shuffled(estimates[:, 0]), truth)
    plain = _error(_shuffled(estimates[:, 0] + estimates[:, INTERPOLATION]), truth)
    scale = (first * plain).sqrt() + ERROR_FLOOR
    gain = 10 * ((plain + ERROR_FLOOR) / (error.detach() + ERROR_FLOOR)).log10()
    return (error / scale + 0.1).sqrt().mean(), gain.mean()
