"""Camera, modulator and sequencer, started and stopped in the order that keeps them in step."""

from collections.abc import Iterator
from contextlib import contextmanager

from capture_station.acquisition.devices import Devices, timed_panel
from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder, find_order, repertoire
from capture_station.config.plan import LightFieldPlan
from capture_station.errors import BenchError, InputError
from station_drivers.errors import DeviceError
from station_drivers.interfaces import VideoFormat, VideoSettings
from station_reconstruction.lightfield.signature import LEAST_STRENGTH, signature_strength

RATE_TOLERANCE = 0.02
_STEP_LINE, _CYCLE_LINE = 0b01, 0b10
"""The sequencer's outputs: one steps the panel, and one marks the first strobe of each cycle."""


def check_plan(bench: Bench, plan: LightFieldPlan) -> RunningOrder:
    """The plan's running order, after every refusal that needs no device."""
    _, order = find_order(bench, plan.codes)
    timed_panel(bench).require_safe(plan.rate_hz, plan.exposure_s)
    open_counts = order.codes.sum(axis=(1, 2))
    if not order.probe and signature_strength(open_counts, plan.rate_hz) < LEAST_STRENGTH:
        raise InputError(
            f"The pictures could not prove which code of the set {order.name!r} a frame has: the "
            f"counts of open cells ({open_counts.min()} to {open_counts.max()}) must vary "
            "irregularly from code to code. Make a set with `station design codes`."
        )
    return order


class Rig:
    """The open devices of a bench, set up for a plan."""

    def __init__(self, bench: Bench, devices: Devices, plan: LightFieldPlan) -> None:
        if not (devices.video_camera and devices.modulator):
            raise InputError(f"Filming needs [video_camera] and [modulator] in {bench.path}.")
        self.camera, self._modulator = devices.video_camera, devices.modulator
        self._sequencer = devices.sequencer
        self._number, self.order = find_order(bench, plan.codes)
        self._bench, self._plan = bench, plan

    @contextmanager
    def running(self) -> Iterator[VideoFormat]:
        """Stream from the running order's start, and leave every device stopped."""
        try:
            yield self._start()
        except BaseException:
            self._stop()
            raise
        if failure := self._stop():
            raise failure

    def _start(self) -> VideoFormat:
        # Setting up the camera's lines may send an edge, so the panel is armed only afterwards.
        video = self._configure()
        if (held := self._modulator.order_count()) <= self._number:
            raise BenchError(
                f"The modulator holds {held} running orders, and the bench file has "
                f"{len(repertoire(self._bench))}. Load the file that `station repertoire` writes."
            )
        if self._sequencer:
            later = len(self.order.codes) - 1
            self._sequencer.arm([_STEP_LINE | _CYCLE_LINE, *[_STEP_LINE] * later])
        self._modulator.play(self._number)
        self.camera.start()
        return video

    def _configure(self) -> VideoFormat:
        plan = self._plan
        settings = VideoSettings(plan.rate_hz, plan.exposure_s, plan.gain_db, plan.region)
        video = self.camera.configure(settings)
        if abs(video.rate_hz / plan.rate_hz - 1) > RATE_TOLERANCE:
            raise BenchError(
                f"The camera set {video.rate_hz:.4g} Hz for the plan's {plan.rate_hz:g} Hz. "
                "Ask for that rate, a smaller region or a shorter exposure."
            )
        try:
            timed_panel(self._bench).require_safe(video.rate_hz, video.exposure_s)
        except InputError as error:
            raise InputError(f"The camera rounded the plan's settings. {error}") from None
        return video

    def _stop(self) -> DeviceError | None:
        """Try every device, the strobe's source first, and give the first failure."""
        failure = None
        for device in (self.camera, self._sequencer, self._modulator):
            try:
                if device:
                    device.stop()
            except DeviceError as error:
                failure = failure or error
        return failure
