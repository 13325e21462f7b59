"""One of each simulated device, wired together before one stage."""

import difflib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from pydantic import ValidationError

from station_drivers.errors import Unsupported
from station_drivers.simulated.dslr import SimulatedDslr
from station_drivers.simulated.options import ADJUSTABLE, Simulation
from station_drivers.simulated.panel import LoadedOrder, SimulatedPanel, SimulatedSequencer
from station_drivers.simulated.panel_optics import Mounting
from station_drivers.simulated.stage import Stage
from station_drivers.simulated.video import FRAME_FAULTS, SimulatedVideoCamera


class SimulatedBench:
    """Nothing is rendered until a picture is asked for. Equal options give equal scenes."""

    def __init__(
        self,
        options: Simulation | None = None,
        orders: Sequence[LoadedOrder] = (),
        mounting: Mounting | None = None,
    ) -> None:
        self.options = (options or Simulation()).model_copy(deep=True)
        """Shared by the devices, which so see every adjustment."""
        self.stage = Stage(self.options)
        self.still_camera = SimulatedDslr(self.stage)
        self.modulator = SimulatedPanel(self.options, orders, mounting or Mounting())
        self.sequencer = SimulatedSequencer(self.options)
        self.video_camera = SimulatedVideoCamera(self.stage, self.modulator, self.sequencer)
        self._adjusting = threading.Lock()
        self._faults: dict[str, Callable[[], None]] = {
            **{
                f"unplug_{role}": getattr(self, role).unplug
                for role in ("still_camera", "video_camera", "modulator", "sequencer")
            },
            **{fault: partial(self.video_camera.inject, fault) for fault in FRAME_FAULTS},
        }

    def adjust(self, changes: Mapping[str, Any], faults: Sequence[str] = ()) -> dict[str, Any]:
        """Change `[simulation]` keys and cause faults, from any thread: all of them, or none.

        Returns the value of every key that can be changed.
        """
        values = dict(_flattened(changes))
        for key in values:
            _require_known(key, ADJUSTABLE, "cannot be changed while the simulation runs")
        for fault in faults:
            _require_known(fault, list(self._faults), "is no simulated fault")
        with self._adjusting:
            checked = self._with(values)
            for key in values:
                *tables, name = key.split(".")
                value = getattr(reduce(getattr, tables, checked), name)
                setattr(reduce(getattr, tables, self.options), name, value)
            self.stage.revision += bool(values)
            for fault in faults:
                self._faults[fault]()
            return self.options.model_dump(mode="json", include=_nested(ADJUSTABLE))

    def _with(self, values: Mapping[str, Any]) -> Simulation:
        tables = self.options.model_dump()
        for key, value in values.items():
            table, _, name = key.rpartition(".")
            (tables[table] if table else tables)[name] = value
        try:
            return Simulation.model_validate(tables)
        except ValidationError as error:
            problem = error.errors()[0]
            key, cause = ".".join(map(str, problem["loc"])), problem["msg"]
            raise Unsupported(
                f"The simulation cannot take that {key}: {cause.removeprefix('Value error, ')}."
            ) from None


def _flattened(changes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _nested(keys: Sequence[str]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key in keys:
        table, _, name = key.rpartition(".")
        (tables.setdefault(table, {}) if table else tables)[name] = True
    return tables


def _require_known(word: str, known: Sequence[str], otherwise: str) -> None:
    if word not in known:
        close = difflib.get_close_matches(str(word), known, n=1, cutoff=0.8)
        remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
        raise Unsupported(f"{word!r} {otherwise}. {remedy}")
