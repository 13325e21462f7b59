"""A GenICam camera, over whichever library supplies a `Transport`."""

import contextlib
import time
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar

import numpy as np

from station_drivers.errors import DeviceError, LinkLost, NotConnected, Unsupported, WrongState
from station_drivers.genicam import setup
from station_drivers.genicam.nodes import Nodes
from station_drivers.genicam.setup import GenICamOptions
from station_drivers.interfaces import (
    Attached,
    DriverOptions,
    Identity,
    VideoCamera,
    VideoFormat,
    VideoFrame,
    VideoSettings,
)

USB_MEMORY_FILE = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
_AMPLE_USB_MEMORY_MB = 1000
_LONGEST_WAIT_S = 0.2  # Ctrl-C cannot interrupt a library, so it waits in slices.
_TRIAL_EXPOSURE_S = 0.001
_LEAST_CONVERTER_BITS = 10


class Transport(ABC):
    """A library's hold on one camera. It keeps the only reference, and drops it on `close`."""

    none_attached: ClassVar[str]
    """What to say, with the remedy."""

    @abstractmethod
    def doing(self, what: str) -> AbstractContextManager[None]:
        """Turn the library's errors into ours. `what` completes "The camera could not ..."."""

    @abstractmethod
    def attached(self) -> dict[str, str]:
        """Each camera's model, by serial number."""

    @abstractmethod
    def claim(self, serial: str) -> None: ...

    @property
    @abstractmethod
    def nodes(self) -> Nodes: ...

    @property
    @abstractmethod
    def on_usb(self) -> bool: ...

    @abstractmethod
    def prepare(self, buffers: int) -> None:
        """Have streams keep this many frames, and give the oldest first."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def receive(self, wait_s: float, crop: tuple[slice, slice]) -> VideoFrame | None:
        """The oldest frame, with a copy of these rows and columns."""

    @abstractmethod
    def end(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Never fails."""


