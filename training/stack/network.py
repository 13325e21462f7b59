"""The network that blends the linear estimates of a photo."""

import torch
from torch import nn
from torch.nn import functional

from training.layers import UNet, quiet, squash

HINTS = 4
ESTIMATES = 9


def soften(pictures, spacing=1):
    """A binomial blur of (n, channel, y, x) whose taps are `spacing` px apart."""
    padded, size = functional.pad(pictures, (spacing,) * 4, "replicate"), 2 * spacing
    rows = padded[:, :, :-size] + 2 * padded[:, :, spacing:-spacing] + padded[:, :, size:]
    return (rows[..., :-size] + 2 * rows[..., spacing:-spacing] + rows[..., size:]) / 16


class Blender(nn.Module):
    """Blends the linear estimates of one photo, pixel by pixel, in three ranges of frequency."""

    def __init__(self, width=24):
        super().__init__()
        self.look = nn.Conv2d(3 * (ESTIMATES + 2) + 7, width, 2, 2)
        self.heed = nn.Conv2d(HINTS, width, 1)
        self.body = UNet(width, 40, 48)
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
        shares = functional.interpolate(self.blend(features), scale_factor=2)
        per_pixel = functional.pixel_shuffle(self.touch_up(features), 2)
        exact, added = per_pixel.split([ESTIMATES + 1, 3], 1)
        whole, middle, coarse = shares.split(ESTIMATES + 1, 1)
        whole, middle, coarse = (
            (share[:, :, None] * changes).sum(1) for share in (whole + exact, middle, coarse)
        )
        return first + whole + soften(middle + soften(coarse, 2)) + 0.02 * added
