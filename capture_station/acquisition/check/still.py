"""Trials of a still camera that has no wrong switch. Each raises if it fails."""

from dataclasses import asdict

from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.live_view import LiveView
from capture_station.config.bench import Lens
from capture_station.errors import BenchError, InputError
from capture_station.storage.records import Settings
from station_drivers.interfaces import Exposure, StillCamera


def try_apertures(camera: StillCamera, lens: Lens) -> None:
    choices = camera.choices()
    try:
        for f_number in lens.f_numbers:
            exposure.offered(Settings(f_number, choices.exposures_s[0], choices.isos[0]), choices)
    except InputError as error:
        raise BenchError(f"f_numbers under [lens] does not suit this lens. {error}") from None


def try_focus(camera: StillCamera, lens: Lens) -> None:
    choices = camera.choices()
    guess = Settings(choices.f_numbers[0], exposure.FIRST_GUESS_S, choices.isos[0])
    LiveView(camera).show_scene(exposure.offered(guess, choices))
    Focus(camera, lens).move_with_proof(max(lens.near_count, 1))


def try_photo(camera: StillCamera, lens: Lens) -> None:
    """Two photos that share no setting, since the body may have had the first one's already."""
    choices = camera.choices()
    camera.set_format("jpeg")
    for f_number, exposure_s, iso in ((0, 0, 0), (-1, len(choices.exposures_s) // 3, 1)):
        asked = Settings(
            choices.f_numbers[f_number],
            choices.exposures_s[exposure_s],
            choices.isos[iso % len(choices.isos)],
        )
        camera.set_exposure(Exposure(**asdict(asked)))
        if wrong := exposure.mismatch(asked, exposure.reported_settings(camera.shoot()[0].data)):
            raise BenchError(
                f"The camera ignored a setting: a test photo's EXIF says {wrong}. "
                "Switch off safety shift and automatic ISO, and clean the lens's contacts."
            )
