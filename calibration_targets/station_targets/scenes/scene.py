"""A still scene of layers, and its photos."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from station_targets.scenes.collage import collage
from station_targets.scenes.defocus import defocused
from station_targets.scenes.garden import garden
from station_targets.scenes.layers import ENDLESS, Box, Layer, lay_over, paint
from station_targets.scenes.shapes import Drawing, hsv, oval
from station_targets.scenes.tabletop import tabletop

Kind = Literal["garden", "tabletop", "collage"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_DRAW = {"garden": garden, "tabletop": tabletop, "collage": collage}


@dataclass(frozen=True)
class Scene:
    layers: tuple[Layer, ...]
    """From back to front. The first fills the picture."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.layers[0].frame.size

    def photo(self, focus: float, blur_px: float) -> np.ndarray:
        """The scene focused at depth `focus`: blur has the radius `blur_px` * |depth - focus|."""
        canvas = np.zeros((*self.size[::-1], 4), np.float32)
        for layer in self.layers:
            for box, pixels in defocused(layer, focus, blur_px):
                lay_over(canvas, box, pixels)
        return cv2.cvtColor(np.maximum(canvas, 0, out=canvas), cv2.COLOR_RGBA2RGB)

    def sharp(self) -> np.ndarray:
        """The scene through a pinhole."""
        return self.photo(0, 0)

    def depth(self) -> np.ndarray:
        """float32 (y, x): the depth of whatever covers most of each pixel."""
        depth = np.zeros(self.size[::-1], np.float32)
        for layer in self.layers:
            rows = np.arange(layer.box.top, layer.box.bottom)[:, None]
            np.copyto(
                depth[layer.box.slices], layer.depth_at(rows), where=layer.pixels[..., 3] > 0.5
            )
        return depth


def make_scene(
    seed: int, size: tuple[int, int], kind: Kind | None = None, lamps: bool = False
) -> Scene:
    """The scene of this seed, `size` being width and height. Seeds take the kinds in turn.

    Sizes of one aspect ratio show the same things. Light stays within 0..1 unless there are
    `lamps`, a string of small bulbs far brighter than white.
    """
    rng = np.random.default_rng(seed)
    width = round(size[0] / size[1], 2) + 0.01
    backdrop, *things = _DRAW[kind or KINDS[seed % len(KINDS)]](rng, width)
    if lamps:
        things.append(_lamps(rng, width))
    things.sort(key=lambda drawing: -drawing.depth)
    layers = (paint(drawing, Box(0, 0, *size), rng) for drawing in (backdrop, *things))
    return Scene(tuple(layer for layer in layers if layer))


def flat_scene(picture: np.ndarray, depth: float, depth_below: float | None = None) -> Scene:
    """A linear picture, (y, x) or (y, x, RGB), that fills the view, leaning if given two depths."""
    pixels = np.ones((*picture.shape[:2], 4), np.float32)
    pixels[..., :3] = np.atleast_3d(picture)
    frame = Box(0, 0, picture.shape[1], picture.shape[0])
    below = depth if depth_below is None else depth_below
    return Scene((Layer(pixels, frame, frame, depth, below, frame.grown(ENDLESS)),))


def _lamps(rng: np.random.Generator, width: float) -> Drawing:
    lamps, sag = Drawing(0.9, grain=0, glow=12), rng.uniform(0.1, 0.25)
    for along in np.linspace(0.03, 0.97, 14):
        place = along * width + 1j * (0.08 + 4 * sag * along * (1 - along))
        lamps.fill(oval(place, 0.005), hsv(rng.uniform(0.05, 0.14), rng.uniform(0.2, 0.5), 1))
    return lamps
