"""Constant brightness across apertures, within what the body offers."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from capture_station.errors import BenchError, InputError
from capture_station.images.exif import read_exif
from capture_station.images.read import read_picture
from capture_station.storage.records import PlannedShot, Settings
from station_drivers.interfaces import NO_APERTURE, Choices
from station_reconstruction.common import to_linear

SAME_STOPS = 0.18
"""Above the rounding of a label (0.3 s for 1/3 s), below the closest two labels (f/13, f/14)."""
FIRST_GUESS_S = 1 / 60
_HIGHLIGHT = 0.65
"""Where metering puts the 99th percentile. The headroom is for highlights that come into focus."""
_BLACK, CLIPPED = 0.003, 0.97
Value = TypeVar("Value", int, float)


def shutter(exposure_s: float) -> str:
    return f"1/{1 / exposure_s:.0f} s" if exposure_s < 0.29 else f"{exposure_s:.3g} s"


def stops_apart(a: float, b: float) -> float:
    return abs(math.log2(a / b))


def closest(value: float, offered: Sequence[Value]) -> Value:
    return min(offered, key=lambda choice: stops_apart(choice, value))


def ideal(shot: PlannedShot, base: Settings) -> Settings:
    """The shot's settings before rounding: time grows with the f-number squared."""
    following = base.exposure_s * (shot.f_number / base.f_number) ** 2
    return Settings(shot.f_number, shot.exposure_s or following, shot.iso or base.iso)


def planned_gain(shot: PlannedShot, base: Settings) -> float:
    bracket = shot.exposure_s or shot.iso
    return ideal(shot, base).brightness / base.brightness if bracket else 1.0


def offered(wanted: Settings, choices: Choices) -> Settings:
    """The body's own values for these, which must lie within its range.

    A lens that reports no aperture gets `NO_APERTURE`.
    """
    found = Settings(
        closest(wanted.f_number, choices.f_numbers) if choices.f_numbers else NO_APERTURE,
        closest(wanted.exposure_s, choices.exposures_s),
        closest(wanted.iso, choices.isos),
    )
    if choices.f_numbers and 2 * stops_apart(found.f_number, wanted.f_number) > SAME_STOPS:
        listed = ", ".join(f"{f_number:g}" for f_number in choices.f_numbers)
        raise InputError(f"The lens has no f/{wanted.f_number:g}. Use one of {listed}.")
    if stops_apart(found.iso, wanted.iso) > SAME_STOPS:
        listed = ", ".join(map(str, choices.isos))
        raise InputError(f"The body has no ISO {wanted.iso}. Use one of {listed}.")
    if not _timeable(wanted.exposure_s, choices):
        raise InputError(f"{_beyond(wanted, choices)} Choose a time within that range.")
    return found


def _timeable(exposure_s: float, choices: Choices) -> bool:
    slack = 2**SAME_STOPS
    return choices.exposures_s[0] / slack <= exposure_s <= choices.exposures_s[-1] * slack


def _beyond(wanted: Settings, choices: Choices) -> str:
    return (
        f"f/{wanted.f_number:g} at ISO {wanted.iso} needs {shutter(wanted.exposure_s)}, and the "
        f"body offers {shutter(choices.exposures_s[0])} to {shutter(choices.exposures_s[-1])}."
    )


def settings_for(shots: Sequence[PlannedShot], base: Settings, choices: Choices) -> list[Settings]:
    """Every shot's settings, or a refusal with the ISO that would bring them all into range."""
    wanted = [ideal(shot, base) for shot in shots]
    following = [s for s, shot in zip(wanted, shots, strict=True) if not shot.exposure_s]
    beyond = [s for s in following if not _timeable(s.exposure_s, choices)]
    if not beyond:
        return [offered(settings, choices) for settings in wanted]
    worst = max(beyond, key=lambda settings: stops_apart(settings.exposure_s, base.exposure_s))
    remedy = "No ISO brings every shot into range: change the light, or use fewer apertures."
    for iso in sorted(choices.isos, key=lambda iso: stops_apart(iso, base.iso)):
        if all(_timeable(s.exposure_s * base.iso / iso, choices) for s in following):
            exposure_s = base.exposure_s * base.iso / iso
            remedy = f"ISO {iso} would fix it: set iso = {iso}, with exposure_s = {exposure_s:.3g}."
            break
    raise InputError(f"{_beyond(worst, choices)} {remedy}")


