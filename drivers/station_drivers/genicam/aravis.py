"""GigE Vision and USB3 Vision cameras of any maker, through Aravis."""

import contextlib
import importlib
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from station_drivers.errors import (
    DeviceError,
    LibraryMissing,
    LinkLost,
    NotConnected,
    Unsupported,
    WrongState,
)
from station_drivers.genicam.camera import GenICamCamera, Transport
from station_drivers.genicam.nodes import UNLOCK, Nodes, Value, forget
from station_drivers.genicam.setup import GenICamOptions
from station_drivers.interfaces import VideoFrame

log = logging.getLogger(__name__)

_BUFFER_BYTES = 1_000_000_000
_GONE = LinkLost, "Check the camera's cable and power."
_TAKEN = NotConnected, "Close any other program that uses it, and wait some seconds."
_ABSENT = (
    NotConnected,
    ("Check its cable, its power and `address` in station.toml. On USB it needs a udev rule."),
)
_MEANINGS: dict[str, tuple[type[DeviceError], str]] = {
    "NOT_FOUND": _ABSENT,
    "GENICAM_NOT_FOUND": _ABSENT,
    "NOT_CONTROLLER": _TAKEN,
    "PROTOCOL_ERROR_ACCESS_DENIED": _TAKEN,
    "NOT_CONNECTED": _GONE,
    "TIMEOUT": _GONE,
    "TRANSFER_ERROR": _GONE,
    "PROTOCOL_ERROR_WRITE_PROTECT": (WrongState, UNLOCK),
}
_OTHERWISE = Unsupported, "Try that feature in Aravis's arv-tool, or the maker's viewer."
_KINDS = {bool: "boolean", int: "integer", float: "float", str: "string"}


class AravisOptions(GenICamOptions):
    address: str | None = Field(None, pattern=r"^\d{1,3}(\.\d{1,3}){3}$")
    """A GigE camera's IPv4 address. Without one, USB and every network are searched."""


class AravisCamera(GenICamCamera):
    Options = AravisOptions

    def __init__(self, options: AravisOptions) -> None:
        super().__init__(options)
        self._address = options.address

    def _new_transport(self) -> Transport:
        return _Aravis(self._address)


class _AravisNodes(Nodes):
    def __init__(self, aravis: Any, device: Any) -> None:
        self._aravis, self._device = aravis, device

    def has(self, name: str) -> bool:
        node = self._device.get_feature(name)
        return node is not None and node.is_implemented() and node.is_available()

    def writable(self, name: str) -> bool:
        if not self.has(name) or (node := self._device.get_feature(name)).is_locked():
            return False
        return bool(node.get_actual_access_mode() != self._aravis.GcAccessMode.RO)

    def offers(self, name: str, entry: str) -> bool:
        entries = self._device.dup_available_enumeration_feature_values_as_strings
        return self.has(name) and entry in entries(name)

    def unit(self, name: str) -> str:
        return str(self._device.get_feature(name).get_unit() or "")

    def execute(self, name: str) -> None:
        self._device.execute_command(name)

    def _read(self, name: str, kind: type[Value]) -> Any:
        return getattr(self._device, f"get_{_KINDS[kind]}_feature_value")(name)

    def _write(self, name: str, value: Value) -> None:
        getattr(self._device, f"set_{_KINDS[type(value)]}_feature_value")(name, value)

    def _bounds(self, name: str, kind: type[Value]) -> tuple[Any, Any]:
        low, high = getattr(self._device, f"get_{_KINDS[kind]}_feature_bounds")(name)
        return low, high

    def _increment(self, name: str) -> int:
        return int(self._device.get_integer_feature_increment(name))


