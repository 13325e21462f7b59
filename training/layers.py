"""Parts that the networks share."""

from torch import Tensor, nn
from torch.nn import functional


def squash(values: Tensor, scale: float) -> Tensor:
    return 2 * values / (values.abs() + scale)


def quiet(layer: nn.Conv2d) -> nn.Conv2d:
    """Start at nothing, so that training begins from the linear estimates."""
    for values in layer.parameters():
        nn.init.zeros_(values)
    return layer


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu())


class UNet(nn.Module):
    def __init__(self, width: int, *deeper: int) -> None:
        super().__init__()
        self.before, self.inner = Block(width), UNet(*deeper) if deeper else None
        if deeper:
            self.down, self.up = nn.Conv2d(width, deeper[0], 2, 2), nn.Conv2d(deeper[0], width, 1)
            self.after = Block(width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if self.inner is None:
            return x
        coarse = self.up(self.inner(self.down(x)))
        return self.after(x + functional.interpolate(coarse, scale_factor=2))
