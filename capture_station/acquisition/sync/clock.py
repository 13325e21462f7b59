"""Counting exposures by the camera's ids and timestamps, never by what arrives."""

from collections import deque
from statistics import median

from capture_station.errors import BenchError
from station_drivers.interfaces import VideoFrame

LAST_SHORT_ID = 65535
_RATE_FRAMES = 16
_RATE_TOLERANCE = 0.1


class FrameClock:
    """`number` counts exposures and `tick` frame periods, from the first frame to arrive."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.number = self.tick = -1
        self._last: tuple[int, float] | None = None
        self._periods: deque[float] = deque(maxlen=_RATE_FRAMES)

    @property
    def missed_triggers(self) -> int:
        """Periods in which nothing was exposed. The panel waits them out, so phase survives."""
        return self.tick - self.number

    def advance(self, frame: VideoFrame) -> None:
        exposures = ticks = 1
        if self._last:
            last_id, last_s = self._last
            exposures = _exposures_between(last_id, frame.id)
            # Some cameras give no timestamps, and are taken to keep their rate.
            periods = (frame.timestamp_s - last_s) * self.rate_hz or exposures
            if not 0 < exposures <= 1.5 * periods + 1:
                raise BenchError(
                    f"The camera's frame id went from {last_id} to {frame.id} in "
                    f"{frame.timestamp_s - last_s:.3g} s, so it has restarted. Check its power."
                )
            ticks = max(round(periods), exposures)
            self._check_rate(periods / exposures)
        self._last = frame.id, frame.timestamp_s
        self.number += exposures
        self.tick += ticks

    def _check_rate(self, periods: float) -> None:
        self._periods.append(periods)
        usual = median(self._periods)
        if len(self._periods) == _RATE_FRAMES and abs(usual - 1) > _RATE_TOLERANCE:
            raise BenchError(
                f"The camera's timestamps show {self.rate_hz / usual:.3g} Hz instead of "
                f"{self.rate_hz:.3g} Hz. Check the trigger's rate, or shorten the exposure or the "
                "region so that readout ends before the next trigger."
            )


def _exposures_between(old_id: int, new_id: int) -> int:
    """GigE ids run from 65535 to 1. Those of other cameras pass through 0, or never wrap."""
    if new_id >= old_id or old_id > LAST_SHORT_ID:
        return new_id - old_id
    return new_id - old_id + LAST_SHORT_ID + (new_id == 0)
