"""A running camera's whole frames, numbered and timed."""

import math
import time
from typing import NamedTuple, Protocol

import numpy as np

from capture_station.acquisition.sync.clock import FrameClock
from capture_station.errors import BenchError
from station_drivers.interfaces import VideoCamera, VideoFormat

POLL_S = 0.2
SILENCE_S = 6.0
_DRIFT, _DRIFT_WITHOUT_TIMESTAMPS = 1e-3, 0.02
"""How much slower than this computer's the camera's clock may run."""


class Arrival(NamedTuple):
    number: int
    """Counts exposures."""
    tick: int
    """Counts frame periods."""
    camera_id: int
    timestamp_s: float
    pixels: np.ndarray
    after_incomplete: bool
    """Whether any frames missing just before this one arrived in part."""


class FrameSource(Protocol):
    video: VideoFormat

    def fetch(self) -> Arrival | None:
        """The next whole frame, or None if there is none just yet."""


def next_arrival(source: FrameSource) -> Arrival:
    while (arrival := source.fetch()) is None:
        pass  # The stream gives up on a silent camera.
    return arrival


def sample(arrival: Arrival, video: VideoFormat, pixels: int = 20_000) -> np.ndarray:
    """About that many of a frame's values, from black at 0 to clipping at 1."""
    stride = arrival.pixels.size // pixels | 1  # Odd, to take in every colour.
    values = arrival.pixels.ravel()[::stride].astype(np.float32)
    return (values - video.black) / (video.white - video.black)


class Stream:
    def __init__(self, camera: VideoCamera, video: VideoFormat) -> None:
        self.video, self._camera = video, camera
        self._clock = FrameClock(video.rate_hz)
        self._heard_at = time.monotonic()
        self._incomplete = False
        self._lead_s = math.inf
        """Of this computer's clock over the camera's, by the frame that came most promptly."""

    def fetch(self) -> Arrival | None:
        frame = self._camera.next_frame(POLL_S)
        if frame is None or frame.pixels is None:
            # An incomplete frame's id may be damaged too. The next whole one accounts for it.
            self._incomplete |= frame is not None
            self._check_silence()
            return None
        clock, now = self._clock, time.monotonic()
        clock.advance(frame)
        arrival = Arrival(
            clock.number, clock.tick, frame.id, frame.timestamp_s, frame.pixels, self._incomplete
        )
        drift = _DRIFT if frame.timestamp_s else _DRIFT_WITHOUT_TIMESTAMPS
        self._lead_s = min(
            self._lead_s + drift * (now - self._heard_at), now - self.time_s(arrival)
        )
        self._incomplete, self._heard_at = False, now
        return arrival

    def time_s(self, arrival: Arrival) -> float:
        """On the camera's clock. A camera without timestamps is taken to keep its rate."""
        return arrival.timestamp_s or arrival.tick / self.video.rate_hz

    def now_s(self) -> float:
        """On the same clock. If the camera cannot say, the time of a frame that arrived now."""
        if (known_s := self._camera.clock_s()) is not None:
            return known_s
        while self._clock.number < 1:
            self.fetch()
        return time.monotonic() - self._lead_s

    def _check_silence(self) -> None:
        limit_s = SILENCE_S + 2 / self.video.rate_hz
        if time.monotonic() - self._heard_at > limit_s:
            raise BenchError(
                f"The camera delivered no whole frame for {limit_s:.0f} s. "
                "Check its cable, its trigger wiring and the link's bandwidth.",
                "video_camera",
            )
