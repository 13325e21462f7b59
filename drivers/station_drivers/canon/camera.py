"""The Canon driver."""

import contextlib
import logging
import math
import time
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import Field

from station_drivers.canon import widgets
from station_drivers.canon.link import BodyBusy, Link
from station_drivers.canon.widgets import Widget
from station_drivers.errors import DeviceError, LinkLost, NotConnected, WrongState
from station_drivers.interfaces import (
    Attached,
    CameraFile,
    Choices,
    DriverOptions,
    Exposure,
    FileFormat,
    Identity,
    StillCamera,
)

log = logging.getLogger(__name__)
T = TypeVar("T")

_FILE_KINDS: dict[FileFormat, set[str]] = {
    "raw": {"RAW"},
    "jpeg": {"JPEG"},
    "both": {"RAW", "JPEG"},
}
_BUSY_PAUSES = (1, 2, 4, 8, 16, 32)
# A large focus step is at least this many small ones. Lenses differ, so it errs low.
_LARGE_STEP_COUNTS = 8


class CanonOptions(DriverOptions):
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    """Which body, if several are attached."""
    address: str | None = Field(None, pattern=r"^[\w.-]+(:\d+:\d+)?$")
    """HOST or HOST:PORT:EVENT_PORT of a body on a network. Bodies on USB are found without it."""
    step_pause_s: float = Field(0.1, ge=0, le=10)
    """Time for the lens to finish a small step, since it drops steps that come too soon."""
    busy_pause_s: float = Field(0.1, ge=0, le=10)
    """The first wait for a busy body. It doubles for each of six tries."""
    timeout_s: float = Field(20.0, gt=0, le=600)
    """The longest wait for an answer, or for a photo's files after its exposure."""


