"""Point Grey (FLIR) cameras, through the vendor's PySpin."""

import contextlib
import importlib
import importlib.util
import logging
import platform
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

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
from station_drivers.interfaces import VideoFrame

log = logging.getLogger(__name__)

_TIMEOUT = -1011
_COUNTERS = ("StreamLostFrameCount", "StreamDroppedFrameCount", "StreamIncompleteFrameCount")
_GONE = LinkLost, "Check the camera's cable and power."
_TAKEN = (
    NotConnected,
    "Close SpinView and any other program that uses it; on Linux, join the group flirimaging.",
)
_MEANINGS: dict[int | None, tuple[type[DeviceError], str]] = {
    -1002: _GONE,
    -1004: _TAKEN,
    -1005: _TAKEN,
    -1006: _GONE,
    -1010: _GONE,
    _TIMEOUT: _GONE,
    -1012: _GONE,
    -1014: (Unsupported, "Use a camera that has this feature, such as a Blackfly S."),
    -2002: (Unsupported, "Choose a value within the camera's range."),
    -2006: (WrongState, UNLOCK),
}
_POINTERS = {bool: "CBooleanPtr", int: "CIntegerPtr", float: "CFloatPtr", str: "CEnumerationPtr"}


class PointGreyCamera(GenICamCamera):
    def _new_transport(self) -> Transport:
        return _Spinnaker()


class _SpinnakerNodes(Nodes):
    def __init__(self, spin: Any, node_map: Any) -> None:
        self._spin, self._map = spin, node_map

    def has(self, name: str) -> bool:
        return bool(self._spin.IsAvailable(self._map.GetNode(name)))

    def writable(self, name: str) -> bool:
        return bool(self._spin.IsWritable(self._map.GetNode(name)))

    def offers(self, name: str, entry: str) -> bool:
        return self.has(name) and self._spin.IsReadable(self._node(name, str).GetEntryByName(entry))

    def unit(self, name: str) -> str:
        return str(self._node(name, float).GetUnit())

    def text(self, name: str) -> str:
        return str(self._spin.CStringPtr(self._map.GetNode(name)).GetValue())

    def execute(self, name: str) -> None:
        self._spin.CCommandPtr(self._map.GetNode(name)).Execute()

    def _read(self, name: str, kind: type[Value]) -> Any:
        node = self._node(name, kind)
        return node.GetCurrentEntry().GetSymbolic() if kind is str else node.GetValue()

    def _write(self, name: str, value: Value) -> None:
        node = self._node(name, type(value))
        if isinstance(value, str):
            node.SetIntValue(node.GetEntryByName(value).GetValue())
        else:
            node.SetValue(value)

    def _bounds(self, name: str, kind: type[Value]) -> tuple[Any, Any]:
        return self._node(name, kind).GetMin(), self._node(name, kind).GetMax()

    def _increment(self, name: str) -> int:
        return int(self._node(name, int).GetInc())

    def _node(self, name: str, kind: type[Value]) -> Any:
        return getattr(self._spin, _POINTERS[kind])(self._map.GetNode(name))