def reported_settings(photo: bytes) -> Settings:
    exif = read_exif(photo)
    if not (exif.exposure_s and exif.iso):
        raise BenchError(
            "The photo's EXIF lacks its exposure time or ISO, so its settings cannot be proven. "
            "Set the body to RAW or JPEG files."
        )
    return Settings(exif.f_number or NO_APERTURE, exif.exposure_s, round(exif.iso))


def mismatch(asked: Settings, reported: Settings) -> str | None:
    if asked.f_number and not reported.f_number:
        return f"no aperture, not f/{asked.f_number:g}, as when the lens's contacts are dirty"
    if asked.f_number and 2 * stops_apart(asked.f_number, reported.f_number) > SAME_STOPS:
        return f"aperture f/{reported.f_number:g}, not f/{asked.f_number:g}"
    if stops_apart(asked.exposure_s, reported.exposure_s) > SAME_STOPS:
        return f"shutter time {shutter(reported.exposure_s)}, not {shutter(asked.exposure_s)}"
    if stops_apart(asked.iso, reported.iso) > SAME_STOPS:
        return f"ISO {reported.iso}, not ISO {asked.iso}"
    return None


def brightest_channel(photo: bytes, shrink: int = 4) -> np.ndarray:
    """The brightest channel of a small copy, linear in 0..1."""
    picture = read_picture(photo, shrink=shrink)
    brightest = picture.as_float().max(axis=2)
    return to_linear(brightest) if picture.transfer == "srgb" else brightest


def check_usable(photo: bytes) -> None:
    light = brightest_channel(photo)
    if np.percentile(light, 99.9) < _BLACK:
        raise BenchError(
            "The first photo is black. Take off the lens cap, switch on the light, or raise "
            "exposure_s."
        )
    if (share := float((light > CLIPPED).mean())) > 0.5:
        raise BenchError(
            f"{share:.0%} of the first photo is clipped. Lower exposure_s or iso, or leave "
            "exposure_s out to have it metered."
        )


def meter(start: Settings, choices: Choices, shoot: Callable[[Settings], bytes]) -> Settings:
    """Find the time for `start`'s aperture and ISO from test shots."""
    exposure_s = start.exposure_s
    for _ in range(8):
        trial = Settings(start.f_number, closest(exposure_s, choices.exposures_s), start.iso)
        highlight = float(np.percentile(brightest_channel(shoot(trial)), 99))
        if 0.1 < highlight < CLIPPED:
            exposure_s = trial.exposure_s * _HIGHLIGHT / highlight
            if _timeable(exposure_s, choices):
                exposure_s = closest(exposure_s, choices.exposures_s)
            return Settings(start.f_number, exposure_s, start.iso)
        too_dark = highlight < CLIPPED
        if trial.exposure_s == choices.exposures_s[-1 if too_dark else 0]:
            break
        if highlight < _BLACK and trial.exposure_s >= 2:
            break
        exposure_s = trial.exposure_s * (0.4 / max(highlight, 0.03) if too_dark else 0.2)
    if too_dark:
        raise BenchError(
            f"The test shot is black or nearly so, even at {shutter(trial.exposure_s)}. "
            "Take off the lens cap, switch on the light, or raise iso."
        )
    raise BenchError(
        f"The test shot is clipped even at {shutter(trial.exposure_s)}. "
        "Dim the light, lower iso, or give exposure_s."
    )