class _Aravis(Transport):
    none_attached = (
        "Aravis finds no camera. Check its cable and power. On USB it needs a udev rule, and on "
        "GigE an address in this computer's subnet and no firewall in between."
    )

    def __init__(self, address: str | None) -> None:
        self._aravis, self._error = _load()
        self._address = address
        self._ids: dict[str, str] = {}
        self._camera: Any = None
        self._stream: Any = None
        self._buffers = 0

    @contextlib.contextmanager
    def doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            forget(error)
            if isinstance(error, self._error):
                raise self._translated(error, what) from None
            raise

    def attached(self) -> dict[str, str]:
        aravis = self._aravis
        if self._address:
            aravis.disable_interface("USB3Vision")  # Or it would be searched for that name first.
            self._connect(self._address)
            return {self._camera.get_device_serial_number(): self._camera.get_model_name()}
        aravis.enable_interface("USB3Vision")
        aravis.update_device_list()
        numbers = {aravis.get_device_serial_nbr(n): n for n in range(aravis.get_n_devices())}
        self._ids = {serial: aravis.get_device_id(n) for serial, n in numbers.items()}
        return {serial: aravis.get_device_model(n) for serial, n in numbers.items()}

    def claim(self, serial: str) -> None:
        if self._camera is None:
            self._connect(self._ids[serial])
        if not self.on_usb and not self._camera.get_device().is_controller():
            raise NotConnected(f"Another program controls the video camera. {_TAKEN[1]}")

    @property
    def nodes(self) -> Nodes:
        if self._camera is None:
            raise NotConnected(self.none_attached)
        return _AravisNodes(self._aravis, self._camera.get_device())

    @property
    def on_usb(self) -> bool:
        return bool(self._camera.is_uv_device())

    def prepare(self, buffers: int) -> None:
        self._buffers = buffers
        self.nodes.prefer("ChunkModeActive", False)

    def begin(self) -> None:
        self._stream = self._camera.create_stream(None, None)
        if not self.on_usb:
            self._stream.props.socket_buffer = self._aravis.GvStreamSocketBuffer.AUTO
        payload = self._camera.get_payload()
        for _ in range(max(min(self._buffers, _BUFFER_BYTES // payload), 3)):
            self._stream.push_buffer(self._aravis.Buffer.new_allocate(payload))
        self._camera.start_acquisition()

    def receive(self, wait_s: float, crop: tuple[slice, slice]) -> VideoFrame | None:
        if (buffer := self._stream.timeout_pop_buffer(round(wait_s * 1e6))) is None:
            return None
        try:
            whole = buffer.get_status() == self._aravis.BufferStatus.SUCCESS
            pixels = _pixels(buffer)[crop].copy() if whole else None
            return VideoFrame(buffer.get_frame_id(), buffer.get_timestamp() / 1e9, pixels)
        finally:
            self._stream.push_buffer(buffer)

    def end(self) -> None:
        try:
            self._camera.stop_acquisition()
            if self._stream is not None and any(losses := self._stream.get_statistics()[1:]):
                log.info("The video camera had %d broken frames and %d underruns.", *losses)
        finally:
            self._stream = None

    def close(self) -> None:
        self._stream = self._camera = None

    def _connect(self, name: str) -> None:
        try:
            self._camera = self._aravis.Camera.new(name)
        except self._error as error:
            raise NotConnected(
                f"The video camera {name} cannot be opened ({error.message}). {_ABSENT[1]}"
            ) from None

    def _translated(self, error: Any, what: str) -> DeviceError:
        codes, domain = self._aravis.DeviceError, self._aravis.device_error_quark()
        found = (m for name, m in _MEANINGS.items() if error.matches(domain, getattr(codes, name)))
        kind, remedy = next(found, _OTHERWISE)
        return kind(f"The video camera could not {what} ({error.message}). {remedy}")


def _pixels(buffer: Any) -> np.ndarray:
    """(y, x) or (y, x, RGB), without any padding after the rows."""
    _, _, width, height = buffer.get_image_region()
    pixel_bytes = (buffer.get_image_pixel_format() >> 16 & 0xFF) // 8
    row_bytes = width * pixel_bytes + buffer.get_image_padding()[0]
    data = buffer.get_image_data()
    if pixel_bytes == 3:
        return np.ndarray((height, width, 3), np.uint8, data, strides=(row_bytes, 3, 1))
    return np.ndarray((height, width), f"<u{pixel_bytes}", data, strides=(row_bytes, pixel_bytes))


def _load() -> tuple[Any, Any]:
    """The library, and the class of its errors."""
    try:
        importlib.import_module("gi").require_version("Aravis", "0.8")
        aravis, glib = (importlib.import_module(f"gi.repository.{n}") for n in ("Aravis", "GLib"))
    except (ImportError, ValueError) as error:
        raise LibraryMissing(
            f"Aravis cannot be loaded ({error}). Install Aravis 0.8 (on Debian and Ubuntu, "
            "gir1.2-aravis-0.8), and run `pip install 'capture-station[aravis]'`."
        ) from None
    return aravis, glib.Error
