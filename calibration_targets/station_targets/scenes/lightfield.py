"""A scene in motion, seen from each cell of an aperture grid."""

import cv2
import numpy as np

from station_targets.scenes.layers import Box, Layer, lay_over
from station_targets.scenes.scene import Scene
from station_targets.scenes.shapes import turn

LOBES = 4


class MovingScene:
    """Views, disparity and motion of a scene at any time, counted in frames.

    `disparity` gives px per view at depths 0 and 1. As a view's column (row) grows, things of
    negative disparity move left (up). The nearest `movers` layers travel at `speed` px per frame,
    and everything at `pan`. Paths are circles, so that speed is steady and nothing leaves the
    picture, and all repeats after `period` frames. A very long period gives straight lines.
    Shifting rings a little at hard edges, and is not clipped, so frames are exact sums of views.
    """

    def __init__(
        self,
        scene: Scene,
        grid: tuple[int, int] = (5, 5),
        disparity: tuple[float, float] = (-1.0, 1.0),
        speed: float = 0.0,
        pan: float = 0.0,
        movers: int = 2,
        period: float = 200,
        seed: int = 0,
    ) -> None:
        self.scene, self.grid, self.period = scene, grid, period
        self._nearest, self._span = disparity[0], disparity[1] - disparity[0]
        rng = np.random.default_rng(seed)
        count = len(scene.layers)
        self._velocities = np.full(count, pan * turn(rng.random()))
        for index in range(max(count - movers, 1), count):
            self._velocities[index] += speed * turn(rng.random())
        self._first_mover = int(np.argmax(np.append(self._velocities, 1) != 0))
        self._still_parts: dict[tuple[int, int], np.ndarray] = {}

    @property
    def moves(self) -> bool:
        return bool(self._velocities.any())

    def views(self, time: float = 0) -> np.ndarray:
        """float32 (row, column, y, x, RGB) at one instant."""
        views = [self.view(row, column, time) for row, column in np.ndindex(self.grid)]
        return np.reshape(views, (*self.grid, *views[0].shape))

    def view(self, row: int, column: int, time: float = 0) -> np.ndarray:
        return _colours(self._view(row, column, time, self.scene.layers))

    def frame(self, weights: np.ndarray, time: float = 0, exposure: float = 0.5) -> np.ndarray:
        """The weighted sum of the views, exposed for a fraction of a frame around `time`.

        `weights` is (row, column), or (row, column, y, x) for views that vignette.
        """
        streaks = self._velocities * turn(time / self.period) * exposure
        layers = tuple(map(_streaked, self.scene.layers, streaks))
        total = np.zeros((*self.scene.size[::-1], 4), np.float32)
        for row, column in np.ndindex(self.grid):
            weight = weights[row, column]
            if np.ndim(weight):
                weight = cv2.merge([weight.astype(np.float32)] * 4)
                cv2.accumulateProduct(self._view(row, column, time, layers), weight, total)
            elif weight:
                cv2.scaleAdd(self._view(row, column, time, layers), float(weight), total, total)
        return _colours(total)

    def disparity(self, time: float = 0) -> np.ndarray:
        """float32 (y, x) in px per view, as seen from the aperture's centre."""
        owners, rows = self._owners(time), np.arange(self.scene.size[1])
        depths = np.array(
            [
                layer.depth_at(rows - travel.imag)
                for layer, travel in zip(self.scene.layers, self._travel(time), strict=True)
            ]
        )
        return (self._nearest + self._span * depths[owners, rows[:, None]]).astype(np.float32)

    def motion(self, time: float = 0) -> np.ndarray:
        """float32 (y, x, 2): px per frame to the right and downwards, seen from the centre."""
        velocity = (self._velocities * turn(time / self.period))[self._owners(time)]
        return np.dstack([velocity.real, velocity.imag]).astype(np.float32)

    def _travel(self, time: float) -> np.ndarray:
        return self._velocities * self.period * (turn(time / self.period) - 1) / (2j * np.pi)

    def _owners(self, time: float) -> np.ndarray:
        """The index of the layer that each pixel mostly shows."""
        owners = np.zeros(self.scene.size[::-1], int)
        for index, travel in enumerate(self._travel(time)):
            box, pixels = _shifted(self.scene.layers[index], travel)
            owners[box.slices][pixels[..., 3] > 0.5] = index
        return owners

    def _view(self, row: int, column: int, time: float, layers: tuple[Layer, ...]) -> np.ndarray:
        """RGBA, and not to be written to."""
        cell = complex(column - (self.grid[1] - 1) / 2, row - (self.grid[0] - 1) / 2)
        travel = self._travel(time)

        def add(canvas: np.ndarray, indices: range) -> np.ndarray:
            for index in indices:
                layer = layers[index]
                shift = travel[index] + cell * (self._nearest + self._span * layer.depth_above)
                lean = cell * self._span * (layer.depth_below - layer.depth_above)
                box, pixels = _shifted(layer, shift, lean)
                if not box.empty:
                    lay_over(canvas, box, pixels)
            return canvas

        if (row, column) not in self._still_parts:
            blank = np.zeros((*self.scene.size[::-1], 4), np.float32)
            self._still_parts[row, column] = add(blank, range(self._first_mover))
        still = self._still_parts[row, column]
        return add(still.copy(), range(self._first_mover, len(layers))) if self.moves else still


