"""What a modulator shows during plain video."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from capture_station.acquisition.devices import panel_shows
from capture_station.acquisition.drawing import PanelDrawing
from capture_station.acquisition.film.refusals import check_for_board
from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.pattern_files import PatternFiles
from capture_station.acquisition.sync.stream import FrameSource
from capture_station.config.bench import Bench
from capture_station.config.codes import OPEN, RunningOrder, find_order
from capture_station.config.plan.video import AS_IS, VideoPlan
from capture_station.errors import InputError
from station_drivers.interfaces import VideoSettings


def held_by(bench: Bench, plan: VideoPlan) -> np.ndarray | tuple[int, RunningOrder] | None:
    """A display's levels, a board's running order with its number, or None to leave things be."""
    if plan.pattern:
        if not panel_shows(bench):
            raise InputError(
                "Only a panel on a video cable can hold a picture file. Remove `pattern`. For a "
                "board, name a set of one code under [panel.codes], and give its name as `hold`."
            )
        return PanelDrawing(bench).levels(PatternFiles([plan.pattern], bench.panel.size_px).read(0))
    if plan.hold == AS_IS or (plan.hold == OPEN and not bench.modulator):
        return None
    if not bench.modulator:
        raise InputError(f"Holding {plan.hold!r} needs a [modulator] in {bench.path}.")
    if panel_shows(bench) and plan.hold == OPEN and OPEN not in bench.panel.codes:
        return PanelDrawing(bench).code(np.ones(bench.panel.grid))
    number, order = find_order(bench, plan.hold)
    if len(order.codes) > 1:
        raise InputError(
            f"The set {order.name!r} has {len(order.own_codes)} codes, and only one can be held. "
            'Name a set of one code, or use kind = "lightfield".'
        )
    if panel_shows(bench):
        return PanelDrawing(bench).code(order.codes[0])
    check_for_board(bench, plan, order)
    return number, order


def holding(
    rig: FilmRig, plan: VideoPlan
) -> tuple[Callable[[VideoSettings], AbstractContextManager[FrameSource]], bool]:
    """How to film this plan, and whether the camera's strobe then drives a board."""
    held = held_by(rig.bench, plan)
    if isinstance(held, tuple):
        return partial(rig.playing, number=held[0], order=held[1]), True
    return (rig.streaming if held is None else partial(rig.showing, held=held)), False