class GenICamCamera(VideoCamera):
    Options: ClassVar[type[DriverOptions]] = GenICamOptions

    def __init__(self, options: GenICamOptions) -> None:
        self._options = options
        self._open_transport: Transport | None = None
        self._format: VideoFormat | None = None
        self._crop = slice(None), slice(None)
        self._streaming = False
        self._waited_s = 0.0
        self._strobe_problems: list[str] = []
        self._measured_bits: int | None = None

    @abstractmethod
    def _new_transport(self) -> Transport:
        """Loads the library."""

    @classmethod
    def discover(cls) -> list[Attached]:
        transport = cls(cls.Options())._new_transport()  # type: ignore[arg-type]
        with contextlib.closing(transport), transport.doing("be listed"):
            return [Attached(model, {"serial": s}) for s, model in transport.attached().items()]

    def open(self) -> Identity:
        self.close()
        self._open_transport, self._measured_bits = self._new_transport(), None
        try:
            with self._transport.doing("be set up"):
                return self._set_up()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._open_transport is None:
            return
        try:
            with contextlib.suppress(DeviceError):
                self.stop()
            with contextlib.suppress(DeviceError), self._transport.doing("be reset"):
                if self._options.trigger:
                    self._transport.nodes.set("TriggerMode", "Off")
        finally:
            transport, self._open_transport, self._format = self._transport, None, None
            transport.close()

    def problems(self) -> list[str]:
        with self._transport.doing("describe itself"):
            return self._usb_problems()

    def strobe_problems(self) -> list[str]:
        return list(self._strobe_problems)

    def fastest_rate_hz(self, settings: VideoSettings) -> float:
        with self._transport.doing("tell its rates"):
            self._set_picture(settings)
            exposure_s = setup.set_exposure(self._transport.nodes, settings.exposure_s)
            return min(setup.fastest_rate_hz(self._transport.nodes), 1 / exposure_s)

    def configure(self, settings: VideoSettings) -> VideoFormat:
        if settings.exposure_s > 1 / settings.rate_hz:
            raise Unsupported(
                f"An exposure of {settings.exposure_s:g} s does not fit in a frame at "
                f"{settings.rate_hz:g} Hz. Shorten it, or lower the rate."
            )
        with self._transport.doing("take its settings"):
            pixel_format, region = self._set_picture(settings)
            black, white = self._levels(pixel_format)
            exposure_s = setup.set_exposure(self._transport.nodes, settings.exposure_s)
            rate_hz = setup.set_rate(self._transport.nodes, settings, self._options.trigger)
            gain_db = setup.set_gain(self._transport.nodes, settings.gain_db)
        bayer = setup.bayer_at(pixel_format, x=region[0], y=region[1])
        self._format = VideoFormat(
            rate_hz, exposure_s, gain_db, region, pixel_format, bayer, black, white
        )
        return self._format

    def start(self) -> None:
        with self._transport.doing("start"):
            if self._format is None or self._streaming:
                raise WrongState("Stop and configure the video camera before starting it.")
            self._begin()

    def next_frame(self, timeout_s: float) -> VideoFrame | None:
        with self._transport.doing("deliver a frame"):
            if self._format is None or not self._streaming:
                raise WrongState("The video camera is stopped. Start it first.")
            deadline = time.monotonic() + timeout_s
            while (frame := self._fetch(deadline, 1 / self._format.rate_hz)) is None:
                if time.monotonic() >= deadline:
                    return None
            return frame

    def stop(self) -> None:
        if self._streaming:
            self._streaming = False
            with self._transport.doing("stop"):
                self._transport.end()

    @property
    def _transport(self) -> Transport:
        if self._open_transport is None:
            raise NotConnected("The video camera is closed. Open it first.")
        return self._open_transport

    def _set_up(self) -> Identity:
        transport = self._transport
        attached = transport.attached()
        serial = _choose(attached, self._options.serial, transport.none_attached)
        transport.claim(serial)
        setup.reset(transport.nodes)
        self._strobe_problems = self._set_strobe()
        transport.prepare(self._options.buffers)
        return Identity(attached[serial], serial)

    def _set_strobe(self) -> list[str]:
        """This may make an edge, so it happens long before the panel is armed."""
        nodes, problems = self._transport.nodes, []
        try:
            setup.set_strobe(nodes, self._options)
        except (Unsupported, WrongState) as error:
            problems.append(f"The video camera cannot send its strobe to the panel. {error}")
        if nodes.has("SensorShutterMode") and nodes.get("SensorShutterMode", str) == "Rolling":
            problems.append(
                "The video camera has a rolling shutter, so its rows would see different codes. "
                "Use a global shutter."
            )
        return problems

    def _set_picture(self, settings: VideoSettings) -> tuple[str, setup.Region]:
        if self._streaming:
            raise WrongState("The video camera is filming. Stop it before changing its settings.")
        self._format, nodes = None, self._transport.nodes
        nodes.prefer("TriggerMode", "Off")
        pixel_format = setup.set_pixel_format(nodes, self._options.pixel_format)
        region, self._crop = setup.set_region(nodes, settings.region)
        setup.lift_throughput_limit(nodes)
        return pixel_format, region

    def _levels(self, pixel_format: str) -> tuple[int, int]:
        bits, black = setup.pixel_bits(pixel_format), self._options.black
        converted = setup.converter_bits(self._transport.nodes, pixel_format) or self._bits_in_use()
        if black is None:
            black = setup.black_level(self._transport.nodes, pixel_format)
        white = (2**converted - 1) << (bits - converted)
        if black >= white:
            raise Unsupported(
                f"black = {black} is not below {pixel_format}'s white of {white}. "
                "Correct it in station.toml."
            )
        return black, white

    def _bits_in_use(self) -> int:
        """From one frame's noise. A blank frame gives too few, which lowers white by 0.1%."""
        if self._measured_bits is None:
            setup.set_exposure(self._transport.nodes, _TRIAL_EXPOSURE_S)
            self._begin()
            try:
                while (frame := self._fetch(np.inf, 0)) is None or frame.pixels is None:
                    pass  # `_fetch` gives up on a camera that sends nothing whole.
            finally:
                self.stop()
            used = int(np.bitwise_or.reduce(frame.pixels, axis=None)) | 1 << 16
            self._measured_bits = max(17 - (used & -used).bit_length(), _LEAST_CONVERTER_BITS)
        return self._measured_bits

    def _usb_problems(self) -> list[str]:
        if not self._transport.on_usb:
            return []
        try:
            limit_mb = int(USB_MEMORY_FILE.read_text())
        except OSError:  # Only Linux has this limit.
            return []
        nodes = self._transport.nodes
        pixels = nodes.get("SensorWidth", int) * nodes.get("SensorHeight", int)
        needed_mb = min(2 * pixels * self._options.buffers / 2**20, _AMPLE_USB_MEMORY_MB)
        if limit_mb == 0 or limit_mb >= needed_mb:
            return []
        return [
            f"Linux allows USB buffers of {limit_mb} MB, and the video camera needs "
            f"{needed_mb:.0f}. Run `echo {_AMPLE_USB_MEMORY_MB} | sudo tee {USB_MEMORY_FILE}`."
        ]

    def _begin(self) -> None:
        self._waited_s = 0.0
        self._streaming = True  # Even if interrupted, so that `stop` makes sure.
        self._transport.begin()

    def _fetch(self, deadline: float, period_s: float) -> VideoFrame | None:
        began = time.monotonic()
        frame = self._transport.receive(max(min(deadline - began, _LONGEST_WAIT_S), 0), self._crop)
        whole = frame is not None and frame.pixels is not None
        self._waited_s = 0.0 if whole else self._waited_s + time.monotonic() - began
        # An unplugged camera may do nothing but time out.
        if self._waited_s > self._options.timeout_s + period_s:
            raise LinkLost(
                f"The video camera sent no whole frame for {self._waited_s:.1f} s. "
                "Check the cable, the link's bandwidth, and any trigger's wiring."
            )
        return frame


def _choose(attached: dict[str, str], serial: str | None, none_attached: str) -> str:
    if not attached:
        raise NotConnected(none_attached)
    if serial is None and len(attached) == 1:
        return next(iter(attached))
    if serial is not None and serial in attached:
        return serial
    listed = ", ".join(f"{number} ({model})" for number, model in attached.items())
    cause = (
        f"No video camera has serial {serial}" if serial else "Several video cameras are attached"
    )
    raise NotConnected(f"{cause}. Set `serial` in station.toml to one of: {listed}.")
