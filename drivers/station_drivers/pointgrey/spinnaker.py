"""PySpin: loading it, its errors, its nodes, and the order in which it must be let go."""

import contextlib
import importlib
import importlib.util
import re
import traceback
from collections.abc import Iterator
from typing import Any

from station_drivers.errors import (
    DeviceError,
    LibraryMissing,
    LinkLost,
    NotConnected,
    Unsupported,
    WrongState,
)

TIMEOUT = -1011
_ROUNDING = {"µs": 30.0, "dB": 0.2, "Hz": 0.01}  # How far a camera may move a small value.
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
    TIMEOUT: _GONE,
    -1012: _GONE,
    -1014: (Unsupported, "Use a camera that has this feature, such as a Blackfly S."),
    -2002: (Unsupported, "Choose a value within the camera's range."),
    -2006: (WrongState, "Close SpinView, and unplug the camera and plug it in again."),
}


def load() -> Any:
    try:
        return importlib.import_module("PySpin")
    except ImportError as error:
        if "numpy" in str(error).lower():
            remedy = "It was built for numpy 1: run `pip install 'capture-station[pointgrey]'`."
        else:
            remedy = (
                "Install the Spinnaker SDK and its spinnaker_python wheel from Teledyne FLIR, "
                "on the Python that the wheel names (3.10)."
            )
            if importlib.util.find_spec("pyspin"):
                remedy += " The installed `pyspin` from PyPI is something else: uninstall it."
        raise LibraryMissing(f"PySpin cannot be loaded ({error}). {remedy}") from None


def error_code(error: BaseException) -> int | None:
    if isinstance(code := getattr(error, "errorcode", None), int):
        return code
    return int(found[1]) if (found := re.search(r"\[(-\d+)\]\s*$", str(error))) else None


def forget(error: BaseException | None) -> None:
    """Clear a traceback's variables: PySpin aborts if a camera is alive at the release."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


@contextlib.contextmanager
def translated(spin: Any, doing: str) -> Iterator[None]:
    """Turn PySpin's errors into ours. `doing` completes "The video camera could not ..."."""
    try:
        yield
    except BaseException as error:
        forget(error)
        if not isinstance(error, spin.SpinnakerException):
            raise
        kind, remedy = _MEANINGS.get(error_code(error), (DeviceError, _GONE[1]))
        raise kind(f"The video camera could not {doing} ({error}). {remedy}") from None


class Nodes:
    """A GenICam node map. Values are bool, int, float, or the name of an entry."""

    def __init__(self, spin: Any, node_map: Any) -> None:
        self._spin, self._map = spin, node_map

    def has(self, name: str) -> bool:
        return bool(self._spin.IsAvailable(self._map.GetNode(name)))

    def writable(self, name: str) -> bool:
        return bool(self._spin.IsWritable(self._map.GetNode(name)))

    def text(self, name: str) -> str:
        return str(self._node(self._spin.CStringPtr, name).GetValue())

    def entry(self, name: str) -> str:
        return str(self._node(self._spin.CEnumerationPtr, name).GetCurrentEntry().GetSymbolic())

    def offers(self, name: str, entry: str) -> bool:
        return self.has(name) and bool(
            self._spin.IsReadable(
                self._node(self._spin.CEnumerationPtr, name).GetEntryByName(entry)
            )
        )

    def integer(self, name: str) -> Any:
        """The node itself, for GetValue, GetMin, GetMax and GetInc."""
        return self._node(self._spin.CIntegerPtr, name)

    def real(self, name: str) -> Any:
        return self._node(self._spin.CFloatPtr, name)

    def execute(self, name: str) -> None:
        self._node(self._spin.CCommandPtr, name).Execute()

    def set(self, name: str, value: bool | int | str) -> None:
        """Make a node hold exactly this value. One that is locked may already do so."""
        if self._get(name, value) != value:
            self._require_writable(name)
            if isinstance(value, str):
                self._select(name, value)
            else:
                self._exact(name, value).SetValue(value)
        if (held := self._get(name, value)) != value:
            raise WrongState(
                f"The video camera kept {name} at {held} instead of {value}. "
                "Load its default user set in SpinView."
            )

    def prefer(self, name: str, value: bool | int | str) -> None:
        """Set a node that only some models have."""
        if self.has(name):
            self.set(name, value)

    def set_real(self, name: str, value: float, unit: str) -> float:
        """Set a value that the camera may round, and return what it holds."""
        self._require_writable(name)
        node = self.real(name)
        low, high = node.GetMin(), node.GetMax()
        if not low <= value <= high:
            raise Unsupported(
                f"The video camera's {name} can be {low:g} to {high:g} {unit} with these settings, "
                f"not {value:g}. Change the rate, exposure, gain or region in the plan."
            )
        node.SetValue(float(value))
        held = float(node.GetValue())
        if abs(held - value) > max(0.02 * abs(value), _ROUNDING[unit]):
            raise WrongState(
                f"The video camera kept {name} at {held:g} {unit} instead of {value:g}. "
                "Load its default user set in SpinView."
            )
        return held

    def _node(self, wrap: Any, name: str) -> Any:
        self._require(name)
        return wrap(self._map.GetNode(name))

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise Unsupported(
                f"The video camera has no {name}, which is essential. Use a Blackfly S or the like."
            )

    def _exact(self, name: str, like: bool | int) -> Any:
        return (
            self._node(self._spin.CBooleanPtr, name)
            if isinstance(like, bool)
            else self.integer(name)
        )

    def _get(self, name: str, like: bool | int | str) -> object:
        return self.entry(name) if isinstance(like, str) else self._exact(name, like).GetValue()

    def _select(self, name: str, entry: str) -> None:
        if not self.offers(name, entry):
            raise Unsupported(
                f"The video camera offers no {entry} for {name}. Correct that in station.toml."
            )
        node = self._node(self._spin.CEnumerationPtr, name)
        node.SetIntValue(node.GetEntryByName(entry).GetValue())

    def _require_writable(self, name: str) -> None:
        self._require(name)
        if not self.writable(name):
            raise WrongState(f"The video camera's {name} is locked. {_MEANINGS[-2006][1]}")


class Connection:
    """Holds the only reference to a camera, so that it can be dropped before the release."""

    def __init__(self) -> None:
        self.spin = load()
        self.camera: Any = None
        with translated(self.spin, "be looked for"):
            self._system = self.spin.System.GetInstance()
            self._cameras = self._system.GetCameras()

    def attached(self) -> dict[str, str]:
        """Each camera's model, by serial number."""
        found = {}
        for index in range(self._cameras.GetSize()):
            nodes = Nodes(self.spin, self._cameras.GetByIndex(index).GetTLDeviceNodeMap())
            found[nodes.text("DeviceSerialNumber")] = nodes.text("DeviceModelName")
        return found

    def claim(self, serial: str) -> None:
        self.camera = self._cameras.GetBySerial(serial)
        self.camera.Init()

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.spin, self.camera.GetNodeMap())

    @property
    def stream(self) -> Nodes:
        return Nodes(self.spin, self.camera.GetTLStreamNodeMap())

    @property
    def transport(self) -> Nodes:
        return Nodes(self.spin, self.camera.GetTLDeviceNodeMap())

    def close(self) -> None:
        if self.camera is not None:
            with contextlib.suppress(DeviceError), translated(self.spin, "be let go"):
                self.camera.DeInit()
        self.camera = None
        with contextlib.suppress(DeviceError), translated(self.spin, "be let go"):
            self._cameras.Clear()
            self._system.ReleaseInstance()