def _colours(canvas: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB)


def _lanczos(shift: float, reach: int = LOBES) -> np.ndarray:
    offsets = np.arange(-reach, reach + 1) + shift
    taps = np.sinc(offsets) * np.sinc(offsets / LOBES) * (np.abs(offsets) < LOBES)
    return (taps / taps.sum()).astype(np.float32)


def _shifted(layer: Layer, shift: complex, lean: complex = 0) -> tuple[Box, np.ndarray]:
    """The layer with its top moved by `shift` px, and its bottom by `lean` more."""
    x, y = round(shift.real), round(shift.imag)
    slope, seen = lean / layer.box.size[1], layer.frame.moved(-x, -y).within(layer.extent)
    farthest_row = max(abs(seen.top - layer.box.top), abs(seen.bottom - layer.box.top))
    margin = LOBES + int(np.ceil(abs(slope) * farthest_row))
    box = layer.extent.grown(margin).moved(x, y).within(layer.frame)
    if box.empty:
        return Box(0, 0, 0, 0), np.zeros((0, 0, 4), np.float32)
    source = box.moved(-x, -y).grown(margin)
    pixels, rest = layer.cut(source), shift - complex(x, y)
    if lean:
        rest += slope * (source.top - layer.box.top)
        matrix = np.array([[1, slope.real, rest.real], [0, 1 + slope.imag, rest.imag]])
        flags, border = cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE
        pixels = cv2.warpAffine(pixels, matrix, source.size, flags=flags, borderMode=border)
    elif rest:
        pixels = cv2.sepFilter2D(pixels, -1, _lanczos(rest.real), _lanczos(rest.imag))
    return box, pixels[margin:-margin, margin:-margin]


def _streaked(layer: Layer, streak: complex) -> Layer:
    """The layer smeared evenly along a path of `streak` px."""
    if abs(streak) < 0.1:
        return layer
    reach, moments = LOBES + int(abs(streak) / 2), 4 + int(2 * abs(streak))
    path = streak * ((np.arange(moments) + 0.5) / moments - 0.5)
    kernel = np.mean([np.outer(_lanczos(p.imag, reach), _lanczos(p.real, reach)) for p in path], 0)
    extent = layer.extent.grown(reach)
    sides = zip(layer.box, layer.extent, extent, strict=True)
    box = Box(*(grown if side == end else side for side, end, grown in sides))
    pixels = cv2.filter2D(layer.cut(box), -1, kernel, borderType=cv2.BORDER_REFLECT)
    above, below = layer.depth_at(np.array([box.top, box.bottom]))
    return Layer(pixels, box, layer.frame, above, below, extent)
