"""The devices that a run works with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from capture_station.config.bench import SIMULATED, Bench
from capture_station.config.panel import Panel
from capture_station.config.target import Target
from capture_station.config.validation import validate
from capture_station.errors import InputError
from station_drivers.errors import DeviceError
from station_drivers.interfaces import (
    Device,
    Display,
    Modulator,
    Sequencer,
    StillCamera,
    VideoCamera,
)
from station_drivers.registry import driver_class
from station_drivers.simulated import SimulatedBench, Simulation

KINDS: dict[str, Any] = {
    "still_camera": StillCamera,
    "video_camera": VideoCamera,
    "modulator": Modulator,
    "sequencer": Sequencer,
}
_SIMULATED_TIMING = {"delay_s": 0.0005, "positive_s": 0.019}


@dataclass(frozen=True)
class Devices:
    still_camera: StillCamera | None = None
    video_camera: VideoCamera | None = None
    modulator: Modulator | None = None
    sequencer: Sequencer | None = None
    place: Callable[[Target | None], None] = lambda target: None
    """Put a chart before the simulated lenses, or with None take it away."""
    simulation: SimulatedBench | None = None
    """What the simulated devices share, if the bench has any."""


def driver_of(bench: Bench, role: str) -> type[Device]:
    """The class of a role's real driver."""
    try:
        return driver_class(bench.devices[role].driver, KINDS[role])
    except DeviceError as error:
        raise InputError(f"{bench.path} [{role}]: {error}") from None


def simulation_of(bench: Bench) -> Simulation:
    return validate(Simulation, bench.simulation, f"{bench.path} [simulation]")


def panel_plays(bench: Bench) -> bool:
    """Whether the bench has a modulator that plays running orders, stepped by the strobe."""
    return _panel_kind(bench) in ("board", "both")


def panel_shows(bench: Bench) -> bool:
    """Whether it has one that shows any picture that it is sent."""
    return _panel_kind(bench) in ("display", "both")


def _panel_kind(bench: Bench) -> str | None:
    if bench.modulator is None:
        return None
    if bench.modulator.driver == SIMULATED:
        return simulation_of(bench).panel.kind
    return "display" if issubclass(driver_of(bench, "modulator"), Display) else "board"


def timed_panel(bench: Bench) -> Panel:
    """The `[panel]` table. A simulated board has its own timing wherever the table gives none."""
    panel = bench.panel
    if not (bench.modulator and bench.modulator.driver == SIMULATED and panel_plays(bench)):
        return panel
    missing = {key: s for key, s in _SIMULATED_TIMING.items() if getattr(panel, key) is None}
    return panel.model_copy(update=missing)
