"""Keeping live view fit to judge the lens by, on bodies whose live view follows the exposure."""

from dataclasses import asdict, replace

from capture_station.acquisition.burst.exposure import brightest_channel, closest, stops_apart
from capture_station.storage.records import Settings
from station_drivers.interfaces import Exposure, StillCamera

_USABLE_LEVELS, _AIMED_LEVEL = (0.06, 0.6), 0.2
"""Mean linear light. Below the range noise hides detail, and above it clipping does."""
_SAME_STOPS = 0.35
_SETTLING_FRAMES = range(3, 12)
"""A body shows a new exposure some frames late. At least the first count of them is let pass."""


class LiveView:
    """Every change of exposure goes through here, so that it knows what live view shows."""

    def __init__(self, camera: StillCamera) -> None:
        self._camera = camera
        self._usable: Settings | None = None
        self._current: Settings | None = None
        self._settled = False

    def set_exposure(self, settings: Settings) -> None:
        if settings != self._current:
            self._settled &= _alike(settings, self._current)
            self._camera.set_exposure(Exposure(**asdict(settings)))
            self._current = settings

    def show_scene(self, wanted: Settings) -> None:
        """Make live view steady and well exposed: with `wanted`, if that is bright enough."""
        self._usable = self._usable or self._search(wanted)
        self.set_exposure(wanted if _alike(wanted, self._usable) else self._usable)
        if not self._settled:
            self._settle()

    def _search(self, settings: Settings) -> Settings:
        times, (dark, bright), before = self._camera.choices().exposures_s, _USABLE_LEVELS, 0.0
        for _ in range(6):
            self.set_exposure(settings)
            level = self._settle()
            follows = level < 0.003 or level > 0.9 or abs(level - before) > 0.1 * level
            if dark < level < bright or not follows:
                break
            factor = 0.1 if level > 0.9 else _AIMED_LEVEL / max(level, 0.003)
            better = replace(settings, exposure_s=closest(settings.exposure_s * factor, times))
            if better == settings:
                break
            settings, before = better, level
        return settings

    def _settle(self) -> float:
        """Live view's level, once two frames in a row agree on it."""
        level = 0.0
        for frame in range(_SETTLING_FRAMES.stop):
            before, level = level, float(brightest_channel(self._camera.preview()).mean())
            if frame in _SETTLING_FRAMES and abs(level - before) <= 0.05 * level:
                break
        self._settled = True
        return level


def _alike(one: Settings, other: Settings | None) -> bool:
    return other is not None and stops_apart(one.brightness, other.brightness) < _SAME_STOPS
