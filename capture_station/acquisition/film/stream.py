"""A running camera's frames, numbered, with what their brightness proves."""

import time
from typing import Any, NamedTuple

import cv2
import numpy as np

from capture_station.acquisition.film.clock import FrameClock
from capture_station.acquisition.sync.tracking import PhaseTracker, Proven
from capture_station.errors import BenchError
from station_drivers.interfaces import VideoCamera, VideoFormat
from station_reconstruction.lightfield.signature import Signature

POLL_S = 0.2
SILENCE_S = 6.0


class Arrival(NamedTuple):
    number: int
    camera_id: int
    timestamp_s: float
    pixels: np.ndarray
    after_incomplete: bool
    """Whether any frames missing just before this one arrived in part."""
    proven: list[Proven]
    """Earlier frames whose proof this one completes."""


class Stream:
    """`levels` is each code's expected brightness."""

    def __init__(
        self, camera: VideoCamera, video: VideoFormat, levels: np.ndarray, probe: bool
    ) -> None:
        self.video, self._camera, self._levels = video, camera, levels
        self.clock = FrameClock(video.rate_hz)
        self.tracker = PhaseTracker(Signature(levels, video.rate_hz, probe))
        self._heard_at = time.monotonic()
        self._incomplete = False

    def fetch(self) -> Arrival | None:
        """The next whole frame, or None if there is none just yet."""
        frame = self._camera.next_frame(POLL_S)
        if frame is None or frame.pixels is None:
            # An incomplete frame's id may be damaged too. The next whole one accounts for it.
            self._incomplete |= frame is not None
            self._check_silence()
            return None
        incomplete, self._incomplete, self._heard_at = self._incomplete, False, time.monotonic()
        self.clock.advance(frame)
        number, rows = self.clock.number, frame.pixels[::3]
        brightness = sum(cv2.mean(rows)) / np.atleast_3d(rows).shape[2] - self.video.black
        proven = self.tracker.add(number, self.clock.tick, brightness)
        return Arrival(number, frame.id, frame.timestamp_s, frame.pixels, incomplete, proven)

    def facts(self, arrival: Arrival) -> dict[str, Any]:
        """For live viewers, who cannot wait for a proof: the code follows from the newest one."""
        phase, video = self.tracker.phase, self.video
        code = None if phase is None else (arrival.number + phase) % len(self._levels)
        return {"code": code, "black": video.black, "white": video.white, "bayer": video.bayer}

    def doubt(self, arrival: Arrival) -> str:
        """Why the newest frames prove nothing, and the remedy."""
        window = self.tracker.window()
        signature, levels, video = self.tracker.signature, self._levels, self.video
        if window.brightness.max() < 0.005 * (video.white - video.black):
            return "They are black. Check the lens cap and the light, or raise gain_db."
        if np.mean(arrival.pixels >= video.white) > 0.3:
            return "They are mostly clipped. Lower exposure_s or gain_db, or dim the light."
        if signature.scaled(window.brightness).std() < 0.2 * signature.expected.std():
            return (
                "Their brightness does not follow any codes, so the panel is not stepping. "
                "Check its power and the strobe cable, and run `station check`."
            )
        inverse = Signature(levels.max() + levels.min() - levels, video.rate_hz)
        if not signature.probe and inverse.phase(window) is not None:
            return (
                "They show the codes' inverse. Change white_is_open under [panel], "
                "and load the file that `station repertoire` then writes."
            )
        return (
            "The board seems to hold another code set: load the file that `station repertoire` "
            "writes. If it is loaded, look for stray strobes or unsteady light."
        )

    def _check_silence(self) -> None:
        limit_s = SILENCE_S + 2 / self.video.rate_hz
        if time.monotonic() - self._heard_at > limit_s:
            raise BenchError(
                f"The camera delivered no whole frame for {limit_s:.0f} s. "
                "Check its cable, its trigger wiring and the link's bandwidth."
            )
