"""The network that finds what is wrong with an estimate of the views."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.motion.refine.inputs import GRID, NEAR, RUNS
from training.layers import UNet, quiet, squash
from training.lightfield.fitting import low_precision, padded

VIEWS = GRID[0] * GRID[1]
SLOW_WAVES, DIALS = 6, 2 + len(RUNS)
SIGNALS, FEATURES = 60, 16
LARGEST_INPUT = 6
LEAST_CONTRAST = 0.005


def _derivatives() -> np.ndarray:
    """Filters for the slopes across and down, then the three second derivatives."""
    same, first, second = (
        np.array([[0, 0, 12, 0, 0], [1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) / 12
    )
    pairs = (same, first), (first, same), (same, second), (first, first), (second, same)
    return np.array([np.outer(*pair)[None] for pair in pairs])


def _constants() -> dict[str, np.ndarray]:
    basis, spread = waves(GRID)
    spread = (spread / spread[1]).clip(0, 1) ** 0.7
    down, right = np.indices(GRID).reshape(2, -1) - 2
    shifts = np.array([right, down, right**2 - 2, 2 * right * down, down**2 - 2]).T / 4
    member = np.repeat(np.eye(len(RUNS)), np.sum(RUNS, 1), 0)
    return {
        "derivatives": _derivatives(),
        "basis": basis,
        "to_waves": (basis / spread).T[1:] * 2 / VIEWS,
        "to_views": np.hstack([basis * spread / 8, shifts]),
        "run_of_residual": member,
        "frame_of_residual": np.vstack([np.eye(len(NEAR))[run] for run in RUNS]),
    }


def mixed(matrix: Tensor, pictures: Tensor) -> Tensor:
    """At every pixel, by a matrix (out, in) or by one for each example."""
    pixels, size = pictures.flatten(2), pictures.shape[2:]
    last = pictures.stride(1) == 1  # as in training. The result keeps the layout.
    product = (
        (pixels.transpose(1, 2) @ matrix.transpose(-1, -2)).transpose(1, 2)
        if last
        else matrix @ pixels
    )
    return product.reshape(pictures.shape[0], -1, *size)


class Body(nn.Module):
    """Linear filters on the signals, opened and closed by gates that a U-Net sets.

    The U-Net sees only magnitudes, so a negative picture gives the negative answer. That need not
    be learned, which makes training several times faster.
    """

    def __init__(
        self, signals: int, features: int, width: int = 32, judge: tuple[int, ...] = (64, 64, 96)
    ) -> None:
        super().__init__()
        self.look, self.probe = (nn.Conv2d(signals, width, 1, bias=False) for _ in range(2))
        self.filters = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in "123"
        )
        self.sizes = nn.ModuleList(nn.Conv2d(n, width, 1) for n in (width, width, features))
        self.judge = nn.Sequential(nn.Conv2d(width, judge[0], 2, 2), UNet(*judge))
        self.verdict = nn.Conv2d(judge[0], width, 1)
        self.gates = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in "1234")
        for gate in self.gates:
            nn.init.constant_(gate.get_parameter("bias"), 0.5)
        self.dials = quiet(nn.Conv2d(width, padded(DIALS), 1))
        self.decide = quiet(nn.Conv2d(width, padded(VIEWS), 1, bias=False))

    def forward(self, signals: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        x = self.look(signals)
        filtered = self.filters[0](x)
        probed, shaped, told = self.sizes
        sizes = probed(self.probe(signals).abs()) + shaped(filtered.abs()) + told(features)
        verdict = functional.interpolate(self.verdict(self.judge(sizes)), scale_factor=2)
        judged = (sizes + verdict).relu()
        gates = [gate(judged) for gate in self.gates]
        x = gates[0] * x + gates[1] * filtered
        x = x + self.filters[2](gates[2] * self.filters[1](x))
        return self.decide(gates[3] * x), self.dials(judged)


class Refiner(nn.Module):
    """Works in units of the local contrast, and ends by heeding the near frames that it trusts."""

    derivatives: Tensor
    basis: Tensor
    to_waves: Tensor
    to_views: Tensor
    run_of_residual: Tensor
    frame_of_residual: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in _constants().items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.body = Body(SIGNALS, FEATURES)

    def forward(
        self,
        parallax: Tensor,
        residuals: Tensor,
        detail: Tensor,
        velocity: Tensor,
        features: Tensor,
        codes: Tensor,
        corrections: Tensor,
    ) -> Tensor:
        """Takes `NetworkInputs` and their `corrections`, and gives what to add to each view."""
        changing, counted, error, noise, brightness, sliding, exposure = features.split(1, 1)
        derivatives = functional.conv2d(detail, self.derivatives, padding=2)
        slopes, bends = derivatives.split([2, 3], 1)
        angular = mixed(self.to_waves, parallax)
        steepness = slopes.square().sum(1, keepdim=True)
        energy = steepness + angular[:, :2].square().sum(1, keepdim=True) / 2 + error.square()
        for _ in range(2):
            energy = functional.avg_pool2d(energy, 5, 1, 2, count_include_pad=False)
        contrast = (energy + LEAST_CONTRAST**2).sqrt()

        slow = (self.basis.T[:SLOW_WAVES] / VIEWS) @ corrections
        by_run = torch.cat(
            [slow * run @ self.frame_of_residual for run in self.run_of_residual.T[1:4]], 1
        )
        known = (by_run[:, 1:3] @ codes * self.basis.T[1:3]).sum(2)[..., None, None]
        missed = residuals * (3 * changing / contrast)
        shear = (angular[:, :2] * slopes).sum(1, keepdim=True) / (steepness + energy / 4)
        right, down = (velocity * exposure).split(1, 1)
        smear = (torch.cat([right * right, 2 * right * down, down * down], 1) * bends).sum(1, True)
        signals = [
            torch.cat([angular, detail, derivatives], 1) / contrast,
            missed,
            mixed(by_run, missed),
            smear / (12 * contrast),
            slopes * (shear / contrast),
        ]
        told = [
            known * changing,
            shear,
            changing,
            counted / 12 - 1,
            error / contrast,
            noise / contrast,
            2 * brightness - 1,
            squash(sliding, 1),
            contrast.log() / 2 + 1.5,
            squash(velocity, 1.5),
            squash(right * right + down * down, 4),
            known * sliding.clamp(max=1),
            exposure,
        ]
        given = (torch.cat(x, 1).clamp(-LARGEST_INPUT, LARGEST_INPUT) for x in (signals, told))
        with low_precision():
            added, dials = self.body(
                *(x.contiguous(memory_format=torch.channels_last) for x in given)
            )
        shift, bend, trust = dials[:, :DIALS].float().split([1, 1, len(RUNS)], 1)
        change = mixed(
            self.to_views,
            torch.cat([added[:, :VIEWS] * contrast, shift * slopes, bend * bends / 2], 1),
        )
        left = mixed(self.frame_of_residual, residuals - mixed(codes, change))
        return change + mixed(corrections, left * mixed(self.run_of_residual, trust * changing / 4))
