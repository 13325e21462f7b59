"""The light-field rig's optics: from what the panel passes to the light on the sensor."""

import cv2
import numpy as np

from station_drivers.simulated.stage import Stage
from station_targets.scenes import MovingScene

PERIOD_FRAMES = 400


class Relay:
    """Time counts frames on the camera's clock. Light is on the scene's scale."""

    def __init__(self, stage: Stage, grid: tuple[int, int]) -> None:
        options, video = stage.options, stage.options.video
        self._stage, self._panel = stage, options.panel
        self._built_for = self._conditions()
        self.vignetting = _vignetting(options.panel.view_vignetting, grid, video.size)
        """(row, column, y, x), or (row, column) of ones."""
        plain = options.scene == "flat" and not stage.chart
        speed, pan = (0.0, 0.0) if plain or stage.chart else (video.speed, video.pan)
        self.scene = MovingScene(
            stage.scene(video.size),
            grid,
            video.disparity,
            speed,
            pan,
            period=PERIOD_FRAMES,
            seed=options.seed,
        )
        self._plain = self.scene.scene.sharp() if plain else None

    @property
    def outdated(self) -> bool:
        return self._built_for != self._conditions()

    def image(self, passed: np.ndarray, time: float, exposure: float) -> np.ndarray:
        """float32 (y, x, RGB), given what `PanelOptics.passed` says of the panel."""
        if self._panel.plane == "aperture":
            return self._mean_of_views(passed, time, exposure)
        light = self._mean_of_views(np.ones(self.scene.grid), time, exposure)
        return light * self._projected(np.ascontiguousarray(passed, np.float32))[..., None]

    def _conditions(self) -> object:
        stage, options = self._stage, self._stage.options
        return stage.chart, options.shift_px, options.away_m, options.video.speed, options.video.pan

    def _projected(self, picture: np.ndarray) -> np.ndarray:
        if not self._panel.parallax_px:
            return picture
        y, x = np.indices(picture.shape, np.float32)
        x -= self._panel.parallax_px * self.scene.scene.depth()
        return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def _mean_of_views(self, passed: np.ndarray, time: float, exposure: float) -> np.ndarray:
        weights = (self.vignetting.T * passed.T / passed.size).T.astype(np.float32)
        if self._plain is not None:
            return self._plain * weights.sum(axis=(0, 1))[..., None]
        return self.scene.frame(weights, time, exposure)


def _vignetting(amount: float, grid: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    """Each view is brightest on its own side of the picture."""
    if not amount:
        return np.ones(grid, np.float32)
    sides = (*grid, *size[::-1])
    row, column, y, x = np.ix_(*(np.linspace(-1, 1, side, dtype=np.float32) for side in sides))
    return 1 / (1 + amount * ((x - column) ** 2 + (y - row) ** 2) / 8)
