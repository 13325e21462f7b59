"""The bench file, station.toml."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import tomlkit
from pydantic import Field, field_validator, model_validator

from capture_station.config.panel import Panel
from capture_station.config.validation import (
    AnyCase,
    FNumber,
    Table,
    read_toml,
    require_utf8,
    validate,
)
from capture_station.errors import InputError
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS, REFERENCE_FOCUS_STEPS

DEFAULT_PATH = Path("station.toml")
MAX_FOCUS_STEPS = 1000
SIMULATED = "simulated"


class DeviceChoice(Table):
    driver: Annotated[str, AnyCase]
    options: dict[str, Any] = Field(default_factory=dict)
    """Validated by the driver."""


class LensDrive(Table):
    """Focus is in drive counts from the near stop, where the lens is homed."""

    focus_steps: int = Field(REFERENCE_FOCUS_STEPS, ge=2, le=MAX_FOCUS_STEPS)
    near_count: int = Field(40, ge=0)
    far_count: int = Field(480, ge=1)
    travel_counts: int = Field(700, ge=1, le=100_000)
    """Enough to reach the near stop from anywhere."""
    backlash_counts: int = Field(20, ge=0)
    """At least the gears' play. Moves towards near overshoot by this, to arrive from one side."""
    f_numbers: tuple[FNumber, ...] = Field(
        REFERENCE_F_NUMBERS,
        min_length=1,
        max_length=64,
        validate_default=True,
    )

    @model_validator(mode="after")
    def _in_order(self) -> "LensDrive":
        if not self.near_count < self.far_count <= self.travel_counts:
            raise ValueError("near_count, far_count and travel_counts must rise in that order")
        if any(a >= b for a, b in pairwise(self.f_numbers)):
            raise ValueError("list f_numbers from the widest aperture to the smallest, each once")
        return self


class Network(Table):
    listen: str = Field(pattern=r"^tcp://[^:/\s]+:\d{1,5}$")
    """Requests arrive at this port, and events leave from the next."""
    keys: Path = Path("keys")


class Bench(Table):
    """Paths are as the file wrote them; `locate` finds them."""

    path: Path = Field(DEFAULT_PATH, exclude=True)
    data: Path = Path("data")
    calibration: Path = Path("calibration.json")
    """Applied to every take once it exists."""
    still_camera: DeviceChoice | None = None
    lens: LensDrive = LensDrive()
    video_camera: DeviceChoice | None = None
    modulator: DeviceChoice | None = None
    sequencer: DeviceChoice | None = None
    panel: Panel = Panel()
    simulation: dict[str, Any] = Field(default_factory=dict)
    """Validated by the simulated bench."""
    network: Network | None = None

    def locate(self, path: Path) -> Path:
        """A path in the bench file counts from that file's folder."""
        return require_utf8((self.path.parent / path.expanduser()).resolve())

    @field_validator("data", "calibration", mode="before")
    @classmethod
    def _is_named(cls, path: object) -> object:
        if path == "":
            raise ValueError("give a path, or leave the key out")
        return path

    @property
    def data_folder(self) -> Path:
        return self.locate(self.data)

    @property
    def devices(self) -> dict[str, DeviceChoice]:
        """The devices that this bench has, by role."""
        return {role: choice for role, choice in self if isinstance(choice, DeviceChoice)}

    def roles(self, needed: Sequence[str], optional: Sequence[str] = ()) -> list[str]:
        """The roles to open, or a refusal if a needed one is missing."""
        for role in needed:
            if role not in self.devices:
                raise InputError(f"This needs a [{role}] table in {self.path}. Add one.")
        return [*needed, *(role for role in optional if role in self.devices)]

    @property
    def simulated(self) -> bool:
        return any(choice.driver == SIMULATED for choice in self.devices.values())


def load_bench(path: Path = DEFAULT_PATH) -> Bench:
    if not path.is_file():
        raise InputError(
            f"There is no bench file {path}. Name one with --config, or run `station init`."
        )
    tables = read_toml(path)
    if "path" in tables:
        raise InputError(f"{path}: unknown key 'path'. Did you mean 'data'?")
    return validate(Bench, {**tables, "path": require_utf8(path.resolve())}, path)


def example_bench(**simulation: Any) -> str:
    """The commented, simulated bench that `station init` writes, with these `[simulation]` keys."""
    text = files(__package__).joinpath("station.toml").read_text(encoding="utf-8")
    tables: Any = tomlkit.parse(text)
    tables["simulation"].update(simulation)
    return tomlkit.dumps(tables)
