"""What the runner, the queue and the dry run ask of a kind of plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel

from capture_station.acquisition.devices import Devices
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import current_calibration
from capture_station.config.bench import Bench
from capture_station.config.plan import BasePlan
from capture_station.storage import calibration
from capture_station.storage.records import PlannedShot
from capture_station.storage.take import Take

AnyKind = TypeVar("AnyKind", bound=BasePlan)
Identities = dict[str, dict[str, Any]]
"""Each open device's identity, by role."""


@dataclass(frozen=True)
class Expansion:
    """All that follows from a plan and a bench file. The take's manifest keeps it."""

    planned: int
    calibrated: bool = False
    """Whether the bench's calibration applies, and goes into the take."""
    shots: list[PlannedShot] = field(default_factory=list)
    focus_counts: list[int] = field(default_factory=list)
    codes: list[Any] = field(default_factory=list)
    """(code, row, column), for a light field."""
    patterns: list[str] = field(default_factory=list)
    """The names of the patterns that are shown in turn."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON values that only this kind reads."""
    attachments: Mapping[str, bytes | Path] = field(default_factory=dict)
    """Files for the take to keep, by name. They are read only when it is begun."""


class Experience(BaseModel):
    """What the bench's earlier takes of this kind and size have shown."""

    overhead_ratio: float = 1.0
    """Measured over guessed time, for the overheads."""
    bytes_each: float | None = None
    metered_brightness: float | None = None


@dataclass(frozen=True)
class Estimate:
    """The cost of one take. Keys of times end in `_s`."""

    fixed_s: dict[str, float]
    """What the plan dictates, such as exposures."""
    overheads_s: dict[str, float]
    """First guesses, which experience scales."""
    bytes_each: float
    """A first guess for each frame, which experience replaces."""
    size: tuple[int, int] | None = None
    """The width and height of a frame."""
    details: dict[str, Any] = field(default_factory=dict)
    """More keys for the dry run."""


class Kind(ABC, Generic[AnyKind]):
    """A plan on a bench. Every refusal is a `StationError`."""

    needs: ClassVar[tuple[str, ...]]
    """The roles of its devices, the camera first, in the order to stop them."""
    may_use: ClassVar[tuple[str, ...]] = ()
    """Roles that are opened too where the bench has them."""
    reconstructs: ClassVar[bool] = False
    """Whether its takes can be reconstructed."""

    def __init__(self, bench: Bench, plan: AnyKind) -> None:
        self.bench, self.plan = bench, plan
        self.roles = bench.roles(self.needs, self.may_use)

    @cached_property
    def calibration(self) -> calibration.Calibration:
        """The bench's, or none for a take that is itself part of a calibration."""
        return calibration.Calibration() if self.plan.target else current_calibration(self.bench)

    @abstractmethod
    def expand(self) -> Expansion:
        """Make every refusal that needs no device."""

    @abstractmethod
    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        """Touches no device."""

    def check(self, devices: Devices, identities: Identities) -> None:
        """Make the refusals that need the open devices, before a new take exists."""

    @abstractmethod
    def run(self, run: Run) -> None:
        """Add what the take lacks: everything if it is new, and the rest if it is resumed."""

    def resume(self, take: Take) -> Iterator[str]:
        """What has changed since `take` was begun, and forbids adding to it.

        The caller compares the devices.
        """
        return iter(())

    def changes_in(self, take: Take, table: str, ignored: tuple[str, ...] = ()) -> Iterator[str]:
        """For `resume`: the keys of one table of the bench file that have changed."""
        now = self.bench.model_dump(mode="json")[table]
        for key, then in take.manifest.bench.get(table, {}).items():
            if key not in ignored and then != now.get(key):
                yield f"[{table}] {key} was {then} and is {now.get(key)}"