class _Spinnaker(Transport):
    """PySpin aborts if a camera is alive at its release, so no method keeps one in a variable."""

    none_attached = (
        "No Point Grey camera is attached. Check its cable and power; on Linux, join the group "
        "flirimaging. FireWire models do not work with Spinnaker."
    )

    def __init__(self) -> None:
        self._spin = _load()
        self._camera: Any = None
        self._chunks = False
        with self.doing("be looked for"):
            self._system = self._spin.System.GetInstance()
            self._cameras = self._system.GetCameras()

    @contextlib.contextmanager
    def doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            forget(error)
            if not isinstance(error, self._spin.SpinnakerException):
                raise
            kind, remedy = _MEANINGS.get(_error_code(error), (DeviceError, _GONE[1]))
            raise kind(f"The video camera could not {what} ({error}). {remedy}") from None

    def attached(self) -> dict[str, str]:
        found = {}
        for index in range(self._cameras.GetSize()):
            nodes = self._nodes(self._cameras.GetByIndex(index).GetTLDeviceNodeMap())
            found[nodes.text("DeviceSerialNumber")] = nodes.text("DeviceModelName")
        return found

    def claim(self, serial: str) -> None:
        self._camera = self._cameras.GetBySerial(serial)
        self._camera.Init()

    @property
    def nodes(self) -> Nodes:
        if self._camera is None:
            raise NotConnected(self.none_attached)
        return self._nodes(self._camera.GetNodeMap())

    @property
    def on_usb(self) -> bool:
        link = self._nodes(self._camera.GetTLDeviceNodeMap()).get("DeviceType", str)
        return link in ("USB3Vision", "U3V")

    def prepare(self, buffers: int) -> None:
        self._chunks = _set_chunks(self.nodes)
        stream = self._nodes(self._camera.GetTLStreamNodeMap())
        stream.set("StreamBufferHandlingMode", "OldestFirst")  # Every other mode discards frames.
        stream.set("StreamBufferCountMode", "Manual")
        most = stream.bounds("StreamBufferCountManual", int)[1]
        stream.set("StreamBufferCountManual", min(buffers, most))

    def begin(self) -> None:
        self._camera.BeginAcquisition()

    def receive(self, wait_s: float, crop: tuple[slice, slice]) -> VideoFrame | None:
        try:
            image = self._camera.GetNextImage(max(1, round(1000 * wait_s)))
        except self._spin.SpinnakerException as error:
            if _error_code(error) != _TIMEOUT:
                raise
            forget(error)
            return None
        try:
            return self._copy(image, crop)
        finally:
            image.Release()

    def end(self) -> None:
        self._camera.EndAcquisition()
        stream = self._nodes(self._camera.GetTLStreamNodeMap())
        for name in filter(stream.has, _COUNTERS):
            if count := stream.get(name, int):
                log.info("The video camera's %s is %d.", name, count)

    def close(self) -> None:
        if self._camera is not None:
            with contextlib.suppress(DeviceError), self.doing("be let go"):
                self._camera.DeInit()
        self._camera = None
        with contextlib.suppress(DeviceError), self.doing("be let go"):
            self._cameras.Clear()
            self._system.ReleaseInstance()

    def _nodes(self, node_map: Any) -> _SpinnakerNodes:
        return _SpinnakerNodes(self._spin, node_map)

    def _copy(self, image: Any, crop: tuple[slice, slice]) -> VideoFrame | None:
        pixels = None if image.IsIncomplete() else image.GetNDArray()[crop].copy()
        if not self._chunks:
            return VideoFrame(image.GetFrameID(), image.GetTimeStamp() / 1e9, pixels)
        if pixels is None:
            # Its chunks are unreadable, and the transport may count differently: leave a gap.
            log.info("A frame came incomplete, with status %s.", image.GetImageStatus())
            return None
        chunk = image.GetChunkData()
        return VideoFrame(chunk.GetFrameID(), chunk.GetTimestamp() / 1e9, pixels)


def _set_chunks(nodes: Nodes) -> bool:
    """Whether frames now carry their id and time. If not, the transport's must do."""
    wanted = ("FrameID", "Timestamp")
    if not nodes.has("ChunkModeActive"):
        return False
    nodes.set("ChunkModeActive", True)
    if not all(nodes.offers("ChunkSelector", chunk) for chunk in wanted):
        nodes.set("ChunkModeActive", False)
        return False
    for chunk in wanted:
        nodes.set("ChunkSelector", chunk)
        nodes.set("ChunkEnable", True)
    return True


def _load() -> Any:
    try:
        return importlib.import_module("PySpin")
    except (ImportError, ValueError) as error:  # numpy reports some mismatches as ValueError.
        if "numpy" in str(error).lower():
            remedy = (
                "Its wheel for Python 3.10 needs numpy 1, and that for 3.12 numpy 2. This is "
                f"Python {platform.python_version()} with numpy {np.__version__}: "
                "run `pip install 'capture-station[pointgrey]'`."
            )
        else:
            remedy = (
                "Install the Spinnaker SDK and its spinnaker_python wheel from Teledyne FLIR, on "
                'the Python that the wheel names (3.10 or 3.12), or use driver = "aravis".'
            )
            if importlib.util.find_spec("pyspin"):
                remedy += " The installed `pyspin` from PyPI is something else: uninstall it."
        raise LibraryMissing(f"PySpin cannot be loaded ({error}). {remedy}") from None


def _error_code(error: BaseException) -> int | None:
    if isinstance(code := getattr(error, "errorcode", None), int):
        return code
    return int(found[1]) if (found := re.search(r"\[(-\d+)\]\s*$", str(error))) else None
