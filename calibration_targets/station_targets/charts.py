"""The calibration charts, and how they look to a camera.

A chart's coordinates are millimetres from its middle, with x to the right and y down.
"""

from typing import Literal

import numpy as np

Chart = Literal["dots", "focus", "white", "dark"]

DOT_PITCHES_MM = (5.0, 10.0, 20.0)
DOT_DIAMETER = 0.4
"""As a share of the pitch, which leaves room for blur between the dots."""
DISC_DIAMETER_MM = 40.0
"""The focus target's disc, whose edge gives the blur and whose size gives the scale."""
STAR_CENTRES_MM = ((-85.0, 0.0), (85.0, 0.0))
STAR_DIAMETER_MM = 50.0
STAR_SPOKES = 24

_PAPER, _INK = 0.8, 0.04
_DOT_CHART_TILT = np.tan(np.radians((6.0, -4.0)))
_DOT_CHART_TURN = np.radians(2.0)


def view(
    chart: Chart, distance_m: float, shape: tuple[int, int], focal_px: float, pitch_mm: float = 10.0
) -> tuple[np.ndarray, np.ndarray]:
    """An endless sheet as a pinhole sees it: float32 (y, x) linear light in 0..1, and depth in m.

    As on a real bench, the lighting is uneven and the dot chart is not square to the camera.
    """
    down, across = ((np.arange(side) - (side - 1) / 2) / focal_px for side in shape)
    across, down = np.meshgrid(across, down)
    tilt_x, tilt_y = _DOT_CHART_TILT if chart == "dots" else (0.0, 0.0)
    depth_m = distance_m / (1 - tilt_x * across - tilt_y * down)
    x_mm, y_mm, pixel_mm = (1000 * depth_m * angle for angle in (across, down, 1 / focal_px))
    light = np.zeros(shape)
    if chart != "dark":
        ink = _ink(chart, x_mm, y_mm, pixel_mm, pitch_mm)
        light = (_PAPER + (_INK - _PAPER) * ink) * _lamp(across, down)
    return light.astype(np.float32), depth_m.astype(np.float32)


def _lamp(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """A lamp up and to the left of the middle, by the tangents of the angles of view."""
    return 0.5 + 0.5 / (1 + 6 * ((across + 0.1) ** 2 + (down + 0.06) ** 2))


def _ink(
    chart: Chart, x_mm: np.ndarray, y_mm: np.ndarray, pixel_mm: np.ndarray, pitch_mm: float
) -> np.ndarray:
    """The share of each pixel that is inked."""
    position = x_mm + 1j * y_mm
    if chart == "dots":
        position = position * np.exp(1j * _DOT_CHART_TURN) / pitch_mm
        inside_mm = (DOT_DIAMETER / 2 - np.abs(position - np.round(position))) * pitch_mm
    elif chart == "focus":
        stars = [_inside_star(position - complex(*centre)) for centre in STAR_CENTRES_MM]
        inside_mm = np.max([DISC_DIAMETER_MM / 2 - np.abs(position), *stars], axis=0)
    else:
        return np.zeros(x_mm.shape)
    return np.clip(0.5 + inside_mm / pixel_mm, 0, 1)


def _inside_star(position: np.ndarray) -> np.ndarray:
    """The distance in mm to the nearest edge of a spoke, negative outside the spokes."""
    radius = np.abs(position)
    to_edge = radius * np.arcsin(np.sin(STAR_SPOKES * np.angle(position))) / STAR_SPOKES
    return np.minimum(to_edge, STAR_DIAMETER_MM / 2 - radius)
