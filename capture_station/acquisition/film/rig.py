"""Camera, modulator and sequencer, started and stopped in the order that keeps them in step."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from capture_station.acquisition.devices import Devices, panel_plays, timed_panel
from capture_station.acquisition.drawing import PanelDrawing
from capture_station.acquisition.sync.display import (
    LONGEST_DELAY_S,
    ClippedFrames,
    MeasuredDelay,
    SteppedDisplay,
    UnseenChange,
    measure_delay,
)
from capture_station.acquisition.sync.stream import FrameSource, Stream
from capture_station.config.bench import Bench
from capture_station.config.codes import RELOAD, RunningOrder
from capture_station.config.plan.video import CameraPlan
from capture_station.errors import BenchError, InputError
from station_drivers.errors import DeviceError
from station_drivers.interfaces import Modulator, Sequencer, VideoCamera, VideoFormat, VideoSettings

RATE_TOLERANCE = 0.02
_FIRST_GUESS_S = 0.004
_STEP_LINE, _CYCLE_LINE = 0b01, 0b10
"""The sequencer's outputs: one steps the panel, and one marks the first strobe of each cycle."""
_LONGEST_SEQUENCE = 255


def settings_of(plan: CameraPlan) -> VideoSettings:
    """With a first guess for an exposure that is yet to be metered."""
    exposure_s = plan.exposure_s
    if exposure_s == "auto":
        exposure_s = min(_FIRST_GUESS_S, 0.4 / plan.rate_hz)
    return VideoSettings(plan.rate_hz, exposure_s, plan.gain_db, plan.region)


class FilmRig:
    """The open devices of a bench. Each way to film leaves every device that it used stopped."""

    def __init__(self, bench: Bench, devices: Devices) -> None:
        if not devices.video_camera:
            raise InputError(f"Filming needs a [video_camera] in {bench.path}.")
        self.bench, self.camera, self.devices = bench, devices.video_camera, devices
        self._delay_s = timed_panel(bench).delay_s
        self.measured: MeasuredDelay | None = None
        self.unverified: str | None = None
        """A remark for the operator, if a display's stated delay could not be tested."""

    @property
    def modulator(self) -> Modulator:
        if not self.devices.modulator:
            raise InputError(f"Codes and patterns need a [modulator] in {self.bench.path}.")
        return self.devices.modulator

    def offered(self, settings: VideoSettings) -> VideoSettings:
        """At a lower rate, if the camera cannot reach this one."""
        fastest_hz = self.camera.fastest_rate_hz(settings)
        if fastest_hz is None or fastest_hz >= settings.rate_hz:
            return settings
        return replace(settings, rate_hz=float(f"{0.98 * fastest_hz:.3g}"))

    def delay_s(self, settings: VideoSettings) -> float:
        """A display's. It is measured once, to find it or else to test the bench file's."""
        if self._delay_s is None:
            self.measured = self._measure_delay(settings)
            self._delay_s = self.measured.enough_s
        elif not (self.measured or self.unverified or panel_plays(self.bench)):
            try:
                measured = self._measure_delay(settings)
                measured.require_within(self._delay_s)
                self.measured = measured
            except (UnseenChange, ClippedFrames):
                self.unverified = (
                    "The camera cannot see the panel's pictures arrive, so delay_s is unverified."
                )
        return self._delay_s

    def _measure_delay(self, settings: VideoSettings) -> MeasuredDelay:
        drawing = PanelDrawing(self.bench)
        pictures = [drawing.code(np.full((1, 1), level), whole_panel=True) for level in (0, 1)]
        for _ in range(3):
            with suppress(ClippedFrames), self.showing(settings) as stream:
                return measure_delay(stream, self.modulator, pictures)
            settings = replace(settings, exposure_s=settings.exposure_s / 5, gain_db=0)
        with self.showing(settings) as stream:
            return measure_delay(stream, self.modulator, pictures)

    @contextmanager
    def streaming(self, settings: VideoSettings) -> Iterator[Stream]:
        """The camera alone."""
        with _stopping(self.camera):
            video = self._configure(settings)
            self.camera.start()
            yield Stream(self.camera, video)

    @contextmanager
    def showing(self, settings: VideoSettings, held: np.ndarray | None = None) -> Iterator[Stream]:
        """Through a display, which shows the levels `held` from the first frame on."""
        with _stopping(self.modulator):
            if held is not None:
                self.modulator.show(held)
                time.sleep(LONGEST_DELAY_S if self._delay_s is None else self._delay_s)
            with self.streaming(settings) as stream:
                yield stream

    @contextmanager
    def playing(
        self, settings: VideoSettings, number: int, order: RunningOrder
    ) -> Iterator[Stream]:
        """From the start of a board's running order, which has this number."""
        sequencer = self.devices.sequencer
        with _stopping(self.camera, sequencer, self.modulator):
            if problems := self.camera.strobe_problems():
                raise BenchError(" ".join(problems))
            # Setting up the camera's lines may send an edge, so the panel is armed only afterwards.
            video = self._configure(settings)
            try:
                timed_panel(self.bench).require_safe(video.rate_hz, video.exposure_s)
            except InputError as error:
                raise InputError(f"The camera rounded the plan's settings. {error}") from None
            if (held := self.modulator.order_count()) <= number:
                raise BenchError(
                    f"The modulator holds {held} running orders, and so not {order.name!r}: "
                    f"{RELOAD}.",
                    "modulator",
                )
            if sequencer:
                later = len(order.codes) - 1
                cycle = [_STEP_LINE | _CYCLE_LINE, *[_STEP_LINE] * later]
                sequencer.arm(cycle if len(cycle) <= _LONGEST_SEQUENCE else [_STEP_LINE])
            self.modulator.play(number)
            self.camera.start()
            yield Stream(self.camera, video)

    @contextmanager
    def coding(
        self, settings: VideoSettings, number: int, order: RunningOrder
    ) -> Iterator[FrameSource]:
        """A frame for each code in turn, on either kind of panel. A display needs no markers."""
        if panel_plays(self.bench):
            with self.playing(settings, number, order) as stream:
                yield stream
            return
        drawing, codes, delay_s = PanelDrawing(self.bench), order.own_codes, self.delay_s(settings)

        def picture(frame: int) -> np.ndarray:
            return drawing.code(codes[frame % len(codes)], order.whole_panel)

        with self.showing(settings) as stream:
            yield SteppedDisplay(stream, self.modulator, delay_s, picture)

    def _configure(self, settings: VideoSettings) -> VideoFormat:
        video = self.camera.configure(settings)
        if abs(video.rate_hz / settings.rate_hz - 1) > RATE_TOLERANCE:
            raise BenchError(
                f"The camera set {video.rate_hz:.4g} Hz when asked for {settings.rate_hz:g} Hz. "
                "Ask for that rate, a smaller region or a shorter exposure."
            )
        return video


@contextmanager
def _stopping(*devices: VideoCamera | Sequencer | Modulator | None) -> Iterator[None]:
    """Try to stop each in this order. The first failure counts, unless the block failed."""
    failures = []
    try:
        yield
    finally:
        for device in filter(None, devices):
            try:
                device.stop()
            except DeviceError as error:
                failures.append(error)
    if failures:
        raise failures[0]
