"""From a bench file to its devices."""

import math
from typing import Any

from capture_station.acquisition.devices import Devices, timed_panel
from capture_station.config.bench import SIMULATED, Bench, DeviceChoice
from capture_station.config.codes import repertoire
from capture_station.config.target import Target
from capture_station.config.validation import validate
from capture_station.daemon.repertoire import layout_of
from capture_station.errors import InputError
from station_drivers.errors import DeviceError
from station_drivers.interfaces import Device, Modulator, Sequencer, StillCamera, VideoCamera
from station_drivers.registry import driver_class
from station_drivers.simulated import LoadedOrder, Mounting, SimulatedBench, Simulation

KINDS: dict[str, Any] = {
    "still_camera": StillCamera,
    "video_camera": VideoCamera,
    "modulator": Modulator,
    "sequencer": Sequencer,
}


def build_devices(bench: Bench) -> Devices:
    """The bench's devices, not yet opened."""
    simulation = simulated_bench(bench)

    def place(target: Target | None) -> None:
        if target:
            simulation.stage.place(target.kind, target.distance_m, target.pitch_mm)
        else:
            simulation.stage.place(None)

    devices: dict[str, Any] = {}
    for role, choice in bench.devices.items():
        if choice.driver != SIMULATED:
            devices[role] = _real_device(bench, role, choice)
        elif choice.options:
            raise InputError(
                f"{bench.path}: a simulated {role} takes no options. "
                "Remove them: simulated devices are set up under [simulation]."
            )
        else:
            devices[role] = getattr(simulation, role)
    return Devices(**devices, place=place)


def simulated_bench(bench: Bench) -> SimulatedBench:
    """The simulation that the bench file describes. Each one built has the same scene and truth."""
    options = validate(Simulation, bench.simulation, f"{bench.path} [simulation]")
    if not (bench.modulator and bench.modulator.driver == SIMULATED):
        return SimulatedBench(options)
    panel = timed_panel(bench)
    orders = [LoadedOrder(order.codes, layout_of(panel, order)) for order in repertoire(bench)]
    positive_s = math.inf if panel.light == "gated" else sum(panel.timing())
    return SimulatedBench(options, orders, Mounting(panel.grid, panel.cell_px, positive_s))


def _real_device(bench: Bench, role: str, choice: DeviceChoice) -> Device:
    try:
        driver = driver_class(choice.driver, KINDS[role])
    except DeviceError as error:
        raise InputError(f"{bench.path} [{role}]: {error}") from None
    return driver(validate(driver.Options, choice.options, f"{bench.path} [{role}.options]"))