class CanonCamera(StillCamera):
    Options = CanonOptions

    def __init__(self, options: CanonOptions) -> None:
        self._options = options
        self._open_link: Link | None = None
        self._serial = ""
        # Kept when a close fails, so that after reconnecting we still restore the owner's values.
        self._found: dict[tuple[str, str], str | int] = {}
        self._format: FileFormat | None = None
        self._exposure_s = 0.0
        self._live = False

    @classmethod
    def discover(cls) -> list[Attached]:
        with contextlib.closing(Link(CanonOptions().timeout_s)) as link:
            bodies = _usb_bodies(link)
            if len(bodies) == 1:
                return [Attached(f"{model} on {port}", {}) for model, port in bodies]
            return [
                Attached(f"{model} on {port}", {"serial": _serial_at(link, model, port)})
                for model, port in bodies
            ]

    def open(self) -> Identity:
        self.close()
        self._open_link = Link(self._options.timeout_s)
        try:
            identity = self._connect()
            # The library remembers this in a file of the user's, so it could be anything.
            self._change("capturetarget", "Internal RAM")
        except BaseException:
            self.close()
            raise
        return identity

    def close(self) -> None:
        if self._open_link is None:
            return
        try:
            self._restore()
            self._link.call("disconnect", "disconnect")
        except DeviceError as error:
            log.info("Closed the camera without putting back all of its settings. %s", error)
        finally:
            self._link.close()
            self._open_link, self._format, self._live, self._serial = None, None, False, ""

    def problems(self) -> list[str]:
        return widgets.problems(self._read)

    def choices(self) -> Choices:
        f_numbers, exposures_s, isos = (
            tuple(widgets.values(self._read(name))) for name in ("aperture", "shutterspeed", "iso")
        )
        return Choices(f_numbers, exposures_s, tuple(map(round, isos)))

    def set_format(self, file_format: FileFormat) -> None:
        self._change("imageformat", widgets.format_label(file_format, self._read("imageformat")))
        self._format = file_format
        balance = self._read("whitebalance")
        if file_format != "raw" and balance and balance.value in ("Auto", "AWB White"):
            self._change("whitebalance", "Daylight")  # Or each JPEG would have its own colours.

    def set_exposure(self, exposure: Exposure) -> None:
        labels = {
            name: widgets.label_of(value, self._read(name), quantity)
            for name, value, quantity in (
                ("iso", exposure.iso, "ISO"),
                ("aperture", exposure.f_number, "f-number"),
                ("shutterspeed", exposure.exposure_s, "exposure time"),
            )
        }
        for name, label in labels.items():
            self._change(name, label)
        self._exposure_s = exposure.exposure_s

    def drive_focus(self, counts: int) -> None:
        self._step("Far 1" if counts > 0 else "Near 1", abs(counts), self._options.step_pause_s)

    def overdrive_focus(self, counts: int) -> None:
        steps = math.ceil(abs(counts) / _LARGE_STEP_COUNTS)
        self._step("Far 3" if counts > 0 else "Near 3", steps, 2 * self._options.step_pause_s)

    def preview(self) -> bytes:
        self._enter_live_view()
        self._fetch_preview()  # The body may have made this one before the last command.
        return self._fetch_preview()

    def shoot(self) -> list[CameraFile]:
        if self._format is None:
            self.set_format("raw")
        assert self._format is not None
        self._patiently(self._release)
        self._live = False
        return self._collect(_FILE_KINDS[self._format])

    def keep_alive(self) -> None:
        self._drain()  # The library sends its keep-alive while it waits for events.

    @property
    def _link(self) -> Link:
        if self._open_link is None:
            raise NotConnected("The camera is closed. Open it first.")
        return self._open_link

    def _connect(self) -> Identity:
        model, port = self._locate()
        try:
            self._link.call("be reached", "connect", model, port)
        except LinkLost as error:
            raise NotConnected(str(error)) from None
        self._serial = _serial(self._link)
        if self._options.serial not in (None, self._serial):
            raise NotConnected(
                f"The camera has serial {self._serial}, not {self._options.serial}. "
                "Attach the right body, or correct `serial` in station.toml."
            )
        model, lens, firmware = (
            widget.value if (widget := self._read(name)) else "unknown"
            for name in ("cameramodel", "lensname", "deviceversion")
        )
        return Identity(model, self._serial, details={"lens": lens, "firmware": firmware})

    def _locate(self) -> tuple[str | None, str]:
        """The model and port. A USB port changes with each replugging, so it is never stored."""
        if self._options.address:
            return None, f"ptpip:{self._options.address}"
        bodies = _usb_bodies(self._link)
        if not bodies:
            raise NotConnected(
                "No Canon camera is attached. Switch it on, wake it, check its USB cable, and turn "
                "its Wi-Fi off."
            )
        if len(bodies) == 1:
            return bodies[0]
        by_serial = {_serial_at(self._link, *body): body for body in bodies}
        if self._options.serial in by_serial:
            return by_serial[self._options.serial]
        listed = ", ".join(f"{model} (serial {serial})" for serial, (model, _) in by_serial.items())
        raise NotConnected(f"Several cameras are attached: {listed}. Set `serial` to one of these.")

    def _patiently(self, command: Callable[[], T]) -> T:
        """Repeat while the body is busy. After any other failure the command may have happened."""
        for pause in _BUSY_PAUSES:
            with contextlib.suppress(BodyBusy):
                return command()
            self._drain()  # A body stays busy until its files have been fetched.
            time.sleep(pause * self._options.busy_pause_s)
        return command()

    def _read(self, name: str) -> Widget | None:
        found = self._link.call(f"report its {name}", "read", name)
        return found and Widget(*found)

    def _write(self, name: str, value: str | int) -> None:
        self._patiently(lambda: self._link.call(f"set {name} to {value}", "write", name, value))

    def _change(self, name: str, label: str) -> None:
        self._note(name)
        self._write(name, label)

    def _note(self, name: str) -> None:
        """Remember the owner's value, to be put back."""
        key = self._serial, name
        if key not in self._found and (old := self._read(name)) and old.value in old.choices:
            self._found[key] = old.value

    def _restore(self) -> None:
        for serial, name in reversed(list(self._found)):
            if serial == self._serial:
                try:
                    self._write(name, self._found[serial, name])
                except LinkLost:
                    raise
                except DeviceError as error:
                    log.warning("%s Its %s was not put back.", error, name)
                del self._found[serial, name]

    def _enter_live_view(self) -> None:
        """Focus steps are ignored until a preview has been fetched, after every photo anew."""
        if not self._live:
            self._note("evfmode")  # The menu's live view switch, which a preview turns on.
            self._found[self._serial, "viewfinder"] = 0
            self._write("viewfinder", 1)
            self._fetch_preview()
            self._live = True

    def _fetch_preview(self) -> bytes:
        return self._patiently(lambda: self._link.call("show live view", "preview"))

    def _step(self, label: str, steps: int, pause_s: float) -> None:
        for _ in range(steps):
            self._enter_live_view()
            self._write("manualfocusdrive", label)
            time.sleep(pause_s)

    def _release(self) -> None:
        self._drain()  # So that no earlier file can pass for this photo's.
        button = self._read("eosremoterelease")
        if button is None:
            # A 40D. It refocuses on release unless it is in live view.
            self._enter_live_view()
            self._link.call("take the photo", "trigger")
            return
        if (labels := widgets.release_labels(button)) is None:
            raise WrongState(" ".join(self.problems()))
        press, release = labels
        try:
            self._link.call("take the photo", "write", "eosremoterelease", press)
        finally:
            self._let_go(release)

    def _let_go(self, label: str) -> None:
        """Unlike `_write`, this never drains: the files of the photo may be waiting."""
        for pause in _BUSY_PAUSES:
            with contextlib.suppress(BodyBusy):
                self._link.call("let go of its shutter button", "write", "eosremoterelease", label)
                return
            time.sleep(pause * self._options.busy_pause_s)
        raise DeviceError("The camera will not let go of its shutter button. Switch it off and on.")

    def _drain(self) -> None:
        while stray := self._link.call("report its events", "next_file", 1):
            log.warning("Ignored %s, a photo that the station did not ask for.", stray[0])

    def _collect(self, kinds: set[str]) -> list[CameraFile]:
        # Long-exposure noise reduction takes as long again as the exposure.
        limit_s = 2 * self._exposure_s + self._options.timeout_s
        deadline = time.monotonic() + limit_s
        files: dict[str, CameraFile] = {}
        while not kinds <= files.keys() and time.monotonic() < deadline:
            if arrived := self._link.call("deliver the photo", "next_file", 50):
                suffix = PurePosixPath(arrived[0]).suffix.lower()
                files["JPEG" if suffix == ".jpg" else "RAW"] = CameraFile(suffix, arrived[1])
        if not files:
            raise LinkLost(
                f"The camera delivered no photo within {limit_s:g} s. Disable mirror lock-up and "
                "the self-timer, and check the cable."
            )
        if missing := kinds - files.keys():
            raise WrongState(
                f"The camera delivered no {' or '.join(sorted(missing))} file. Set the image "
                "quality on the body itself."
            )
        return [files[kind] for kind in sorted(kinds, reverse=True)]


def _usb_bodies(link: Link) -> list[tuple[str, str]]:
    found = link.call("be looked for", "detect")
    return [(model, port) for model, port in found if "Canon" in model and port.startswith("usb:")]


def _serial(link: Link) -> str:
    """The number on the body's plate, or on older bodies the one in their USB description."""
    for name in ("eosserialnumber", "serialnumber"):
        if found := link.call("report its serial number", "read", name):
            return str(found[0])
    return "unknown"


def _serial_at(link: Link, model: str, port: str) -> str:
    link.call(f"be reached on {port}", "connect", model, port)
    try:
        return _serial(link)
    finally:
        link.call("disconnect", "disconnect")
