"""The network that routes depth votes, with the sums of `defocus.depth_map` for it to learn by."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from station_reconstruction.stack.defocus.evidence import DEPTHS
from training.layers import UNet, quiet

FEATURES = 31
NEAR_MISS = 0.06
"""In position: a pixel that takes a block much farther off than this is simply wrong."""

OUTLINE_WEIGHT = 3
"""How much more blocks at outlines count. They are few, and they are what the eye judges."""


class Router(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.look = nn.Conv2d(FEATURES, width, 1)
        self.body = UNet(width, 32, 48)
        self.head = quiet(nn.Conv2d(width, 9 + 36, 1))

    def raw(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """As `forward`, with the choices as logits (n, 4, 9, y, x)."""
        found = self.head(self.body(self.look(features))).float().contiguous()
        weights, passes, gain, choices = found.split([4, 4, 1, 36], 1)
        return (
            torch.exp(7 * torch.tanh(weights / 5)),
            0.998 * torch.sigmoid(2 * passes + 1),
            5 * torch.exp(3 * torch.tanh(gain[:, 0] / 3)),
            choices.unflatten(1, (4, 9)),
        )

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        *routes, choices = self.raw(features)
        return *routes, choices.argmax(2)


def _scan(values: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
    """Along the first axis: the sum of what comes from before, itself included, and from after."""
    before = values.clone(memory_format=torch.contiguous_format)
    rows, shares = before.unbind(), share.unbind()
    after = before.clone()
    later = after.unbind()
    for at in range(1, len(rows)):
        rows[at].addcmul_(shares[at], rows[at - 1])
        later[-at - 1].addcmul_(shares[-at], later[-at])
    return before, after


class _Flow(torch.autograd.Function):
    """`depth_map.flow` along the first axis. The sum is symmetric, and so its own transpose."""

    @staticmethod
    def forward(saved: Any, values: Tensor, share: Tensor) -> Tensor:
        share = share.contiguous()
        before, after = _scan(values, share)
        saved.save_for_backward(share, before, after)
        return (before + after).sub_(values)

    @staticmethod
    def backward(saved: Any, *slopes: Tensor) -> tuple[Tensor, Tensor]:
        share, before, after = saved.saved_tensors
        early, late = _scan(slopes[0], share)
        by_share = torch.zeros_like(share)
        by_share[1:] = (late[1:] * before[:-1]).addcmul_(early[:-1], after[1:]).sum(-1, True)
        return early.add_(late).sub_(slopes[0]), by_share


def logits(against: Tensor, weights: Tensor, passes: Tensor, gain: Tensor) -> Tensor:
    """(y, n, x, depth), from votes (scale, x, n, y, depth + 1) whose last entry is 1."""
    by_x, by_y = passes.permute(1, 3, 0, 2)[..., None], passes.permute(1, 2, 0, 3)[..., None]
    total = (against * weights.permute(1, 3, 0, 2)[:3, ..., None]).sum(0)
    total = _Flow.apply(_Flow.apply(total, by_x[0]).transpose(0, 2), by_y[1])
    total = total * (weights[:, 3].transpose(0, 1)[..., None] / total[..., -1:])
    total = _Flow.apply(_Flow.apply(total, by_y[2]).transpose(0, 2), by_x[3])
    total = total * (gain.permute(2, 0, 1)[..., None] / total[..., -1:])
    return total[..., :-1].transpose(0, 2)


def depth_loss(network: Router, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The loss, and the share of pixels within 2 of 45 focus steps."""
    with torch.autocast(batch["features"].device.type, torch.bfloat16):
        *routes, choices = network.raw(batch["features"].to(memory_format=torch.channels_last))
    against = functional.pad(batch["against"].permute(1, 3, 0, 2, 4).float(), (0, 1), value=1)
    chances = logits(against.contiguous(), *routes).transpose(0, 2).log_softmax(-1)
    chances = chances.permute(1, 2, 0, 3)
    truth = functional.pixel_unshuffle(batch["position"][:, None].float(), 2)
    place = (truth.permute(0, 2, 3, 1) * (DEPTHS - 1)).clamp(0, DEPTHS - 1.001)
    low, up = place.long(), place.frac()
    both = chances.gather(3, torch.cat([low, low + 1], 3))
    # The floor keeps a few hopeless pixels from steering the rest.
    surprise = -(torch.cat([1 - up, up], 3) * (both.exp() + 1e-3).log()).sum(3) / 4
    with torch.no_grad():
        position = chances.argmax(3)[:, None] / (DEPTHS - 1)
        around = functional.unfold(functional.pad(position, (1, 1, 1, 1), "replicate"), 3)
        miss = (around.view(-1, 1, 9, *truth.shape[2:]) - truth[:, :, None]).abs()
        right = torch.exp(-((miss / NEAR_MISS) ** 2).clamp(max=20))
        extremes = torch.stack([truth.amax(1), -truth.amin(1)], 1)
        outline = functional.max_pool2d(extremes, 3, 1, 1).sum(1) > 2 * NEAR_MISS
        weight = 1 + OUTLINE_WEIGHT * outline
    choice = -((choices.softmax(2) * right).sum(2) / (right.amax(2) + 0.01) + 0.01).log().mean(1)
    loss = ((surprise + choice * outline) * weight).mean() / (1 + OUTLINE_WEIGHT / 4)
    chosen = miss.gather(2, choices.argmax(2, keepdim=True))
    return loss, (chosen < 0.035).float().mean()
