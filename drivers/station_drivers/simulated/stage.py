"""What stands before the lenses, and the lamp that lights it."""

from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from station_drivers.simulated.options import Simulation
from station_targets import charts
from station_targets.scenes import Scene, flat_scene, make_scene
from station_targets.scenes.layers import Layer

NEAR_DIOPTRES, FAR_DIOPTRES = 1 / 0.45, 1.0
"""Of a scene's depths 0 and 1."""
FOCAL_LENGTH_MM, SENSOR_WIDTH_MM = 50.0, 22.2

Values = TypeVar("Values", float, np.ndarray)


def depth_of(distance_m: Values) -> Values:
    return (NEAR_DIOPTRES - 1 / distance_m) / (NEAR_DIOPTRES - FAR_DIOPTRES)


def focal_px(width: int) -> float:
    return width * FOCAL_LENGTH_MM / SENSOR_WIDTH_MM


@dataclass(frozen=True)
class Placed:
    chart: charts.Chart
    distance_m: float
    pitch_mm: float


class Stage:
    def __init__(self, options: Simulation) -> None:
        self.options = options
        self.chart: Placed | None = None
        self.revision = 0
        """Counts adjustments of the options, for those who keep what they have rendered."""
        self._scenes: dict[tuple[int, int], Scene] = {}
        self._moved: dict[tuple[int, int], tuple[object, Scene]] = {}

    def place(
        self,
        chart: charts.Chart | None,
        distance_m: float | None = None,
        pitch_mm: float | None = None,
    ) -> None:
        """Put up a chart, by default at mid-range, or with None bring the scene back."""
        mistake = self.options.misplaced
        if chart and mistake.chart:
            chart = None if mistake.chart == "none" else mistake.chart
        distance_m = mistake.distance_m or distance_m
        placed = Placed(chart, distance_m or 0.62, pitch_mm or 10.0) if chart else None
        if placed != self.chart:
            self.chart, self._scenes = placed, {}

    def scene(self, size: tuple[int, int]) -> Scene:
        if size not in self._scenes:
            self._scenes[size] = self._render(size)
        pose = self.chart, self.options.shift_px, self.options.away_m
        if pose[1:] == ((0, 0), 0):
            return self._scenes[size]
        if size not in self._moved or self._moved[size][0] != pose:
            layers = (_moved(layer, *pose[1:]) for layer in self._scenes[size].layers)
            self._moved[size] = pose, Scene(tuple(filter(None, layers)))
        return self._moved[size][1]

    def light(self, start_s: float, exposure_s: float) -> float:
        """The lamp's mean brightness during an exposure."""
        hz = self.options.flicker_hz
        wave = np.sinc(hz * exposure_s) * np.cos(2 * np.pi * hz * (start_s + exposure_s / 2))
        return self.options.light * (1 + self.options.flicker * float(wave))

    def _render(self, size: tuple[int, int]) -> Scene:
        options, (width, height) = self.options, size
        if placed := self.chart:
            light, distances_m = charts.view(
                placed.chart, placed.distance_m, (height, width), focal_px(width), placed.pitch_mm
            )
            return flat_scene(light, *depth_of(distances_m[[0, -1], width // 2]).tolist())
        if options.scene == "flat":
            return flat_scene(np.broadcast_to(options.flat_colour, (height, width, 3)), 0.5)
        return make_scene(options.seed, size, options.scene, options.lamps)


def _moved(layer: Layer, shift_px: tuple[float, float], away_m: float) -> Layer | None:
    """None if it has left the picture."""
    (x, right), (y, down) = ((int(side // 1), side % 1) for side in shift_px)
    extent = layer.extent.moved(x, y).grown(1)
    if (box := extent.within(layer.frame)).empty:
        return None
    taps = (np.array([share, 1 - share, 0], np.float32) for share in (right, down))
    pixels = cv2.sepFilter2D(layer.cut(box.moved(-x, -y).grown(1)), -1, *taps)[1:-1, 1:-1]
    depths = layer.depth_at(np.array([box.top, box.bottom]) - shift_px[1])
    dioptres = NEAR_DIOPTRES - depths * (NEAR_DIOPTRES - FAR_DIOPTRES)
    above, below = depth_of(1 / dioptres + away_m).tolist()
    return replace(
        layer, pixels=pixels.copy(), box=box, extent=extent, depth_above=above, depth_below=below
    )
