"""Filming a take, one segment for each stretch between pauses."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from capture_station.acquisition.devices import Devices
from capture_station.acquisition.film.recorder import Recorder
from capture_station.acquisition.film.rig import Rig, check_plan
from capture_station.acquisition.film.segment import SegmentRun
from capture_station.acquisition.film.stream import Stream
from capture_station.acquisition.run import Run
from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan
from capture_station.storage import calibration


def film(run: Run, plan: LightFieldPlan) -> None:
    """Film whatever the take still lacks."""
    rig, take = Rig(run.bench, run.devices, plan), run.writer.take
    measured = take.calibration_file and calibration.load(take.calibration_file).rig
    codes = measured.measured(take.codes) if measured and not rig.order.probe else take.codes
    filmed = take.filmed
    while filmed < take.manifest.planned:
        run.control.checkpoint()
        with closing(Recorder(run, plan.rate_hz)) as recorder, rig.running() as video:
            stream = Stream(rig.camera, video, codes.sum(axis=(1, 2)), rig.order.probe)
            filmed = SegmentRun(run, plan, stream, recorder, filmed).film()


def watch(
    bench: Bench,
    devices: Devices,
    plan: LightFieldPlan,
    show: Callable[[np.ndarray, dict[str, Any]], None],
    stop: Callable[[], bool],
) -> None:
    """Show frames and save none. Unlike a take, this goes on while nothing can be proven."""
    order, rig = check_plan(bench, plan), Rig(bench, devices, plan)
    with rig.running() as video:
        stream = Stream(rig.camera, video, order.codes.sum(axis=(1, 2)), order.probe)
        while not stop():
            if arrival := stream.fetch():
                facts = {"number": arrival.number, "order": order.name, **stream.facts(arrival)}
                show(arrival.pixels, facts)
