"""The Canon driver."""

import contextlib
import logging
import math
import time
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import Field

from station_drivers.canon import detection, widgets
from station_drivers.canon.link import BodyBusy, Link
from station_drivers.canon.originals import Originals
from station_drivers.canon.widgets import Widget
from station_drivers.errors import DeviceError, LinkLost, NotConnected, WrongState
from station_drivers.interfaces import (
    NO_APERTURE,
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
_TRIES_BEFORE_PC_FULL = 3
_HOST_HAS_ROOM = "0x911a,0xfffffff,0x1000,0x1"  # PCHDDCapacity: clusters, their size, reset.
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")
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
        self._originals: Originals | None = None
        self._format: FileFormat | None = None
        self._exposure_s = 0.0
        self._live = False

    @classmethod
    def discover(cls) -> list[Attached]:
        options = CanonOptions()
        with contextlib.closing(Link(options.timeout_s)) as link:
            ports, _ = detection.usb_ports(link, options.busy_pause_s)
            return [
                Attached(
                    f"{port.model} on {port.path}",
                    {"serial": detection.serial_at(link, port, options.busy_pause_s)}
                    if len(ports) > 1
                    else {},
                )
                for port in ports
            ]

    def open(self) -> Identity:
        self.close()
        try:
            identity = self._connect()
            # The library remembers this in a file of the user's, so it could be anything.
            self._change("capturetarget", "Internal RAM")
        except BaseException:
            self._drop_link()
            raise
        return identity

    def close(self) -> None:
        if self._open_link is None:
            return
        was_sound = not self._link.lost
        try:
            try:
                self._restore()
            except LinkLost:
                if not was_sound:
                    raise
                self._connect()  # An interrupted call's late answer can upset a session.
            self._link.call("disconnect", "disconnect")
        except DeviceError as error:
            log.info("The camera's own settings will be put back when it is next open. %s", error)
        finally:
            self._drop_link()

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
            if name != "aperture" or value != NO_APERTURE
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
        """Begin a session, and undo whatever an earlier one left changed."""
        self._drop_link()
        options = self._options
        self._open_link = link = Link(options.timeout_s)
        if options.address:
            port = detection.Port(f"ptpip:{options.address}")
        else:
            port = detection.choose_port(link, options.serial, options.busy_pause_s)
        detection.connect(link, port, options.busy_pause_s)
        serial = detection.serial_of(link)
        if options.serial not in (None, serial):
            raise NotConnected(
                f"The camera has serial {serial}, not {options.serial}. "
                "Attach the right body, or correct `serial` in station.toml."
            )
        model, lens, firmware = (
            widget.value if (widget := self._read(name)) else "unknown"
            for name in ("cameramodel", "lensname", "deviceversion")
        )
        self._originals = Originals(model, serial)
        self._restore()
        return Identity(model, serial, details={"lens": lens, "firmware": firmware})

    def _drop_link(self) -> None:
        if self._open_link:
            self._open_link.close()
        self._open_link, self._originals, self._format, self._live = None, None, None, False

    def _patiently(self, command: Callable[[], T]) -> T:
        """Repeat while the body is busy. After any other failure the command may have happened."""
        for tried, pause in enumerate(_BUSY_PAUSES, 1):
            with contextlib.suppress(BodyBusy):
                return command()
            self._drain()  # A body stays busy until its files have been fetched.
            if tried == _TRIES_BEFORE_PC_FULL and command == self._release:
                self._report_room()
            time.sleep(pause * self._options.busy_pause_s)
        return command()

    def _report_room(self) -> None:
        """The library says so only as the destination changes, so never to a body with no card."""
        # It waits for data that this command does not have, and so on a network reports a failure.
        with contextlib.suppress(DeviceError):
            self._link.call("hear of the host's room", "write", "opcode", _HOST_HAS_ROOM)
        self._link.lost = False
        self._drain()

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
        originals = self._originals
        if originals and name not in originals.values:
            old = self._read(name)
            if old and old.value in old.choices:
                originals.keep(name, old.value)

    def _restore(self) -> None:
        if (originals := self._originals) is None:
            return
        for name, value in reversed(list(originals.values.items())):
            try:
                self._write(name, value)
            except LinkLost:
                raise
            except DeviceError as error:
                log.warning("%s Its %s was not put back.", error, name)
            originals.drop(name)

    def _enter_live_view(self) -> None:
        """Focus steps are ignored until a preview has been fetched, after every photo anew."""
        if not self._live:
            self._note("evfmode")  # The menu's live view switch, which a preview turns on.
            if self._originals:
                self._originals.keep("viewfinder", 0)
            self._write("viewfinder", 1)
            self._fetch_preview()
            self._live = True

    def _fetch_preview(self) -> bytes:
        return self._patiently(lambda: self._link.call("show live view", "preview"))

    def _step(self, label: str, steps: int, pause_s: float) -> None:
        if steps:
            widgets.require_focus_drive(self._read)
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
                heif = arrived[1][4:12] in _HEIF_BRANDS  # The library names it .jpg.
                kind = "JPEG" if heif or suffix == ".jpg" else "RAW"
                files[kind] = CameraFile(".hif" if heif else suffix, arrived[1])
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
        if "JPEG" in kinds and files["JPEG"].suffix == ".hif":
            raise WrongState(
                "The camera delivered HEIF in place of JPEG. Disable HDR PQ in its shooting menu."
            )
        return [files[kind] for kind in sorted(kinds, reverse=True)]
