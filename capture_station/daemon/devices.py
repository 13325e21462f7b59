"""From a bench file to its devices."""

import math
from dataclasses import replace
from typing import Any

from capture_station.acquisition.devices import (
    Devices,
    driver_of,
    panel_plays,
    simulation_of,
    timed_panel,
)
from capture_station.acquisition.orders import board_orders
from capture_station.config.bench import SIMULATED, Bench
from capture_station.config.target import Target
from capture_station.config.validation import validate
from capture_station.daemon.repertoire import layout_of
from capture_station.errors import InputError
from station_drivers.interfaces import (
    Device,
    DisplayOptions,
)
from station_drivers.simulated import LoadedOrder, Mounting, SimulatedBench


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
            devices[role] = _real_device(bench, role)
        elif choice.options:
            raise InputError(
                f"{bench.path}: a simulated {role} takes no options. "
                "Remove them: simulated devices are set up under [simulation]."
            )
        else:
            devices[role] = getattr(simulation, role)
    return Devices(**devices, place=place, simulation=simulation if bench.simulated else None)


def simulated_bench(bench: Bench) -> SimulatedBench:
    """The simulation that the bench file describes. Each one built has the same scene and truth."""
    options, panel = simulation_of(bench), timed_panel(bench)
    mounting = Mounting(panel.grid, panel.cell_px, math.inf, panel.size_px, bool(bench.modulator))
    if not (bench.modulator and bench.modulator.driver == SIMULATED and panel_plays(bench)):
        return SimulatedBench(options, (), mounting)
    orders = [LoadedOrder(order.codes, layout_of(panel, order)) for order in board_orders(bench)]
    if panel.light == "continuous":
        mounting = replace(mounting, positive_s=sum(panel.timing()))
    return SimulatedBench(options, orders, mounting)


def _real_device(bench: Bench, role: str) -> Device:
    driver: Any = driver_of(bench, role)
    options, place = bench.devices[role].options, f"{bench.path} [{role}.options]"
    if issubclass(driver.Options, DisplayOptions):
        if "size_px" in options:
            raise InputError(f"{place}: size_px belongs under [panel]. Move it there.")
        options = {**options, "size_px": bench.panel.size_px}
    return driver(validate(driver.Options, options, place))
