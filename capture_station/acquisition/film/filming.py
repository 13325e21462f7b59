"""Filming a take, one segment for each stretch between pauses."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from capture_station.acquisition.devices import Devices, panel_plays
from capture_station.acquisition.film.advice import advise
from capture_station.acquisition.film.holding import holding
from capture_station.acquisition.film.labelling import Labeller, sensor_facts
from capture_station.acquisition.film.metering import settings_for
from capture_station.acquisition.film.recorder import Recorder
from capture_station.acquisition.film.refusals import check_plan
from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.film.segment import CodedSegmentRun, SegmentRun
from capture_station.acquisition.run import Run
from capture_station.acquisition.sync.stream import FrameSource
from capture_station.config.bench import Bench
from capture_station.config.codes import FORMER_DEFAULT_CODES, RunningOrder, find_order
from capture_station.config.plan.lightfield import LightFieldPlan
from capture_station.config.plan.video import VideoPlan
from capture_station.storage import calibration
from capture_station.storage.records import Retake
from capture_station.storage.take import Take
from station_drivers.interfaces import VideoSettings

Filming = Callable[[VideoSettings], AbstractContextManager[FrameSource]]


def first_to_film(run: Run) -> int:
    """The number to go on from. An unproven tail is made void, to be filmed again."""
    take = run.writer.take
    if take.unproven_tail is None:
        return take.filmed
    run.writer.commit(Retake(take.unproven_tail))
    return take.unproven_tail


def film_video(run: Run, plan: VideoPlan) -> None:
    """Film whatever the take still lacks."""
    rig = FilmRig(run.bench, run.devices)
    filming, strobed = holding(rig, plan)
    _film_unlabelled(run, filming, settings_for(rig, plan, filming, strobed, take=run.writer.take))


def film(run: Run, plan: LightFieldPlan) -> None:
    """Film whatever the take still lacks."""
    rig, take, strobed = FilmRig(run.bench, run.devices), run.writer.take, panel_plays(run.bench)
    number, order = find_order(run.bench, plan.codes)
    filming = partial(rig.coding, number=number, order=order)
    settings = settings_for(rig, plan, filming, strobed, order, take)
    if plan.capped:
        _film_unlabelled(run, filming, settings)
        return
    if plan.exposure_s == "auto" and not take.segments and not order.probe:
        with filming(settings) as source:
            advice = advise(Labeller(source, order, strobed))
        if advice.suits:
            run.report("remark", text=advice.text)
        else:
            run.remark(advice.text)
    if not strobed:
        rig.delay_s(settings)
        if rig.unverified:
            run.remark(rig.unverified)
    first, codes, measured = first_to_film(run), take.codes, _calibrated(take, order.probe)
    while first < take.manifest.planned:
        run.control.checkpoint()
        if first and order.former is not None:
            order = replace(order, codes=codes, former=None, reload=_reload_for(order, codes))
        with closing(Recorder(run, settings.rate_hz)) as recorder, filming(settings) as source:
            labeller = Labeller(source, order, strobed, measured)
            segment = CodedSegmentRun(run, labeller, recorder, first)
            segment.film()
        first, codes = segment.settled, labeller.codes
        if first < segment.filmed:
            run.control.checkpoint()  # An abort keeps the tail, for whatever it is worth.
            run.writer.commit(Retake(first))


def watch(
    bench: Bench,
    devices: Devices,
    plan: LightFieldPlan | VideoPlan,
    show: Callable[[np.ndarray, dict[str, Any]], None],
    stop: Callable[[], bool],
) -> None:
    """Show frames and save none. Unlike a take, this goes on while nothing can be proven."""
    rig, order, strobed = FilmRig(bench, devices), None, panel_plays(bench)
    if isinstance(plan, VideoPlan):
        filming, strobed = holding(rig, plan)
    else:
        order = check_plan(bench, plan)
        filming = partial(rig.coding, number=find_order(bench, plan.codes)[0], order=order)
    with filming(settings_for(rig, plan, filming, strobed, order)) as source:
        labeller = order and Labeller(source, order, strobed)
        plain = {"order": None, "code": None, **sensor_facts(source.video)}
        while not stop():
            if arrival := (labeller or source).fetch():
                facts = labeller.facts(arrival) if labeller else plain
                show(arrival.pixels, {"number": arrival.number, **facts})
                if labeller:
                    labeller.labels()


def _reload_for(order: RunningOrder, codes: np.ndarray) -> str:
    """A take that was begun with the former default codes can be finished only with those."""
    if np.array_equal(codes, order.codes):
        return order.reload
    return (
        "the take was begun with the default codes of an earlier release. To finish it, name "
        f"{FORMER_DEFAULT_CODES} as default under [panel.codes], and {order.reload}"
    )


def _film_unlabelled(run: Run, filming: Filming, settings: VideoSettings) -> None:
    filmed = run.writer.take.filmed
    while filmed < run.writer.take.manifest.planned:
        run.control.checkpoint()
        with closing(Recorder(run, settings.rate_hz)) as recorder, filming(settings) as source:
            segment = SegmentRun(run, source, recorder, filmed)
            segment.film()
        filmed = segment.filmed


def _calibrated(take: Take, probe: bool) -> Callable[[np.ndarray], np.ndarray]:
    file = take.calibration_file
    rig = calibration.load(file).rig if file and not probe else None
    return rig.measured if rig else lambda codes: codes
