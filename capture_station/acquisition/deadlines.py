"""How long each call to a device may take before the device counts as hung."""

from typing import Any

from capture_station.acquisition.devices import driver_of, simulation_of
from capture_station.config.bench import SIMULATED, Bench

PATIENCE_S = 15.0
"""For any call, on a busy computer."""
_OPENING_S = 45.0
"""A vendor's library has to load, and a body to wake."""
_DOWNLOAD_S = 10.0
_STEP_S = 0.3
"""For each drive count, unless the driver's `step_pause_s` asks for more."""
_RENDERING_S_PER_MEGAPIXEL = 20.0


class Deadlines:
    """They lie beyond the driver's own, whose messages say more."""

    def __init__(self, bench: Bench, role: str) -> None:
        self._exposure_s = 0.0
        if bench.devices[role].driver == SIMULATED:
            simulation = simulation_of(bench)
            width, height = (simulation.still if role == "still_camera" else simulation.video).size
            self._answer_s = PATIENCE_S + _RENDERING_S_PER_MEGAPIXEL * width * height / 1e6
            self._step_s = 0.01
        else:
            options = driver_of(bench, role).Options.model_validate(bench.devices[role].options)
            self._answer_s = PATIENCE_S + 2 * getattr(options, "timeout_s", PATIENCE_S / 2)
            self._step_s = max(_STEP_S, 2 * getattr(options, "step_pause_s", 0))

    def limit_s(self, method: str, *arguments: Any) -> float:
        """Ask for every call, in order: a photo's limit follows from the exposure set before."""
        work_s = 0.0
        if method == "open":
            work_s = _OPENING_S
        elif method == "set_exposure":
            self._exposure_s = arguments[0].exposure_s
        elif method == "shoot":  # noise reduction takes as long again as the exposure
            work_s = 2 * self._exposure_s + _DOWNLOAD_S
        elif method in ("drive_focus", "overdrive_focus"):
            work_s = abs(arguments[0]) * self._step_s
        elif method == "next_frame":
            work_s = arguments[0]
        return self._answer_s + work_s
