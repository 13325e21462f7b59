"""What is wrong with a light-field plan before any device is open."""

import numpy as np

from capture_station.acquisition.devices import panel_plays, timed_panel
from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder, find_order, has_signature
from capture_station.config.plan.lightfield import LightFieldPlan
from capture_station.config.plan.video import CameraPlan
from capture_station.errors import InputError


def check_plan(bench: Bench, plan: LightFieldPlan) -> RunningOrder:
    """The plan's running order, after every refusal that needs no device."""
    _, order = find_order(bench, plan.codes)
    if len(order.codes) == 1:
        raise InputError(
            f"The set {order.name!r} has one code, which makes no light field. "
            f'To film through it, use kind = "video" with hold = "{order.name}".'
        )
    if panel_plays(bench):
        check_for_board(bench, plan, order)
        if not order.marker and not has_signature(order.codes, plan.rate_hz):
            raise InputError(
                f"At {plan.rate_hz:g} Hz a flickering lamp could imitate the brightness of the set "
                f"{order.name!r}, so no frame's code could be proven. Film at another rate_hz, or "
                "make a set with `station design codes`."
            )
    return order


def check_for_board(bench: Bench, plan: CameraPlan, order: RunningOrder) -> None:
    if np.any(order.codes % 1):
        raise InputError(
            f"The set {order.name!r} has grey cells, and this modulator shows only black and "
            "white. Round the codes to 0 and 1, or use a panel on a video cable."
        )
    check_timing(bench, plan)


def check_timing(bench: Bench, plan: CameraPlan) -> None:
    panel = timed_panel(bench)
    longest_s = panel.longest_exposure_s(plan.rate_hz)
    panel.require_safe(plan.rate_hz, longest_s if plan.exposure_s == "auto" else plan.exposure_s)
