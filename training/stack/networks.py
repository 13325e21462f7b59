"""The two networks. Their inputs are those of station_reconstruction.stack.defocus.networks."""

import torch
from torch import nn
from torch.nn import functional

from station_reconstruction.stack.defocus import bands, evidence

HINTS = 4
ESTIMATES = 9


def squash(values, scale):
    return 2 * values / (values.abs() + scale)


def soften(pictures, spacing=1):
    """A binomial blur of (n, channel, y, x) whose taps are `spacing` px apart."""
    padded, size = functional.pad(pictures, (spacing,) * 4, "replicate"), 2 * spacing
    rows = padded[:, :, :-size] + 2 * padded[:, :, spacing:-spacing] + padded[:, :, size:]
    return (rows[..., :-size] + 2 * rows[..., spacing:-spacing] + rows[..., size:]) / 16


def quiet(layer):
    """Start at nothing, so that training begins from the linear estimates."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, x):
        return x + self.second(self.first(x).relu())


class UNet(nn.Module):
    def __init__(self, width, *deeper):
        super().__init__()
        self.before, self.inner = Block(width), UNet(*deeper) if deeper else None
        if deeper:
            self.down, self.up = nn.Conv2d(width, deeper[0], 2, 2), nn.Conv2d(deeper[0], width, 1)
            self.after = Block(width)
        else:
            self.overall = nn.Conv2d(width, width, 1)

    def forward(self, x):
        x = self.before(x)
        if self.inner is None:
            return x + self.overall(x.relu().mean((2, 3), keepdim=True))
        coarse = self.up(self.inner(self.down(x)))
        return self.after(x + functional.interpolate(coarse, scale_factor=2))


class DepthNetwork(nn.Module):
    """From evidence at half size and a roughly sharp guide: depth, its reliability, and hints.

    The hints are whatever else the photo network finds worth knowing about the burst.
    """

    def __init__(self, width=64):
        super().__init__()
        count = bands.BANDS - 1
        self.sizes = [evidence.DEPTHS, count + 1, HINTS, 9 * 4, 4]
        self.weigh = nn.Conv2d(count * (evidence.DEPTHS + 4), width, 1)
        self.look = nn.Conv2d(8, width, 4, 2, 1)
        self.body = nn.Sequential(Block(width), UNet(width, 64, 80, 96, 96))
        self.head = quiet(nn.Conv2d(width, sum(self.sizes), 1))
        self.register_buffer("places", torch.linspace(0, 1, evidence.DEPTHS)[:, None, None])

    def forward(self, votes, power, guide):
        best = votes.amax(2)
        votes = (votes - best[:, :, None]).clamp(min=-3)
        odds = (2 * votes).exp()
        likeliest = self._mean_place(odds.square().square()).squeeze(2)
        summary = [best / 2, votes.mean(2), 4 * likeliest - 2, (power.log() + 12) / 3]
        grey = guide.mean(1, keepdim=True)
        looks = [
            4 * guide - 1.5,
            squash(guide - soften(guide), 0.03),
            squash(grey - soften(grey, 2), 0.05),
            (grey.abs() + 0.01).log() + 1,
        ]
        weighed = self.weigh(torch.cat([odds.flatten(1, 2) - 0.5, *summary], 1))
        found = self.head(self.body(weighed + self.look(torch.cat(looks, 1)))).float()
        bias, trust, hints, choice, sure = found.split(self.sizes, 1)
        pooled = soften(soften(votes.sum(1)), 2)
        logits = 3 * bias + (trust[:, 1:, None] * votes).sum(1) + (2 + trust[:, :1]) * pooled
        peak = (self.places - logits.argmax(1, keepdim=True) / (evidence.DEPTHS - 1)).abs() < 0.06
        coarse = self._mean_place(
            (logits - logits.detach().amax(1, keepdim=True)).clamp(min=-30).exp() * peak
        )
        return self._enlarged(coarse, 3 * choice), functional.pixel_shuffle(sure, 2), hints, logits

    def _mean_place(self, odds):
        return (odds * self.places).sum(-3, keepdim=True) / odds.sum(-3, keepdim=True)

    @staticmethod
    def _enlarged(coarse, choice):
        """Each full-size pixel chooses among the nine half-size pixels around it."""
        padded = functional.pad(coarse, (1, 1, 1, 1), "replicate")
        shifts = [slice(0, -2), slice(1, -1), slice(2, None)]
        around = torch.stack(
            [padded[:, :, rows, columns] for rows in shifts for columns in shifts], 1
        )
        shares = torch.stack(choice.split(4, 1), 1).softmax(1)
        return functional.pixel_shuffle((shares * around).sum(1), 2)


class PhotoNetwork(nn.Module):
    """Blends the linear estimates of one photo, pixel by pixel, in three ranges of frequency."""

    def __init__(self, width=48):
        super().__init__()
        self.look = nn.Conv2d(3 * (ESTIMATES + 2) + 7, width, 2, 2)
        self.heed = nn.Conv2d(HINTS, width, 1)
        self.body = UNet(width, 64, 96, 96)
        self.blend = quiet(nn.Conv2d(width, 3 * (ESTIMATES + 1), 1))
        self.touch_up = quiet(nn.Conv2d(width, 4 * (ESTIMATES + 1 + 3), 1))

    def forward(self, estimates, depths, context, hints):
        """estimates (n, estimate, 3, y, x); depths (n, [own, near, far], y, x) in focus steps."""
        first = estimates[:, 0]
        smooth = soften(first)
        changes = (
            torch.cat([estimates[:, 1:], smooth[:, None], soften(smooth, 2)[:, None]], 1)
            - first[:, None]
        )
        focus, blur, weight = context[..., None, None].unbind(2)
        own = blur[:, :1] * (focus[:, :1] - depths)
        anchors = blur[:, 1:] * (focus[:, 1:] - depths[:, :1])
        told = (2 * weight[:, :2] - 1).expand_as(anchors)
        looks = [
            squash(changes, 0.02).flatten(1, 2),
            4 * first - 1.5,
            squash(own, 3),
            squash(anchors, 3),
            told,
        ]
        features = self.body(self.look(torch.cat(looks, 1)) + self.heed(hints))
        shares = functional.interpolate(self.blend(features).float(), scale_factor=2)
        exact, added = functional.pixel_shuffle(self.touch_up(features).float(), 2).split(
            [ESTIMATES + 1, 3], 1
        )
        whole, middle, coarse = shares.split(ESTIMATES + 1, 1)
        whole, middle, coarse = (
            (share[:, :, None] * changes).sum(1) for share in (whole + exact, middle, coarse)
        )
        return first + whole + soften(middle + soften(coarse, 2)) + 0.02 * added
