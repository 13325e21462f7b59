"""The devices that a run works with."""

from collections.abc import Callable
from dataclasses import dataclass

from capture_station.config.bench import SIMULATED, Bench
from capture_station.config.panel import Panel
from capture_station.config.target import Target
from station_drivers.interfaces import Modulator, Sequencer, StillCamera, VideoCamera

_SIMULATED_TIMING = {"delay_s": 0.0005, "positive_s": 0.019}


@dataclass(frozen=True)
class Devices:
    still_camera: StillCamera | None = None
    video_camera: VideoCamera | None = None
    modulator: Modulator | None = None
    sequencer: Sequencer | None = None
    place: Callable[[Target | None], None] = lambda target: None
    """Put a chart before the simulated lenses, or with None take it away."""


def timed_panel(bench: Bench) -> Panel:
    """The `[panel]` table. A simulated panel has its own timing wherever the table gives none."""
    panel = bench.panel
    if not (bench.modulator and bench.modulator.driver == SIMULATED):
        return panel
    missing = {key: s for key, s in _SIMULATED_TIMING.items() if getattr(panel, key) is None}
    return panel.model_copy(update=missing)
