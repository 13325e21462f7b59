"""A layer as a thin lens sees it: each point spread over a disc."""

from collections.abc import Iterator

import cv2
import numpy as np

from station_targets.scenes.layers import Box, Layer

LEAST_SHRUNK_RADIUS_PX = 6


def defocused(layer: Layer, focus: float, blur_px: float) -> Iterator[tuple[Box, np.ndarray]]:
    """The blurred layer in bands of rows, within each of which the blur hardly changes."""
    widest = blur_px * max(abs(layer.depth_above - focus), abs(layer.depth_below - focus))
    box = layer.box.grown(int(widest) + 2).within(layer.frame)
    slope = blur_px * abs(layer.depth_below - layer.depth_above) / layer.box.size[1]

    def radius_at(row: float) -> float:
        return blur_px * abs(float(layer.depth_at(row)) - focus)

    top = box.top
    while top < box.bottom:
        rows = max(int(max(0.25, 0.06 * radius_at(top)) / slope), 1) if slope else box.size[1]
        band = box._replace(top=top, bottom=min(top + rows, box.bottom))
        yield band, _blur(layer, band, radius_at((band.top + band.bottom - 1) / 2))
        top = band.bottom


def disc(radius_px: float) -> np.ndarray:
    """The kernel that spreads a picture evenly over a disc, exact also below one pixel.

    It is made from the disc's transfer function, since a disc drawn on pixels blurs too much.
    """
    reach = int(np.ceil(radius_px)) + 2
    frequencies = np.fft.fftfreq(2 * reach + 1)
    phase = 2 * np.pi * radius_px * np.hypot(*np.meshgrid(frequencies, frequencies))
    # The mean of a wave over a disc, by Gauss-Chebyshev quadrature across its chords.
    angles = np.pi * np.arange(1, 4 * reach) / (4 * reach)
    chords = np.sin(angles) ** 2
    transfer = np.cos(phase[..., None] * np.cos(angles)) @ (chords / chords.sum())
    return np.fft.fftshift(np.fft.ifft2(transfer).real).astype(np.float32)


def _blur(layer: Layer, box: Box, radius_px: float) -> np.ndarray:
    """Large discs are applied to a shrunken copy, so that time does not grow with the blur."""
    if radius_px < 0.05:
        return layer.cut(box)
    shrink = max(int(radius_px / LEAST_SHRUNK_RADIUS_PX), 1)
    # Shrinking and enlarging blur too, as much as a disc of one shrunken pixel's radius.
    kernel = disc(radius_px if shrink == 1 else np.sqrt((radius_px / shrink) ** 2 - 1))
    reach = len(kernel) // 2
    across, down = (-(-side // shrink) + 2 for side in box.size)
    whole = Box(0, 0, across * shrink, down * shrink).moved(box.left - shrink, box.top - shrink)
    pixels = layer.cut(whole.grown(reach * shrink))
    if shrink > 1:
        pixels = cv2.resize(
            pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
        )
    pixels = cv2.filter2D(pixels, -1, kernel)[reach:-reach, reach:-reach]
    if shrink > 1:
        pixels = cv2.resize(pixels, whole.size, interpolation=cv2.INTER_LINEAR)
    return pixels[box.moved(-whole.left, -whole.top).slices]
