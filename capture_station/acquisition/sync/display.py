"""Keeping a camera in step with a panel on a video cable, which never says what it shows."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from capture_station.acquisition.sync.stream import Arrival, Stream, next_arrival, sample
from capture_station.errors import BenchError
from station_drivers.interfaces import Modulator, VideoFormat

LONGEST_DELAY_S = 1.0
USUAL_DELAY_S, MEASURING_S = 0.08, 4.0
"""Guesses for a dry run."""
_TRANSITIONS = 8
_STEADY_FRAMES = 6
_SETTLED = 0.01
"""Of the swing between the two pictures."""
_LEAST_SWING, _LEAST_UNCLIPPED = 0.003, 0.02


class ClippedFrames(BenchError):
    """A shorter exposure may do."""


class UnseenChange(BenchError):
    """The panel may be sound, and change only the light's phase."""


class MeasuredDelay(NamedTuple):
    enough_s: float
    too_short_s: float
    """With this delay, a frame that was seen to be unsettled would have counted."""

    def require_within(self, stated_s: float) -> None:
        if stated_s <= self.too_short_s:
            raise BenchError(
                f"A picture takes {1000 * self.enough_s:.0f} ms to arrive, but delay_s allows "
                f"only {1000 * stated_s:g}. Set delay_s = {self.enough_s:g} under [panel].",
                "modulator",
            )


class TimedDisplay:
    """Gives only the frames that were exposed wholly after the last picture arrived."""

    def __init__(self, stream: Stream, display: Modulator, delay_s: float) -> None:
        self.video, self._stream, self._display = stream.video, stream, display
        # A camera may stamp either end of its exposure.
        self._wait_s, self._ready_s = delay_s + stream.video.exposure_s, math.inf

    def show(self, levels: np.ndarray) -> None:
        self._display.show(levels)
        self._ready_s = self._stream.now_s() + self._wait_s

    def fetch(self) -> Arrival | None:
        arrival = self._stream.fetch()
        return arrival if arrival and self._stream.time_s(arrival) >= self._ready_s else None


class SteppedDisplay:
    """One frame for each picture in turn, evenly spaced, as a strobed panel would give them.

    `picture` gives the levels for a frame's number.
    """

    def __init__(
        self,
        stream: Stream,
        display: Modulator,
        delay_s: float,
        picture: Callable[[int], np.ndarray],
    ) -> None:
        video = stream.video
        self._periods = periods_for_each(video.rate_hz, video.exposure_s, delay_s)
        self.video: VideoFormat = replace(video, rate_hz=video.rate_hz / self._periods)
        self._timed, self._picture = TimedDisplay(stream, display, delay_s), picture
        self._number, self._first_tick = 0, -1
        self._timed.show(picture(0))

    def fetch(self) -> Arrival | None:
        if (arrival := self._timed.fetch()) is None:
            return None
        if self._first_tick < 0:
            self._first_tick = arrival.tick
        tick, between = divmod(arrival.tick - self._first_tick, self._periods)
        if between:
            return None
        self._number += 1
        self._timed.show(self._picture(self._number))
        return arrival._replace(number=self._number - 1, tick=tick, after_incomplete=False)


def periods_for_each(rate_hz: float, exposure_s: float, delay_s: float) -> int:
    """The camera's frames for each evenly spaced picture, with half a one to spare for sending."""
    return math.ceil((delay_s + exposure_s) * rate_hz + 0.5)


def measure_delay(stream: Stream, display: Modulator, pictures: list[np.ndarray]) -> MeasuredDelay:
    """The time from sending a picture until frames show it settled.

    `pictures` are a dark one and a bright one. They are sent at moments that are spread over the
    frame period, so that the answer is finer than one frame.
    """
    display.show(pictures[0])
    until_s = stream.now_s() + LONGEST_DELAY_S
    while stream.time_s(next_arrival(stream)) < until_s:
        pass
    before = [sample(next_arrival(stream), stream.video, 2000) for _ in range(_STEADY_FRAMES)]
    early_s, settled_s = [0.0], []
    for trial in range(_TRANSITIONS):
        time.sleep(trial / _TRANSITIONS / stream.video.rate_hz)
        display.show(pictures[(trial + 1) % 2])
        lags_s, frames, unsettled = _transition(stream, before)
        early_s += lags_s[:unsettled]
        settled_s += lags_s[unsettled:]
        before = frames[-_STEADY_FRAMES:]
    latest_s = max(early_s)
    # Where some pictures came sooner than others, some may yet come later.
    jitter_s = max(latest_s - min(settled_s), 0)
    safe_s = min((s for s in settled_s if s > latest_s + 1e-6), default=latest_s)
    enough_s = math.ceil(1000 * (safe_s + jitter_s / 2) - 1e-3) / 1000
    return MeasuredDelay(enough_s, latest_s - stream.video.exposure_s)


def _transition(
    stream: Stream, before: list[np.ndarray]
) -> tuple[list[float], list[np.ndarray], int]:
    """Each frame's lag behind a picture that was just sent, its sample, and how many of the frames
    came before the picture had settled."""
    sent_s, lags_s, frames = stream.now_s(), [], []
    while True:
        arrival = next_arrival(stream)
        lags_s.append(stream.time_s(arrival) - sent_s)
        frames.append(sample(arrival, stream.video, 2000))
        if len(frames) < _STEADY_FRAMES:
            continue
        old, new = np.split(_unclipped_means([*before, *frames]), [len(before)])
        steady = new[-_STEADY_FRAMES:]
        swing = abs(steady.mean() - old.mean())
        moved = swing > _LEAST_SWING + 0.2 * min(old.mean(), steady.mean()) + np.ptp(old)
        overdue = lags_s[-_STEADY_FRAMES] > LONGEST_DELAY_S
        # Under a flickering lamp the frames never agree, and all that can be done is to wait.
        if moved and (np.ptp(steady) < _SETTLED * swing or overdue):
            astray = abs(new - steady.mean()) > _SETTLED * swing + 1.5 * np.ptp(steady)
            return lags_s, frames, int(np.flatnonzero(astray).max(initial=-1)) + 1
        if overdue:
            raise UnseenChange(
                f"The camera saw no change within {LONGEST_DELAY_S:g} s of the panel going from "
                "black to white, so the panel's delay cannot be measured. Check the light, the "
                "polarisers and which monitor the driver covers. For a panel that changes only "
                "phase, give delay_s under [panel].",
                "modulator",
            )


def _unclipped_means(frames: list[np.ndarray]) -> np.ndarray:
    values = np.array(frames)
    unclipped = (values < 1).all(axis=0)
    if unclipped.mean() < _LEAST_UNCLIPPED:
        raise ClippedFrames(
            "The frames are clipped, so the panel's delay cannot be measured. "
            "Lower exposure_s, dim the light, or give delay_s under [panel]."
        )
    return values[:, unclipped].mean(axis=1)
