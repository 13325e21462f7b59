"""One picture at a time, for scripts."""

import time

import numpy as np

from capture_station.acquisition.devices import Devices, panel_shows, timed_panel
from capture_station.acquisition.drawing import PanelDrawing
from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.sync.display import LONGEST_DELAY_S
from capture_station.config.bench import Bench
from capture_station.config.plan.video import OPEN_EXPOSURE_S
from capture_station.errors import InputError
from station_drivers.interfaces import VideoSettings


class Projector:
    """Keep it for as long as the devices stay open: it measures the panel's delay only once."""

    def __init__(self, bench: Bench, devices: Devices) -> None:
        if not (devices.modulator and panel_shows(bench)):
            raise InputError(
                f"Showing an array needs a [modulator] on a video cable in {bench.path}. "
                'A board shows only what was loaded into it: use a plan of kind = "patterns".'
            )
        self._display, self._drawing = devices.modulator, PanelDrawing(bench)
        self._rig = FilmRig(bench, devices) if devices.video_camera else None
        self._delay_s = timed_panel(bench).delay_s

    def show(self, picture: np.ndarray) -> None:
        """Return once the picture has settled. The video camera must be stopped.

        `picture` is as `PanelDrawing.levels` takes it. With no video camera and no `delay_s`,
        this waits for the longest delay that a panel may have.
        """
        levels = self._drawing.levels(picture)
        if rig := self._rig:
            self._delay_s = rig.delay_s(rig.offered(VideoSettings(25, OPEN_EXPOSURE_S)))
            self._rig = None
        self._display.show(levels)
        time.sleep(LONGEST_DELAY_S if self._delay_s is None else self._delay_s)
