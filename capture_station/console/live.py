"""Live view: the daemon's newest pictures, for as long as a page keeps asking for them."""

import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.client import Client, Picture
from capture_station.client.hold import Camera
from capture_station.console.controls import Controls
from capture_station.console.pictures import jpeg
from capture_station.console.served_bench import ServedBench
from capture_station.errors import NoDaemon
from capture_station.images.glance import light_of
from capture_station.processing.calibration.apply import film_codes
from capture_station.processing.output_transform import for_screen
from capture_station.storage import calibration
from station_reconstruction.lightfield.preview import live_picture

PATIENCE_S = 1.0
"""How long a page's request waits for a new picture."""
_LINGER_S = 3.0
_LONGEST_CYCLE = 64


@dataclass
class LivePicture:
    serial: int
    picture: Picture

    @property
    def facts(self) -> dict[str, Any]:
        return self.picture.facts

    @cached_property
    def light(self) -> np.ndarray:
        return light_of(self.picture.pixels, self.facts)


class LiveFeed:
    def __init__(self, bench: ServedBench, client: Client, controls: Controls) -> None:
        self._bench, self._client, self._controls = bench, client, controls
        self._arrivals: dict[Camera, deque[LivePicture]] = defaultdict(
            lambda: deque(maxlen=_LONGEST_CYCLE)
        )
        self._serials = count(1)
        self._changed = threading.Condition()
        self._listening = False
        self._asked: dict[Camera, float] = {}

    def next(
        self, camera: Camera, after: int, disparity: float | None
    ) -> tuple[bytes, dict[str, Any]] | None:
        """A JPEG newer than the serial `after`, with its facts; None if none comes soon.

        With a `disparity` (px per view), video is refocused there as soon as its codes are proven.
        """
        if time.monotonic() - self._asked.get(camera, -np.inf) > PATIENCE_S:
            self._asked[camera] = time.monotonic()
            self._controls.watch(camera)

        def arrived() -> bool:
            return bool(self._arrivals[camera]) and self._arrivals[camera][-1].serial > after

        with self._changed:
            if not self._listening:
                self._listening = True
                threading.Thread(target=self._listen, name="live view", daemon=True).start()
            if not self._changed.wait_for(arrived, PATIENCE_S):
                return None
            arrivals = list(self._arrivals[camera])
        newest = arrivals[-1]
        if isinstance(newest.picture.content, bytes):
            return newest.picture.content, {"serial": newest.serial}
        return self._video(arrivals, disparity)

    def _listen(self) -> None:
        try:
            with suppress(NoDaemon):
                for picture in self._client.frames(timeout_s=_LINGER_S):
                    with self._changed:
                        arrival = LivePicture(next(self._serials), picture)
                        self._arrivals[picture.facts["camera"]].append(arrival)
                        self._changed.notify_all()
                        if time.monotonic() - max(self._asked.values()) > _LINGER_S:
                            break
        finally:
            with self._changed:
                self._listening = False
                self._arrivals.clear()

    def _video(
        self, arrivals: list[LivePicture], disparity: float | None
    ) -> tuple[bytes, dict[str, Any]]:
        newest, light = arrivals[-1], arrivals[-1].light
        facts: dict[str, Any] = {
            key: newest.facts.get(key) for key in ("order", "code", "cells", "length")
        }
        if disparity is not None and facts["cells"]:
            light = self._refocused(arrivals[-facts["length"] :], disparity)
        return jpeg(for_screen(light)), {"serial": newest.serial, **facts}

    def _refocused(self, arrivals: list[LivePicture], disparity: float) -> np.ndarray:
        newest = arrivals[-1]
        cycle = [
            arrival
            for arrival in arrivals
            if arrival.facts.get("order") == newest.facts["order"]
            and arrival.facts.get("cells")
            and arrival.light.shape == newest.light.shape
        ]
        file = self._bench().locate(self._bench().calibration)
        rig = _rig(file, file.stat().st_mtime_ns) if file.exists() else None
        codes = np.array([arrival.facts["cells"] for arrival in cycle], np.float32)
        if not codes.any():
            return newest.light
        shown = film_codes(rig, codes) if rig else codes
        return live_picture([arrival.light for arrival in cycle], shown, disparity)


@lru_cache(maxsize=1)
def _rig(file: Path, written: int) -> calibration.Rig | None:
    return calibration.load(file).rig
