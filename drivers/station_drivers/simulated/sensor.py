"""From light to a sensor's counts."""

from dataclasses import dataclass

import numpy as np

BAYER = "RGGB"


def mosaic(light: np.ndarray) -> np.ndarray:
    """What each site of the colour filter passes of (y, x, RGB), as (y, x)."""
    sites = light[..., 1].copy()
    sites[0::2, 0::2] = light[0::2, 0::2, 0]
    sites[1::2, 1::2] = light[1::2, 1::2, 2]
    return sites


def bayer_at(x: int, y: int) -> str:
    """The pattern of a region with this origin."""
    return "".join(BAYER[(y + down) % 2 * 2 + (x + right) % 2] for down, right in np.ndindex(2, 2))


def with_noise(
    signal: np.ndarray, full_electrons: float, read_electrons: float, rng: np.random.Generator
) -> np.ndarray:
    """Add shot and read noise to a signal that clips at 1, where it is `full_electrons`."""
    variance = np.maximum(signal, 0) / full_electrons + (read_electrons / full_electrons) ** 2
    return signal + np.sqrt(variance) * rng.standard_normal(signal.shape, np.float32)


@dataclass(frozen=True)
class Levels:
    black: int
    white: int

    def digitise(self, signal: np.ndarray) -> np.ndarray:
        counts = signal * np.float32(self.white - self.black) + np.float32(self.black + 0.5)
        return counts.clip(0, self.white).astype(np.uint8 if self.white < 256 else np.uint16)
