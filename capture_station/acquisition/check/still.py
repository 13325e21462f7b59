"""Trials of a still camera that has no wrong switch. Each raises if it fails."""

import math
from dataclasses import asdict

from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.live_view import LiveView
from capture_station.acquisition.check.drive import measure_drive
from capture_station.config.bench import LensDrive
from capture_station.errors import BenchError, InputError
from capture_station.storage.records import Settings
from station_drivers.interfaces import NO_APERTURE, Exposure, StillCamera

_MARGIN = 1.08


def try_apertures(camera: StillCamera, lens: LensDrive) -> None:
    choices = camera.choices()
    try:
        for f_number in lens.f_numbers:
            exposure.offered(Settings(f_number, choices.exposures_s[0], choices.isos[0]), choices)
    except InputError as error:
        raise BenchError(f"f_numbers under [lens] does not suit this lens. {error}") from None


def try_focus(camera: StillCamera, lens: LensDrive) -> None:
    if camera.choices().f_numbers:  # or else the lens is a manual one
        _show_scene(camera)
        Focus(camera, lens).move_with_proof(max(lens.near_count, 1))


def try_photo(camera: StillCamera, lens: LensDrive) -> None:
    """Two photos that share no setting, since the body may have had the first one's already."""
    choices = camera.choices()
    camera.set_format("jpeg")
    for f_number, exposure_s, iso in ((0, 0, 0), (-1, len(choices.exposures_s) // 3, 1)):
        asked = Settings(
            choices.f_numbers[f_number] if choices.f_numbers else NO_APERTURE,
            choices.exposures_s[exposure_s],
            choices.isos[iso % len(choices.isos)],
        )
        camera.set_exposure(Exposure(**asdict(asked)))
        if wrong := exposure.mismatch(asked, exposure.reported_settings(camera.shoot()[0].data)):
            raise BenchError(
                f"The camera ignored a setting: a test photo's EXIF says {wrong}. "
                "Switch off safety shift and automatic ISO, and clean the lens's contacts."
            )


def measure_lens(camera: StillCamera, lens: LensDrive) -> dict[str, int] | None:
    """`travel_counts` and `backlash_counts` for the bench file, with a margin."""
    if not camera.choices().f_numbers:
        return None
    _show_scene(camera)
    if (drive := measure_drive(camera, lens.travel_counts)) is None:
        return None
    travel, backlash = drive
    return {
        "travel_counts": 10 * math.ceil(travel * _MARGIN / 10),
        "backlash_counts": math.ceil(backlash * _MARGIN) + 2,
    }


def lens_problems(measured: dict[str, int], lens: LensDrive) -> list[str]:
    """Where the bench file would put focus in the wrong place. The margins may be missing."""
    travel, backlash = measured["travel_counts"], measured["backlash_counts"]
    too_small = {
        "travel_counts": lens.travel_counts < travel / _MARGIN**2,
        "backlash_counts": lens.backlash_counts < (backlash - 3) / _MARGIN,
    }
    problems = [
        f"{key} under [lens] is too small for this lens. Set {key} = {measured[key]}."
        for key in too_small
        if too_small[key]
    ]
    if lens.far_count > travel:
        problems.append(
            f"far_count under [lens] lies beyond the far stop. Set it below {travel / _MARGIN:.0f}."
        )
    return problems


def _show_scene(camera: StillCamera) -> None:
    choices = camera.choices()
    guess = Settings(choices.f_numbers[0], exposure.FIRST_GUESS_S, choices.isos[0])
    LiveView(camera).show_scene(exposure.offered(guess, choices))
