"""One small interface for each kind of device.

A driver is built from its `Options` without touching hardware, and is then used from one thread at
a time. Every wait has a deadline, and every failure is a `DeviceError`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from station_drivers.drawing import SXGA_PX
from station_drivers.errors import Unsupported

FileFormat = Literal["raw", "jpeg", "both"]
NO_APERTURE = 0.0
"""The f-number of a lens that reports none, as cameras write it in EXIF."""


class DriverOptions(BaseModel):
    """A device's `options` table in station.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Identity:
    model: str
    serial: str
    simulated: bool = False
    details: dict[str, str] = field(default_factory=dict)
    """Whatever else tells this device from another; a still camera gives its `lens`."""


@dataclass(frozen=True)
class Attached:
    """Something that a driver found on this computer, and the options that would select it."""

    description: str
    options: dict[str, str]


class Device(ABC):
    Options: ClassVar[type[DriverOptions]] = DriverOptions

    @classmethod
    def discover(cls) -> list[Attached]:
        """What this driver might open, found without disturbing any of it."""
        return []

    @abstractmethod
    def open(self) -> Identity:
        """Connect. This works again after `close`, whatever went wrong before."""

    @abstractmethod
    def close(self) -> None:
        """Leave the device safe and as it was found. Harmless when closed or unplugged."""

    def problems(self) -> list[str]:
        """All that would spoil a capture with this open device, each with its remedy."""
        return []


@dataclass(frozen=True)
class Exposure:
    f_number: float
    exposure_s: float
    iso: int


@dataclass(frozen=True)
class Choices:
    """What a body offers, in rising order and as labelled (1/60 s, not 1/64 s)."""

    f_numbers: tuple[float, ...]
    """Empty with a manual lens, for which an `Exposure` has `NO_APERTURE`."""
    exposures_s: tuple[float, ...]
    isos: tuple[int, ...]


@dataclass(frozen=True)
class CameraFile:
    suffix: str
    """Lower case, with the dot."""
    data: bytes


class StillCamera(Device):
    """A tethered body whose lens moves only by relative steps and reports no position."""

    @abstractmethod
    def choices(self) -> Choices: ...

    @abstractmethod
    def set_format(self, file_format: FileFormat) -> None: ...

    @abstractmethod
    def set_exposure(self, exposure: Exposure) -> None:
        """Ask for values from `choices`. Only a photo's EXIF proves that they were applied."""

    @abstractmethod
    def drive_focus(self, counts: int) -> None:
        """Move by this many of the lens's smallest steps, towards far if positive.

        Driving past a stop is harmless. Success proves no motion.
        """

    def overdrive_focus(self, counts: int) -> None:
        """Move at least this far, as fast as the lens can, in order to run into a stop."""
        self.drive_focus(counts)

    @abstractmethod
    def preview(self) -> bytes:
        """A fresh live-view JPEG."""

    @abstractmethod
    def shoot(self) -> list[CameraFile]:
        """Release once, without autofocus, and fetch every file of that photo."""

    def keep_alive(self) -> None:
        """Called every few seconds while idle."""


@dataclass(frozen=True)
class VideoSettings:
    rate_hz: float
    exposure_s: float
    gain_db: float = 0.0
    region: tuple[int, int, int, int] | None = None
    """x, y, width and height on the sensor; all of it by default."""


@dataclass(frozen=True)
class VideoFormat:
    """What the camera really applied, as read back."""

    rate_hz: float
    exposure_s: float
    gain_db: float
    region: tuple[int, int, int, int]
    pixel_format: str
    bayer: str | None
    """The colours of the region's top-left 2x2 pixels, row by row, such as "GRBG"."""
    black: int
    white: int


@dataclass(frozen=True)
class VideoFrame:
    id: int
    """The camera's own count: it starts anywhere, and may wrap from 65535 to 1."""
    timestamp_s: float
    """On the camera's clock."""
    pixels: np.ndarray | None
    """uint8 or uint16 (y, x) or (y, x, RGB), the caller's to keep; None if incomplete."""


class VideoCamera(Device):
    """A streaming camera whose strobe output steps the modulator once for each exposure."""

    @abstractmethod
    def configure(self, settings: VideoSettings) -> VideoFormat:
        """Only while stopped."""

    def fastest_rate_hz(self, settings: VideoSettings) -> float | None:
        """The most that these settings' region and exposure allow; None if unknown.

        Only while stopped, and `configure` must follow before `start`.
        """
        return None

    def clock_s(self) -> float | None:
        """While filming: the present time on the clock of the frames' timestamps, if known."""
        return None

    def strobe_problems(self) -> list[str]:
        """All that keeps this open camera from stepping a running order, each with its remedy."""
        return []

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def next_frame(self, timeout_s: float) -> VideoFrame | None:
        """The oldest frame not yet fetched, or None if none came in time.

        A timeout of 0 gives only a frame that is already waiting.
        """

    @abstractmethod
    def stop(self) -> None:
        """Stop exposing and strobing. Harmless when stopped."""


class Modulator(Device):
    """A panel that plays running orders loaded beforehand. See also `Display`."""

    @abstractmethod
    def order_count(self) -> int: ...

    @abstractmethod
    def play(self, order: int) -> None:
        """Select a running order, which rewinds it, and have it wait for strobes."""

    @abstractmethod
    def stop(self) -> None: ...

    def show(self, levels: np.ndarray) -> None:
        """What a `Display` does instead."""
        raise Unsupported(
            "This modulator shows only what was loaded into it. Name the pictures under "
            "[panel.patterns], and load the file that `station repertoire` writes."
        )


class DisplayOptions(DriverOptions):
    size_px: tuple[int, int] = SXGA_PX
    """Width and height. The station fills this in from the `[panel]` table."""


class Display(Modulator):
    """A panel that shows any picture that it is sent, as one on a video cable does."""

    Options: ClassVar[type[DriverOptions]] = DisplayOptions

    @abstractmethod
    def show(self, levels: np.ndarray) -> None:
        """Send uint8 (y, x) of the panel's size, to be held pixel for pixel until the next.

        This returns once the picture is on its way. Only a camera can tell when it has arrived.
        """

    @abstractmethod
    def stop(self) -> None:
        """Show black."""

    def order_count(self) -> int:
        return 0

    def play(self, order: int) -> None:
        raise Unsupported("A display holds no running orders. Show it pictures instead.")


def require_levels(levels: np.ndarray, size_px: tuple[int, int]) -> None:
    """Refuse what `Display.show` cannot take."""
    if levels.dtype != np.uint8 or levels.shape != size_px[::-1]:
        raise Unsupported(
            f"The panel takes uint8 of shape {size_px[::-1]}, not {levels.dtype} of shape "
            f"{levels.shape}. Convert the picture."
        )


class Sequencer(Device):
    """A box that answers each strobe by raising the next pattern of output lines."""

    @abstractmethod
    def arm(self, patterns: Sequence[int]) -> None:
        """Load bit patterns, to be played in a cycle from the first."""

    @abstractmethod
    def stop(self) -> int:
        """Disarm, and return the strobes seen since arming, modulo 256."""
