"""Muon: momentum, orthogonalised. It learns faster than Adam in a short run."""

from collections import defaultdict

import torch


def orthogonalised(matrices):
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

    def __init__(self, weights, decay=0.02):
        super().__init__(weights, {"lr": 0.0})
        self.decay, self.batches = decay, defaultdict(list)
        for weight in weights:
            self.batches[len(weight)].append(weight)
        self.momenta = {
            rows: torch.zeros(len(batch), rows, max(weight[0].numel() for weight in batch))
            for rows, batch in self.batches.items()
        }

    @torch.no_grad()
    def step(self):
        rate = self.param_groups[0]["lr"]
        for rows, batch in self.batches.items():
            momentum = self.momenta[rows]
            gradients = torch.zeros_like(momentum)
            views = [
                slot[:, : w[0].numel()].view(w.shape)
                for slot, w in zip(gradients, batch, strict=True)
            ]
            torch._foreach_copy_(views, [weight.grad for weight in batch])
            momentum.lerp_(gradients.nan_to_num_(), 0.05)
            gradients.copy_(orthogonalised(gradients.lerp(momentum, 0.95)))
            torch._foreach_mul_(batch, 1 - rate * self.decay)
            torch._foreach_add_(batch, views, alpha=-rate)
