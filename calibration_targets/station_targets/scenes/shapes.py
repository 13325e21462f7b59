"""Drawings made of polygons, so that a scene can be painted at any size.

Points are complex numbers x + iy, with y downwards and the picture's height as the unit. Colours
are sRGB in 0..1.
"""

import colorsys
from dataclasses import dataclass, field

import numpy as np

WHITE, BLACK = np.ones(3), np.zeros(3)


@dataclass
class Drawing:
    """Things at one depth, or on a plane that leans from `depth` at the top to `depth_below`."""

    depth: float
    depth_below: float | None = None
    grain: float = 0.1
    """Contrast of the fine texture that is laid over the polygons."""
    glow: float = 1.0
    """Above 1 for lamps."""
    polygons: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def fill(self, outline: np.ndarray, colour: np.ndarray) -> None:
        self.polygons.append((outline, colour))

    def shade(
        self, outline: np.ndarray, rim: np.ndarray, spot: complex, core: np.ndarray, steps: int = 8
    ) -> None:
        """Fill with a gradient from the colour `rim` at the outline to `core` at a spot."""
        for part in np.arange(steps) / steps:
            self.fill(outline + (spot - outline) * part, mix(rim, core, part))


def hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))


def mix(first: np.ndarray, second: np.ndarray, part: float) -> np.ndarray:
    return first + (second - first) * part


def turn(fraction: float) -> complex:
    """The unit vector this fraction of a turn clockwise from the x axis."""
    return complex(np.exp(2j * np.pi * fraction))


def box(corner: complex, width: float, height: float) -> np.ndarray:
    return corner + np.array([0, width, width + 1j * height, 1j * height])


def oval(centre: complex, axis: complex, flatness: float = 1.0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return centre + axis * (np.cos(angles) + 1j * flatness * np.sin(angles))


def blade(root: complex, reach: complex, width: float, widest: float = 0.5) -> np.ndarray:
    """A leaf or petal. `width` and the place where it is `widest` are fractions of its length."""
    along = (1 - np.cos(np.linspace(0, np.pi, 20))) / 2
    half = width / 2 * np.abs(np.sin(np.pi * along ** (np.log(0.5) / np.log(widest)))) ** 0.7
    return root + reach * np.concatenate([along + 1j * half, (along - 1j * half)[::-1]])


def strand(
    root: complex, reach: complex, width: float, bend: float = 0.0, taper: float = 0.0
) -> np.ndarray:
    """A line that bows sideways by `bend` of its length and loses `taper` of its width."""
    along = np.linspace(0, 1, 16 if bend else 2)
    spine = root + reach * (along + 4j * bend * along * (1 - along))
    side = 0.5j * width * reach / abs(reach) * (1 - taper * along)
    return np.concatenate([spine + side, (spine - side)[::-1]])


def scatter(
    rng: np.random.Generator, count: int, corner: complex, width: float, height: float
) -> np.ndarray:
    return corner + width * rng.random(count) + 1j * height * rng.random(count)


def spread(rng: np.random.Generator, count: int, low: float, high: float) -> np.ndarray:
    """Random values in random order, one from each equal part of the range."""
    return low + (high - low) * (rng.permutation(count) + rng.uniform(0.2, 0.8, count)) / count
