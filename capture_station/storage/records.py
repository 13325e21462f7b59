"""A take's manifest and the lines of its index. Times are seconds since 1970, UTC."""

import time
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter

from capture_station import __version__
from capture_station.config.plan import TakePlan

FORMAT = 2
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


@dataclass(frozen=True, slots=True)
class PlannedShot:
    focus: int
    count: int
    """Drive counts from the near stop."""
    f_number: float
    exposure_s: float | None = None
    """With `iso`, given only for a bracket."""
    iso: int | None = None


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: FileName
    size: int
    crc32: int


class TakeManifest(BaseModel):
    format: int = FORMAT
    kind: str
    plan: TakePlan
    bench: dict[str, Any]
    bench_file: str
    devices: dict[str, dict[str, Any]]
    """Each device's identity, by role."""
    simulated: bool
    calibration: FileName | None = None
    planned: int
    shots: list[PlannedShot] = []
    focus_counts: list[int] = []
    """The drive count of every focus step."""
    codes: list[list[list[int | float]]] = []
    """(code, row, column), from 0 where closed to 1 where open."""
    patterns: list[str] = []
    """The names of the patterns that are shown in turn."""
    details: dict[str, Any] = {}
    """What only this kind of plan reads."""
    attachments: list[StoredFile] = []
    """Files that the take was begun with, such as its patterns."""
    version: str = __version__
    created: float = Field(default_factory=time.time)


@dataclass(frozen=True, slots=True)
class Settings:
    f_number: float
    exposure_s: float
    iso: int

    @property
    def brightness(self) -> float:
        return self.exposure_s * self.iso / self.f_number**2


@dataclass(frozen=True, slots=True)
class Metering:
    """The exposure whose brightness every shot matches, unless it is a bracket."""

    base: Settings
    type: Literal["metering"] = "metering"


@dataclass(frozen=True, slots=True)
class Choice:
    """The shots that the run chose from a sweep of live view. They stand for the manifest's."""

    shots: tuple[PlannedShot, ...]
    focus_counts: tuple[int, ...]
    depths: tuple[tuple[float, float], ...]
    """Pairs of a drive count and the share of the picture that is sharp there."""
    blur_per_count: float
    files: tuple[StoredFile, ...]
    """The sweep's live-view JPEGs."""
    sweep_counts: tuple[int, ...]
    time: float = field(default_factory=time.time)
    type: Literal["choice"] = "choice"


@dataclass(frozen=True, slots=True)
class Shot:
    number: int
    """Its place among the manifest's shots."""
    focus: int
    count: int
    asked: Settings
    reported: Settings
    """From EXIF."""
    gain: float
    """Brightness relative to the base exposure as planned: exactly 1 unless a bracket."""
    files: tuple[StoredFile, ...]
    """RAW first, where there are two."""
    time: float = field(default_factory=time.time)
    type: Literal["shot"] = "shot"


@dataclass(frozen=True, slots=True)
class Reference:
    """A saved shot taken again, and how far the bench has drifted since."""

    of_shot: int
    files: tuple[StoredFile, ...]
    shift_px: float
    sharpness_ratio: float
    brightness_ratio: float
    time: float = field(default_factory=time.time)
    type: Literal["reference"] = "reference"


@dataclass(frozen=True, slots=True)
class Snap:
    """A picture that a script took by hand."""

    files: tuple[StoredFile, ...]
    settings: dict[str, Any]
    metadata: dict[str, Any]
    time: float = field(default_factory=time.time)
    type: Literal["snap"] = "snap"


@dataclass(frozen=True, slots=True)
class Segment:
    """Unbroken filming starts at frame `first`, with these settings as read back."""

    first: int
    rate_hz: float
    exposure_s: float
    gain_db: float
    region: tuple[int, int, int, int]
    pixel_format: str
    bayer: str | None
    black: int
    white: int
    time: float = field(default_factory=time.time)
    type: Literal["segment"] = "segment"


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    """Its place in the take, from 0. Lost frames keep their numbers."""
    camera_id: int
    timestamp_s: float
    file: FileName
    offset: int
    """Of its pixels in the file, in bytes."""
    shape: tuple[int, ...]
    dtype: Literal["uint8", "uint16", "float32"]
    crc32: int
    time: float = field(default_factory=time.time)
    type: Literal["frame"] = "frame"


@dataclass(frozen=True, slots=True)
class Gap:
    """Frames `first` up to but not including `stop` were exposed and not saved."""

    first: int
    stop: int
    cause: str
    type: Literal["gap"] = "gap"


@dataclass(frozen=True, slots=True)
class Phase:
    """The pictures show that frame `first` has `code`, and so on in turn until `stop`.

    With no code, those frames cannot be labelled. A later record overrules an earlier one.
    """

    first: int
    stop: int
    code: int | None
    proof: Literal["window", "frame", "markers", "delay"] = "window"
    """The kind of evidence for these labels. `markers` with no code means marker frames."""
    type: Literal["phase"] = "phase"


@dataclass(frozen=True, slots=True)
class Codes:
    """The pictures show that the board holds this set, which stands for the manifest's."""

    codes: list[list[list[int | float]]]
    type: Literal["codes"] = "codes"


@dataclass(frozen=True, slots=True)
class Retake:
    """The frames from `first` on are void, and are filmed again under the same numbers."""

    first: int
    time: float = field(default_factory=time.time)
    type: Literal["retake"] = "retake"


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that the operator should know."""

    text: str
    time: float = field(default_factory=time.time)
    type: Literal["remark"] = "remark"


@dataclass(frozen=True, slots=True)
class End:
    reason: Literal["finished", "aborted", "failed"]
    message: str = ""
    time: float = field(default_factory=time.time)
    type: Literal["end"] = "end"


Record = (
    Metering
    | Choice
    | Shot
    | Reference
    | Snap
    | Segment
    | Frame
    | Gap
    | Phase
    | Codes
    | Retake
    | Remark
    | End
)
LINE: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="type")])
