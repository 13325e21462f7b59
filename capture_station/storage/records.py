"""A take's manifest and the lines of its index. Times are seconds since 1970, UTC."""

import time
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from capture_station import __version__
from capture_station.config.plan import TakePlan

FORMAT = 2
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=120)]
MAX_NUMBER = 20_000_000
"""Beyond any frame's number, so that a damaged one cannot ask for all the memory."""
Number = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
Positive = Annotated[float, Field(ge=1e-9, le=1e9)]
Time = Annotated[float, Field(ge=0, le=9e9)]
Bayer = Literal["RGGB", "GRBG", "GBRG", "BGGR"]
Share = Annotated[int | float, Field(ge=0, le=1)]


def _is_grid(codes: list[list[list[float]]]) -> list[list[list[float]]]:
    shapes = {(len(code), len(row)) for code in codes for row in code or [[]]}
    if len(shapes) > 1 or any(0 in shape for shape in shapes):
        raise ValueError("the codes differ in their grids")
    return codes


CodeSet = Annotated[list[list[list[Share]]], AfterValidator(_is_grid)]


@dataclass(frozen=True, slots=True)
class PlannedShot:
    focus: Number
    count: int
    """Drive counts from the near stop."""
    f_number: Positive
    exposure_s: Positive | None = None
    """With `iso`, given only for a bracket."""
    iso: int | None = None


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: FileName
    size: int
    crc32: int


class TakeManifest(BaseModel):
    format: int = Field(FORMAT, ge=1)
    kind: str
    plan: TakePlan
    bench: dict[str, Any]
    bench_file: str
    devices: dict[str, dict[str, Any]]
    """Each device's identity, by role."""
    simulated: bool
    calibration: FileName | None = None
    planned: Number
    shots: list[PlannedShot] = []
    focus_counts: list[int] = []
    """The drive count of every focus step."""
    codes: CodeSet = []
    """(code, row, column), from 0 where closed to 1 where open."""
    patterns: list[str] = []
    """The names of the patterns that are shown in turn."""
    details: dict[str, Any] = {}
    """What only this kind of plan reads."""
    attachments: list[StoredFile] = []
    """Files that the take was begun with, such as its patterns."""
    version: str = __version__
    created: Time = Field(default_factory=time.time)

    @model_validator(mode="after")
    def _describes_its_devices(self) -> "TakeManifest":
        """The bench is kept as it was written, so only what readers rely on is checked."""
        for role, identity in self.devices.items():
            _has_keys(identity, "model", "serial", "simulated")
            _has_keys(identity.get("details"))
            _has_keys(self.bench.get(role), "driver")
            _has_keys(self.bench.get("panel"), "grid")
            _has_keys(self.bench.get("lens"), "f_numbers")
        _has_keys(lens := self.bench.get("lens", {}))
        _F_NUMBERS.validate_python(lens.get("f_numbers", []), strict=True)
        return self


_F_NUMBERS = TypeAdapter(list[Positive])


def _has_keys(table: object, *keys: str) -> None:
    if not (isinstance(table, dict) and table.keys() >= set(keys)):
        raise ValueError(f"a table with {keys} is missing")


@dataclass(frozen=True, slots=True)
class Settings:
    f_number: Positive
    exposure_s: Positive
    iso: Annotated[int, Field(ge=1, le=MAX_NUMBER)]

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
    time: Time = field(default_factory=time.time)
    type: Literal["choice"] = "choice"


@dataclass(frozen=True, slots=True)
class Shot:
    number: Number
    """Its place among the manifest's shots."""
    focus: Number
    count: int
    asked: Settings
    reported: Settings
    """From EXIF."""
    gain: Positive
    """Brightness relative to the base exposure as planned: exactly 1 unless a bracket."""
    files: Annotated[tuple[StoredFile, ...], Field(min_length=1)]
    """RAW first, where there are two."""
    time: Time = field(default_factory=time.time)
    type: Literal["shot"] = "shot"


@dataclass(frozen=True, slots=True)
class Reference:
    """A saved shot taken again, and how far the bench has drifted since."""

    of_shot: int
    files: tuple[StoredFile, ...]
    shift_px: float
    sharpness_ratio: float
    brightness_ratio: float
    time: Time = field(default_factory=time.time)
    type: Literal["reference"] = "reference"


class _SnapSettings(BaseModel, strict=True, allow_inf_nan=False):
    """Those that readers compute with."""

    f_number: Positive | None = None
    exposure_s: Positive | None = None
    iso: Positive | None = None
    gain_db: float | None = None
    position: float | None = None
    count: Number | None = None
    code: Number | None = None
    pattern: FileName | None = None
    black: Number = 0
    white: Number = MAX_NUMBER
    bayer: Bayer | None = None


def _are_usable(settings: dict[str, Any]) -> dict[str, Any]:
    checked = _SnapSettings.model_validate(settings)
    if checked.black >= checked.white:
        raise ValueError("black must lie below white")
    return settings


@dataclass(frozen=True, slots=True)
class Snap:
    """A picture that a script took by hand."""

    files: Annotated[tuple[StoredFile, ...], Field(min_length=1)]
    settings: Annotated[dict[str, Any], AfterValidator(_are_usable)]
    metadata: dict[str, Any]
    time: Time = field(default_factory=time.time)
    type: Literal["snap"] = "snap"


@dataclass(frozen=True, slots=True)
class Segment:
    """Unbroken filming starts at frame `first`, with these settings as read back."""

    first: Number
    rate_hz: Positive
    exposure_s: Positive
    gain_db: float
    region: tuple[int, int, int, int]
    pixel_format: str
    bayer: Bayer | None
    black: Number
    white: Number
    time: Time = field(default_factory=time.time)
    type: Literal["segment"] = "segment"


@dataclass(frozen=True, slots=True)
class Frame:
    number: Number
    """Its place in the take, from 0. Lost frames keep their numbers."""
    camera_id: int
    timestamp_s: float
    file: FileName
    offset: Annotated[int, Field(ge=0)]
    """Of its pixels in the file, in bytes."""
    shape: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=2, max_length=3)]
    dtype: Literal["uint8", "uint16", "float32"]
    crc32: int
    time: Time = field(default_factory=time.time)
    type: Literal["frame"] = "frame"


@dataclass(frozen=True, slots=True)
class Gap:
    """Frames `first` up to but not including `stop` were exposed and not saved."""

    first: Number
    stop: Number
    cause: str
    type: Literal["gap"] = "gap"


@dataclass(frozen=True, slots=True)
class Phase:
    """The pictures show that frame `first` has `code`, and so on in turn until `stop`.

    With no code, those frames cannot be labelled. A later record overrules an earlier one.
    """

    first: Number
    stop: Number
    code: Number | None
    proof: Literal["window", "frame", "markers", "delay"] = "window"
    """The kind of evidence for these labels. `markers` with no code means marker frames."""
    type: Literal["phase"] = "phase"


@dataclass(frozen=True, slots=True)
class Codes:
    """The pictures show that the board holds this set, which stands for the manifest's."""

    codes: CodeSet
    type: Literal["codes"] = "codes"


@dataclass(frozen=True, slots=True)
class Retake:
    """The frames from `first` on are void, and are filmed again under the same numbers."""

    first: Number
    time: Time = field(default_factory=time.time)
    type: Literal["retake"] = "retake"


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that the operator should know."""

    text: str
    time: Time = field(default_factory=time.time)
    type: Literal["remark"] = "remark"


@dataclass(frozen=True, slots=True)
class End:
    reason: Literal["finished", "aborted", "failed"]
    message: str = ""
    time: Time = field(default_factory=time.time)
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
