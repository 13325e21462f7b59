"""The camera's settings for a plan, with exposure and gain metered from the brightest code."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from capture_station.acquisition.devices import timed_panel
from capture_station.acquisition.film.rig import FilmRig, settings_of
from capture_station.acquisition.sync.stream import FrameSource, next_arrival, sample
from capture_station.config.codes import RunningOrder
from capture_station.config.plan.video import CameraPlan
from capture_station.errors import BenchError
from capture_station.storage.take import Take
from station_drivers.interfaces import VideoSettings

AIM = 0.8
"""For the highlights of the brightest frame, where clipping is 1."""
MOST_GAIN_DB = 24.0
_HIGHLIGHTS = 99.5
"""A percentile, so that lamps and glints in view may clip."""
_TOLERANCE = 0.12
_SHORTEST_S = 5e-5
_MOST_OF_A_PERIOD = 0.5
"""Any longer, and motion blur costs more than gain does."""
_ROUNDS = 8


def settings_for(
    rig: FilmRig,
    plan: CameraPlan,
    filming: Callable[[VideoSettings], AbstractContextManager[FrameSource]],
    strobed: bool,
    order: RunningOrder | None = None,
    take: Take | None = None,
) -> VideoSettings:
    """A resumed `take` is not metered again.

    A slow camera sets the rate of a calibration's film, and of a live view that asks for none.
    """
    settings = settings_of(plan)
    if plan.target or (take is None and "rate_hz" not in plan.model_fields_set):
        settings = rig.offered(settings)
    if plan.exposure_s != "auto":
        return settings
    if take and take.segments:
        before = take.segments[0][0]
        return replace(settings, exposure_s=before.exposure_s, gain_db=before.gain_db)
    shortest_s, longest_s = _SHORTEST_S, _MOST_OF_A_PERIOD / settings.rate_hz
    if strobed:
        panel = timed_panel(rig.bench)
        longest_s = min(longest_s, 0.98 * panel.longest_exposure_s(settings.rate_hz))
        shortest_s = min(max(shortest_s, 2 * panel.timing()[0]), longest_s)
    amount_s = float(np.clip(settings.exposure_s, shortest_s, longest_s))
    for _ in range(_ROUNDS):
        exposure_s = min(amount_s, longest_s)
        gain_db = 20 * math.log10(amount_s / exposure_s)
        settings = replace(settings, exposure_s=round(exposure_s, 6), gain_db=round(gain_db, 1))
        with filming(settings) as source:
            peak = _brightest(source, order, strobed)
        wanted_s = amount_s * (0.25 if peak >= 1 else AIM / max(peak, 0.01))
        allowed_s = float(np.clip(wanted_s, shortest_s, longest_s * 10 ** (MOST_GAIN_DB / 20)))
        if abs(peak / AIM - 1) < _TOLERANCE or allowed_s == amount_s:
            break
        amount_s = allowed_s
    if peak >= 1:
        raise BenchError(f"The frames clip even at {1000 * exposure_s:.3g} ms. Dim the light.")
    if peak < 0.1:
        raise BenchError(
            f"The frames are nearly black at {1000 * exposure_s:.3g} ms and {gain_db:.0f} dB. "
            "Check the lens cap and the light."
        )
    return settings


def _brightest(source: FrameSource, order: RunningOrder | None, strobed: bool) -> float:
    """Marker frames that are only there for the proof may clip."""
    count, markers = 3, 0
    if order:
        count = len(order.codes if strobed else order.own_codes)
        markers = sum(order.marker[: order.added]) * strobed
    frames = (sample(next_arrival(source), source.video) for _ in range(count))
    return sorted(float(np.percentile(frame, _HIGHLIGHTS)) for frame in frames)[-1 - markers]
