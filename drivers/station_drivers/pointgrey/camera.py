"""The Point Grey driver."""

import contextlib
import logging
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from station_drivers.errors import DeviceError, LinkLost, NotConnected, WrongState
from station_drivers.interfaces import (
    Attached,
    Identity,
    VideoCamera,
    VideoFormat,
    VideoFrame,
    VideoSettings,
)
from station_drivers.pointgrey import setup
from station_drivers.pointgrey.setup import PointGreyOptions
from station_drivers.pointgrey.spinnaker import TIMEOUT, Connection, error_code, forget, translated

log = logging.getLogger(__name__)

USB_MEMORY_FILE = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
_AMPLE_USB_MEMORY_MB = 1000
_LONGEST_WAIT_S = 0.2  # Ctrl-C cannot interrupt PySpin, so it waits in slices.
_COUNTERS = ("StreamLostFrameCount", "StreamDroppedFrameCount", "StreamIncompleteFrameCount")


class PointGreyCamera(VideoCamera):
    """No method keeps the PySpin camera in a variable: see `Connection`."""

    Options = PointGreyOptions

    def __init__(self, options: PointGreyOptions) -> None:
        self._options = options
        self._open_connection: Connection | None = None
        self._format: VideoFormat | None = None
        self._crop = slice(None), slice(None)
        self._chunks = self._streaming = False
        self._waited_s = 0.0

    @classmethod
    def discover(cls) -> list[Attached]:
        with (
            contextlib.closing(Connection()) as connection,
            translated(connection.spin, "be listed"),
        ):
            return [Attached(model, {"serial": s}) for s, model in connection.attached().items()]

    def open(self) -> Identity:
        self.close()
        self._open_connection = Connection()
        try:
            with self._doing("be set up"):
                return self._set_up()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._open_connection is None:
            return
        try:
            with contextlib.suppress(DeviceError):
                self.stop()
            with contextlib.suppress(DeviceError), self._doing("be reset"):
                if self._connection.camera is not None:
                    self._connection.nodes.set("TriggerMode", "Off")
        finally:
            connection, self._open_connection, self._format = self._connection, None, None
            connection.close()

    def problems(self) -> list[str]:
        with self._doing("describe itself"):
            return self._usb_problems() + self._shutter_problems()

    def configure(self, settings: VideoSettings) -> VideoFormat:
        if self._streaming:
            raise WrongState("The video camera is filming. Stop it before changing its settings.")
        self._format = None
        with self._doing("take its settings"):
            self._format, self._crop = setup.apply(self._connection.nodes, settings, self._options)
        return self._format

    def start(self) -> None:
        with self._doing("start"):
            if self._format is None or self._streaming:
                raise WrongState("Stop and configure the video camera before starting it.")
            self._waited_s = 0.0
            self._streaming = True  # Even if interrupted, so that `stop` makes sure.
            self._connection.camera.BeginAcquisition()

    def next_frame(self, timeout_s: float) -> VideoFrame | None:
        with self._doing("deliver a frame"):
            if self._format is None or not self._streaming:
                raise WrongState("The video camera is stopped. Start it first.")
            deadline = time.monotonic() + timeout_s
            while (frame := self._fetch(deadline, self._format.rate_hz)) is None:
                if time.monotonic() >= deadline:
                    return None
            return frame

    def stop(self) -> None:
        if self._streaming:
            self._streaming = False
            with self._doing("stop"):
                self._connection.camera.EndAcquisition()
                self._log_losses()

    @property
    def _connection(self) -> Connection:
        if self._open_connection is None:
            raise NotConnected("The video camera is closed. Open it first.")
        return self._open_connection

    def _doing(self, what: str) -> AbstractContextManager[None]:
        return translated(self._connection.spin, what)

    def _set_up(self) -> Identity:
        attached = self._connection.attached()
        serial = _choose(attached, self._options.serial)
        self._connection.claim(serial)
        nodes = self._connection.nodes
        setup.reset(nodes)
        setup.set_strobe(
            nodes, self._options
        )  # May make an edge, so long before the panel is armed.
        self._chunks = setup.set_chunks(nodes)
        setup.set_buffers(self._connection.stream, self._options.buffers)
        return Identity(attached[serial], serial)

    def _usb_problems(self) -> list[str]:
        if self._connection.transport.entry("DeviceType") not in ("USB3Vision", "U3V"):
            return []
        try:
            limit_mb = int(USB_MEMORY_FILE.read_text())
        except OSError:  # Only Linux has this limit.
            return []
        nodes = self._connection.nodes
        pixels = nodes.integer("SensorWidth").GetValue() * nodes.integer("SensorHeight").GetValue()
        needed_mb = min(2 * pixels * self._options.buffers / 2**20, _AMPLE_USB_MEMORY_MB)
        if limit_mb == 0 or limit_mb >= needed_mb:
            return []
        return [
            f"Linux allows USB buffers of {limit_mb} MB, and the video camera needs "
            f"{needed_mb:.0f}. Run `echo {_AMPLE_USB_MEMORY_MB} | sudo tee {USB_MEMORY_FILE}`."
        ]

    def _shutter_problems(self) -> list[str]:
        nodes = self._connection.nodes
        if nodes.has("SensorShutterMode") and nodes.entry("SensorShutterMode") == "Rolling":
            return [
                "The video camera has a rolling shutter, so its rows would see different codes. "
                "Use a global shutter."
            ]
        return []

    def _fetch(self, deadline: float, rate_hz: float) -> VideoFrame | None:
        began = time.monotonic()
        frame = self._receive(min(deadline - began, _LONGEST_WAIT_S))
        self._waited_s = 0.0 if frame else self._waited_s + time.monotonic() - began
        # An unplugged camera may do nothing but time out.
        if self._waited_s > self._options.timeout_s + 1 / rate_hz:
            raise LinkLost(
                f"The video camera sent no whole frame for {self._waited_s:.1f} s. "
                "Check the cable, the link's bandwidth, and any trigger's wiring."
            )
        return frame

    def _receive(self, wait_s: float) -> VideoFrame | None:
        try:
            image = self._connection.camera.GetNextImage(max(1, round(1000 * wait_s)))
        except self._connection.spin.SpinnakerException as error:
            if error_code(error) != TIMEOUT:
                raise
            forget(error)
            return None
        try:
            return self._copy(image)
        finally:
            image.Release()

    def _copy(self, image: Any) -> VideoFrame | None:
        pixels = None if image.IsIncomplete() else image.GetNDArray()[self._crop].copy()
        if not self._chunks:
            return VideoFrame(image.GetFrameID(), image.GetTimeStamp() / 1e9, pixels)
        if pixels is None:
            # Its chunks are unreadable, and the transport may count differently: leave a gap.
            log.info("A frame came incomplete, with status %s.", image.GetImageStatus())
            return None
        chunk = image.GetChunkData()
        return VideoFrame(chunk.GetFrameID(), chunk.GetTimestamp() / 1e9, pixels)

    def _log_losses(self) -> None:
        stream = self._connection.stream
        for name in filter(stream.has, _COUNTERS):
            if count := stream.integer(name).GetValue():
                log.info("The video camera's %s is %d.", name, count)


def _choose(attached: dict[str, str], serial: str | None) -> str:
    if not attached:
        raise NotConnected(
            "No Point Grey camera is attached. Check its cable and power; on Linux, join the group "
            "flirimaging. FireWire models do not work with Spinnaker."
        )
    if serial is None and len(attached) == 1:
        return next(iter(attached))
    if serial is not None and serial in attached:
        return serial
    listed = ", ".join(f"{number} ({model})" for number, model in attached.items())
    cause = (
        f"No video camera has serial {serial}" if serial else "Several video cameras are attached"
    )
    raise NotConnected(f"{cause}. Set `serial` in station.toml to one of: {listed}.")
