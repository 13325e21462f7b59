"""A streaming camera that films through the panel, and steps it with its strobe."""

import math
import time
from collections import deque

import cv2
import numpy as np

from station_drivers.errors import Unsupported, WrongState
from station_drivers.interfaces import (
    Identity,
    VideoCamera,
    VideoFormat,
    VideoFrame,
    VideoSettings,
)
from station_drivers.simulated.link import SimulatedDevice
from station_drivers.simulated.panel import SimulatedPanel, SimulatedSequencer
from station_drivers.simulated.relay import Relay
from station_drivers.simulated.sensor import Levels, bayer_at, mosaic, with_noise
from station_drivers.simulated.stage import Stage

LAST_ID = 65535
BUFFERED_FRAMES = 250
"""A paced camera loses the frames that are not fetched within this many periods."""
FRAME_FAULTS = ("lost_frame", "incomplete_frame", "missed_trigger", "stray_strobe", "missed_strobe")
"""Each has a key under `[simulation.video]`, in the plural, that lists exposures."""

_SATURATING_S = 0.013
"""The exposure in which white saturates the sensor, with every cell open."""
_FULL_ELECTRONS, _READ_ELECTRONS = 20_000, 8
_KEPT_PIXELS = 50_000_000


class SimulatedVideoCamera(SimulatedDevice, VideoCamera):
    identity = Identity("Simulated video camera", "SIM-2", True)

    def __init__(self, stage: Stage, panel: SimulatedPanel, sequencer: SimulatedSequencer) -> None:
        super().__init__(stage.options)
        self._stage, self._panel, self._sequencer = stage, panel, sequencer
        self._options = options = stage.options.video
        self._rng = np.random.default_rng([stage.options.seed, 4])
        self._levels = Levels(black=2**options.bits // 64, white=2**options.bits - 1)
        self._relay: Relay | None = None
        self._format: VideoFormat | None = None
        self._next_id, self._unplug_at = options.first_id, options.unplug_at
        self._ticks = 0
        self._exposures = 0
        self._epoch: float | None = None
        """When tick 0 was, on this computer's clock; None while stopped."""
        self._still_signals: dict[bytes, np.ndarray] = {}
        self._still_pixels: dict[bytes, np.ndarray] = {}
        self._revision = stage.revision
        self._injected: deque[str] = deque()
        panel.clock = self._now

    @property
    def relay(self) -> Relay:
        if self._relay is None or self._relay.outdated:
            self._relay = Relay(self._stage, self._panel.optics.view_grid)
            self._still_signals, self._still_pixels = {}, {}
        return self._relay

    def brightness(self, exposure_s: float, gain_db: float = 0) -> float:
        """What a steady lamp makes of the scene's white, with every cell open; clipping is at 1."""
        return self.simulation.light * exposure_s / _SATURATING_S * 10 ** (gain_db / 20)

    def inject(self, fault: str) -> None:
        """Have one of `FRAME_FAULTS` strike the next exposure."""
        self._injected.append(fault)

    def fastest_rate_hz(self, settings: VideoSettings) -> float:
        self._require_link()
        rows = self._options.size[1]
        share = (settings.region[3] if settings.region else rows) / rows
        return min((self._options.fastest_hz or math.inf) / share, 1 / settings.exposure_s)

    def clock_s(self) -> float | None:
        return None if self._epoch is None else self._now() - self._epoch

    def configure(self, settings: VideoSettings) -> VideoFormat:
        self._require_link()
        if self._epoch is not None:
            raise WrongState("The video camera is streaming. Stop it first.")
        sensor_width, sensor_height = self._options.size
        x, y, width, height = region = settings.region or (0, 0, sensor_width, sensor_height)
        if min(width, height) < 8 or x + width > sensor_width or y + height > sensor_height:
            raise Unsupported(
                f"The region {list(region)} does not fit the {sensor_width}x{sensor_height} "
                "sensor. Give x, y, width and height within it, with sides of 8 px or more."
            )
        if settings.exposure_s > 1 / settings.rate_hz:
            raise Unsupported(
                f"An exposure of {settings.exposure_s:g} s outlasts a frame at "
                f"{settings.rate_hz:g} Hz. Shorten it, or lower the rate."
            )
        if settings.rate_hz > (fastest_hz := self.fastest_rate_hz(settings)) * (1 + 1e-9):
            raise Unsupported(
                f"The video camera reaches {fastest_hz:.4g} Hz with this region, not "
                f"{settings.rate_hz:g}. Lower the rate, or choose a smaller region."
            )
        bayer = bayer_at(x, y) if self._options.sensor == "bayer" else None
        layout = f"Bayer{bayer[:2]}" if bayer else {"mono": "Mono"}.get(self._options.sensor, "RGB")
        self._format = VideoFormat(
            settings.rate_hz,
            settings.exposure_s,
            settings.gain_db,
            region,
            f"{layout}{self._options.bits}",
            bayer,
            self._levels.black,
            self._levels.white,
        )
        self._still_signals, self._still_pixels = {}, {}
        # The first picture takes long to render, and would hold up the stream.
        self.relay.image(self._panel.optics.open, 0, 0)
        return self._format

    def start(self) -> None:
        self._require_link()
        if self._format is None:
            raise WrongState("The video camera has no settings. Configure it first.")
        self._exposures = 0
        self._epoch = time.monotonic() - self._ticks / self._format.rate_hz

    def stop(self) -> None:
        if self._epoch is not None and not self.simulation.paced:
            self._panel.settle()  # Its clock leaps back to the computer's.
        self._epoch = None

    def close(self) -> None:
        self.stop()
        super().close()

    def next_frame(self, timeout_s: float) -> VideoFrame | None:
        self._require_link()
        if self._epoch is None or self._format is None:
            raise WrongState("The video camera is stopped. Start it first.")
        if timeout_s <= 0 and not self.simulation.paced:
            return None  # It exposes only for those who wait, so none is ever waiting.
        rate_hz, deadline = self._format.rate_hz, time.monotonic() + timeout_s
        while True:
            faults = self._faults()
            tick = self._ticks + 1 + (self._options.halved_rate or "missed_trigger" in faults)
            due, late = self._epoch + tick / rate_hz, False
            if self.simulation.paced:
                time.sleep(max(min(due, deadline) - time.monotonic(), 0))
                if due > deadline:
                    return None
                late = (time.monotonic() - due) * rate_hz > BUFFERED_FRAMES
            frame_id = self._expose(tick, faults)
            if not late and "lost_frame" not in faults:
                pixels = None if "incomplete_frame" in faults else self._read(self._format, due)
                return VideoFrame(frame_id, tick / rate_hz, pixels)

    def _now(self) -> float:
        """The computer's clock, except that an unpaced stream runs on its frames' time."""
        epoch, video = self._epoch, self._format
        if self.simulation.paced or epoch is None or video is None:
            return time.monotonic()
        return epoch + self._ticks / video.rate_hz

    def _faults(self) -> set[str]:
        """Of the coming exposure."""
        listed = (f for f in FRAME_FAULTS if self._exposures in getattr(self._options, f"{f}s"))
        return {*listed, *list(self._injected)[:1]}

    def _expose(self, tick: int, faults: set[str]) -> int:
        """Send the strobe, and use up a frame id."""
        if self._exposures == self._unplug_at:
            self._unplug_at = None
            self.unplug()
            self._require_link()
        if self._injected and self._injected[0] in faults:
            self._injected.popleft()
        for _ in range(1 + ("stray_strobe" in faults) - ("missed_strobe" in faults)):
            self._panel.strobe()
            self._sequencer.strobe()
        frame_id = self._next_id
        self._next_id = 1 if self._options.ids_wrap and frame_id == LAST_ID else frame_id + 1
        self._ticks, self._exposures = tick, self._exposures + 1
        return frame_id

    def _read(self, video: VideoFormat, end_s: float) -> np.ndarray:
        """As far as nothing changes, each code is rendered only once."""
        if self._revision != self._stage.revision:
            self._revision, self._still_pixels = self._stage.revision, {}
        passed = self._panel.passed(video.exposure_s, end_s)
        code, still = passed.tobytes(), not self.relay.scene.moves
        if code in self._still_pixels:
            return self._still_pixels[code].copy()
        signal = self._still_signals.get(code)
        if signal is None:
            signal = self._signal(video, passed)
        gain = 10 ** (video.gain_db / 20)
        lamp = self._stage.light(self._ticks / video.rate_hz, video.exposure_s)
        lit = signal * np.float32(lamp * gain * video.exposure_s / _SATURATING_S)
        if self._options.noise:
            lit = with_noise(lit, _FULL_ELECTRONS / gain, _READ_ELECTRONS, self._rng)
        if self._options.black_error:
            lit += np.float32(self._options.black_error)
        pixels = self._levels.digitise(lit)
        if still and (len(self._still_signals) + len(self._still_pixels)) * lit.size < _KEPT_PIXELS:
            if self._options.noise or self.simulation.flicker:
                self._still_signals[code] = signal
            else:
                self._still_pixels[code] = pixels.copy()
        return pixels

    def _signal(self, video: VideoFormat, passed: np.ndarray) -> np.ndarray:
        light = self.relay.image(passed, self._ticks, video.exposure_s * video.rate_hz)
        if self._options.sensor == "bayer":
            light = mosaic(light)
        elif self._options.sensor == "mono":
            light = cv2.transform(light, np.full((1, 3), 1 / 3))
        x, y, width, height = video.region
        return light[y : y + height, x : x + width]
