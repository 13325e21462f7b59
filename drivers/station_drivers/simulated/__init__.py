"""Simulated devices that share one scene, so that what one does shows in another's pictures."""

from station_drivers.simulated.bench import SimulatedBench
from station_drivers.simulated.options import Simulation
from station_drivers.simulated.panel import LoadedOrder
from station_drivers.simulated.panel_optics import Mounting

__all__ = ["LoadedOrder", "Mounting", "SimulatedBench", "Simulation"]
