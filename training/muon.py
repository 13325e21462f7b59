"""Muon: momentum, orthogonalised. It learns faster than Adam in a short run."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

RATES = 0.01, 0.003
"""For the inner convolutions, by Muon, and for the rest, by Adam."""


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each of (n, rows, columns) with its singular values pushed to about 1, by Newton-Schulz."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        square = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Muon(torch.optim.Optimizer):
    """For convolution weights. Those with as many outputs share one batch, padded with zeros."""

    def __init__(self, weights: Sequence[Tensor], decay: float = 0.02) -> None:
        super().__init__(weights, {"lr": 0.0})
        self.decay = decay
        self.batches: dict[int, list[Tensor]] = defaultdict(list)
        for weight in weights:
            self.batches[len(weight)].append(weight)
        self.momenta = {
            rows: batch[0].new_zeros(len(batch), rows, max(weight[0].numel() for weight in batch))
            for rows, batch in self.batches.items()
        }

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for rows, batch in self.batches.items():
            momentum = self.momenta[rows]
            gradients = torch.zeros_like(momentum)
            views = [
                slot[:, : w[0].numel()].view(w.shape)
                for slot, w in zip(gradients, batch, strict=True)
            ]
            torch._foreach_copy_(views, [w.grad for w in batch if w.grad is not None])
            momentum.lerp_(gradients.nan_to_num_(), 0.05)
            gradients.copy_(orthogonalised(gradients.lerp(momentum, 0.95)))
            torch._foreach_mul_(batch, 1 - rate * self.decay)
            torch._foreach_add_(batch, views, alpha=-rate)


class Optimiser:
    """Muon for a network's `inner` weights and Adam for the rest, at `rate` times `RATES`."""

    def __init__(self, network: nn.Module, inner: Sequence[Tensor], rate: float) -> None:
        outer = [each for each in network.parameters() if all(each is not own for own in inner)]
        self.parts = Muon(inner), torch.optim.Adam(outer, betas=(0.9, 0.99), fused=True)
        self.network, self.rate = network, rate

    def step(self, loss: Tensor, ramp: float) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for part, rate in zip(self.parts, RATES, strict=True):
            part.param_groups[0]["lr"] = self.rate * rate * ramp
            part.step()
        self.network.zero_grad()
