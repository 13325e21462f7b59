"""Drawings painted into pixels, and laid over one another."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from station_targets.scenes.shapes import Drawing

SUBPIXEL_BITS = 4
GRAIN_TILE = 509
ENDLESS = 1 << 20
_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)


class Box(NamedTuple):
    """Pixels from left and top up to, but without, right and bottom."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def empty(self) -> bool:
        return min(self.size) <= 0

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def within(self, other: "Box") -> "Box":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, min(self.right, other.right), min(self.bottom, other.bottom))


@dataclass(frozen=True)
class Layer:
    pixels: np.ndarray
    """float32 (y, x, RGBA) in linear light, the colours multiplied by the opacity."""
    box: Box
    frame: Box
    """The whole picture."""
    depth_above: float
    depth_below: float
    extent: Box
    """Larger than `box` where the picture's edge cut the layer: there it goes on mirrored."""

    def depth_at(self, rows: np.ndarray | float) -> np.ndarray:
        down = (np.asarray(rows) - self.box.top) / self.box.size[1]
        return self.depth_above + (self.depth_below - self.depth_above) * down

    def cut(self, box: Box) -> np.ndarray:
        """The pixels of any box, clear where the layer is not."""
        covered = box.within(self.extent)
        if covered.empty:
            return np.zeros((*box.size[::-1], 4), np.float32)
        overhang = max(abs(a - b) for a, b in zip(covered, covered.within(self.box), strict=True))
        inner = covered.grown(2 * overhang).within(self.box)
        pixels = self.pixels[inner.moved(-self.box.left, -self.box.top).slices]
        return _refit(_refit(pixels, inner, covered, cv2.BORDER_REFLECT), covered, box)


def _refit(pixels: np.ndarray, old: Box, new: Box, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Pad and crop the pixels of one box to another."""
    pads = old.top - new.top, new.bottom - old.bottom, old.left - new.left, new.right - old.right
    top, bottom, left, right = (max(pad, 0) for pad in pads)
    if top or bottom or left or right:
        pixels = cv2.copyMakeBorder(pixels, top, bottom, left, right, border)
    return pixels[new.moved(left - old.left, top - old.top).slices]


def lay_over(canvas: np.ndarray, box: Box, pixels: np.ndarray) -> None:
    """Cover a box of the RGBA canvas with pixels like a `Layer`'s."""
    clear = 1 - cv2.extractChannel(pixels, 3)
    under = canvas[box.slices]
    under *= cv2.merge([clear] * 4)
    under += pixels


def paint(drawing: Drawing, frame: Box, rng: np.random.Generator) -> Layer | None:
    """The drawing as a layer, or None if it lies outside the picture."""
    height = frame.bottom
    points = np.concatenate([outline for outline, _ in drawing.polygons]) * height
    corners = points.real.min(), points.imag.min(), points.real.max(), points.imag.max()
    box = Box(*(round(corner) for corner in corners)).grown(2).within(frame)
    if box.empty:
        return None
    pixels = _rasterise(drawing, box, height)
    texture = drawing.glow * np.exp(drawing.grain * _grain(rng, box, height))
    pixels *= cv2.merge([texture, texture, texture, np.ones_like(texture)])
    if drawing.glow <= 1:
        np.minimum(pixels, 1, out=pixels)
    below = drawing.depth if drawing.depth_below is None else drawing.depth_below
    left, right = _mirrored(box.left, box.right, frame.right)
    top, bottom = _mirrored(box.top, box.bottom, frame.bottom)
    extent = Box(left, top, right, bottom)
    return Layer(pixels, box, frame, float(drawing.depth), float(below), extent)


def _mirrored(start: int, stop: int, size: int) -> tuple[int, int]:
    """A span together with its mirror images in those of the picture's edges that it touches."""
    if start == 0:
        return (-ENDLESS, ENDLESS) if stop == size else (-stop, stop)
    return start, 2 * size - start if stop == size else stop


def _rasterise(drawing: Drawing, box: Box, height: int) -> np.ndarray:
    fine = int(np.clip(1500 // height, 1, 4))
    sheet = np.zeros((box.size[1] * fine, box.size[0] * fine, 4), np.uint8)
    for outline, colour in drawing.polygons:
        points = ((outline * height - complex(box.left, box.top)) * fine - 0.5 - 0.5j) * (
            1 << SUBPIXEL_BITS
        )
        corners = np.column_stack([points.real, points.imag]).round().astype(np.int32)
        cv2.fillPoly(sheet, [corners], (*(255 * colour).tolist(), 255), shift=SUBPIXEL_BITS)
    pixels = cv2.resize(cv2.LUT(sheet, _LINEAR), box.size, interpolation=cv2.INTER_AREA)
    # No lens is perfect, and sampled edges any sharper could not be shifted faithfully.
    return cv2.GaussianBlur(pixels, (3, 3), 0.45 if fine > 1 else 0.7)


def _grain(rng: np.random.Generator, box: Box, height: int) -> np.ndarray:
    """Noise of unit spread with detail at every scale, from 1/12 of the picture to the pixel."""
    tile = rng.standard_normal((GRAIN_TILE, GRAIN_TILE), np.float32)
    octaves = max(int(np.log2(height / 12)), 1)
    noise = np.zeros((1, 1), np.float32)
    for octave in range(octaves, 0, -1):
        across, down = (-(-side // 2**octave) + 1 for side in box.size)
        fresh = np.roll(tile, 97 * octave, (0, 1))[:down, :across]
        fresh = np.pad(fresh, ((0, down - len(fresh)), (0, across - fresh.shape[1])), "wrap")
        noise = cv2.resize(noise, (across, down), interpolation=cv2.INTER_CUBIC) + fresh
    return cv2.resize(noise, box.size, interpolation=cv2.INTER_CUBIC) / octaves**0.5
