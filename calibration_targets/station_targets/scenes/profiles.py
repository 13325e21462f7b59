"""Single pixels of a scene over many settings, at a small part of the cost of all those photos."""

from dataclasses import replace

import numpy as np

from station_targets.scenes.defocus import defocused
from station_targets.scenes.layers import Layer
from station_targets.scenes.scene import Scene

RADII_PX = np.linspace(0, 8, 25) ** 2
"""Each layer is blurred once by each. Radii between are interpolated, larger ones cut short."""


def pixel_profiles(
    scene: Scene,
    rows: np.ndarray,
    columns: np.ndarray,
    channels: np.ndarray,
    focus: np.ndarray,
    blur_px: np.ndarray,
) -> np.ndarray:
    """float32 (pixel, setting): what `scene.photo(focus, blur_px)` holds at each pixel.

    `rows`, `columns` and `channels` are (pixel,). `focus` and `blur_px` are (pixel, setting), so
    that each pixel may be seen through a lens of its own.
    """
    light = np.zeros(focus.shape, np.float32)
    for layer in scene.layers:
        colour, cover = _blurred(layer, rows, columns, channels)
        near = np.flatnonzero(cover.max(1) > 1e-3)
        along = np.clip(rows[near, None], layer.box.top, layer.box.bottom)
        radius = blur_px[near] * np.abs(layer.depth_at(along).astype(np.float32) - focus[near])
        place = np.sqrt(np.minimum(radius / np.float32(RADII_PX[-1]), 1)) * (len(RADII_PX) - 1.001)
        below = place.astype(np.int32)
        share = np.subtract(place, below, dtype=np.float32)
        below += (near * len(RADII_PX)).astype(np.int32)[:, None]
        own, hidden = (
            table.take(below) + share * np.diff(table, append=table[:, -1:]).take(below)
            for table in (colour, cover)
        )
        light[near] = own + (1 - hidden) * light[near]
    return np.maximum(light, 0)


def _blurred(
    layer: Layer, rows: np.ndarray, columns: np.ndarray, channels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The layer's colour and opacity at these pixels, each (pixel, radius)."""
    colour, cover = np.zeros((2, len(rows), len(RADII_PX)), np.float32)
    flat = replace(layer, depth_above=0, depth_below=0)
    for index, radius in enumerate(RADII_PX):
        [(box, pixels)] = defocused(flat, 1, radius)
        inside = (box.top <= rows) & (rows < box.bottom)
        inside &= (box.left <= columns) & (columns < box.right)
        y, x = rows[inside] - box.top, columns[inside] - box.left
        colour[inside, index], cover[inside, index] = (
            pixels[y, x, channels[inside]],
            pixels[y, x, 3],
        )
    return colour, cover
