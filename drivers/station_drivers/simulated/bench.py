"""One of each simulated device, wired together before one stage."""

from collections.abc import Sequence

from station_drivers.simulated.dslr import SimulatedDslr
from station_drivers.simulated.options import Simulation
from station_drivers.simulated.panel import (
    LoadedOrder,
    Mounting,
    SimulatedPanel,
    SimulatedSequencer,
)
from station_drivers.simulated.stage import Stage
from station_drivers.simulated.video import SimulatedVideoCamera


class SimulatedBench:
    """Nothing is rendered until a picture is asked for. Equal options give equal scenes."""

    def __init__(
        self,
        options: Simulation | None = None,
        orders: Sequence[LoadedOrder] = (),
        mounting: Mounting | None = None,
    ) -> None:
        self.options = options or Simulation()
        self.stage = Stage(self.options)
        self.still_camera = SimulatedDslr(self.stage)
        self.modulator = SimulatedPanel(self.options, orders, mounting or Mounting())
        self.sequencer = SimulatedSequencer(self.options)
        self.video_camera = SimulatedVideoCamera(self.stage, self.modulator, self.sequencer)
