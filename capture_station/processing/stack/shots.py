"""The shots that a stack is made from, whatever holds them."""

import base64
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from capture_station.errors import InputError
from capture_station.images.colour import CameraColour
from capture_station.images.exif import Exif
from capture_station.images.header import Header
from capture_station.images.icc import Encoding
from capture_station.images.read import DecodedPicture
from capture_station.processing.picture_files import printable
from capture_station.processing.stack.details import Details, ShotDetails
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS

UNKNOWN_F_NUMBER = REFERENCE_F_NUMBERS[0]
LEAST_BRACKET_STOPS = 0.6
"""Smaller differences in exposure come from rounded shutter times, and are levelled out."""


@dataclass(frozen=True)
class Guess:
    """What is known of shots whose focus nobody stated, so that the pictures may overrule it."""

    basis: str
    """What their order was taken from."""
    focus_steps: int | None
    """If the user asked for a number."""
    light: dict[str, float] = field(default_factory=dict)
    """By a shot's name, its brightness by EXIF. Empty unless all have one."""

    def sentence(self, shots: Sequence[ShotDetails]) -> str:
        first, last = (f"{shot.name} (step {shot.focus:g})" for shot in (shots[0], shots[-1]))
        return (
            f"No focus is stated, so the {len(shots)} photos are taken as evenly spaced in focus, "
            f"in {self.basis} from {first} to {last}."
        )


@dataclass(frozen=True)
class Source:
    """Shots are in order of focus, then aperture."""

    path: Path | None
    header: Header
    details: Details
    read: Callable[[ShotDetails], DecodedPicture]
    identity: Callable[[], str]
    """Changes with the pictures' contents and settings."""
    simulated: bool = False
    guess: Guess | None = None
    verified: bool = False
    """Whether the settings were read back from the camera, so that pictures need not vouch."""

    @property
    def name(self) -> str:
        return printable(str(self.path)) if self.path else "The stack"

    @property
    def corrections(self) -> bool:
        """Whether decoding applies a calibration."""
        return self.details.metric is not None

    def decode(self, shot: ShotDetails) -> DecodedPicture:
        """In the encoding that all shots share."""
        profile = self.details.profile
        shared = Encoding(self.details.transfer, base64.b64decode(profile) if profile else None)
        return self.read(shot).converted(shared)

    def only(self, indices: Sequence[int]) -> "Source":
        shots = [self.details.shots[index] for index in indices]
        return replace(self, details=self.details.model_copy(update={"shots": shots}))


def ordered(name: str, shots: Sequence[ShotDetails]) -> list[ShotDetails]:
    """By focus, aperture and brightness. Refuses too few."""
    if len({(shot.setting, shot.gain) for shot in shots}) < 2:
        names = ", ".join(shot.name for shot in shots[:4]) or "none"
        raise InputError(
            f"{name} has too few shots ({names}). "
            "A stack needs at least 2 that differ in focus, aperture or exposure."
        )
    return sorted(shots, key=lambda shot: (*shot.setting, shot.gain))


def details_of(
    shots: list[ShotDetails],
    focus_steps: int,
    header: Header,
    exif: Exif,
    colour: CameraColour | None = None,
    f_numbers: Sequence[float] | None = REFERENCE_F_NUMBERS,
) -> Details:
    """`exif` and `colour` are the middle shot's. `f_numbers` are the lens's; None if unknown."""
    used = {shot.f_number for shot in shots}
    if f_numbers is REFERENCE_F_NUMBERS:
        f_numbers = [f_number for f_number in f_numbers if f_number > min(used)]
    offered = [] if f_numbers is None else sorted(used.union(f_numbers) if len(used) > 1 else used)
    # Merging a bracket needs true light, which the methods know how to find only for these curves.
    profile = None if any(shot.gain != 1 for shot in shots) else header.encoding.profile
    return Details(
        shots=shots,
        focus_steps=focus_steps,
        f_numbers=offered,
        transfer=header.transfer,
        bits=header.bits,
        orientation=exif.orientation,
        colour=colour,
        profile=base64.b64encode(profile).decode() if profile else None,
        tags={**exif.credits(), **({"dpi": header.dpi} if header.dpi else {})},
    )


def brightness(f_number: float | None, exposure_s: float | None, iso: float | None) -> float:
    """Without a time, the aperture is taken to be made up for."""
    return (iso or 1) * (exposure_s / (f_number or 1) ** 2 if exposure_s else 1)


def bracket_gains(light: Sequence[float]) -> list[float]:
    """Each brightness relative to the usual one, or exactly 1 if it is meant to be the same."""
    usual = statistics.median_low(light)
    gains = [value / usual for value in light]
    return [gain if abs(math.log2(gain)) > LEAST_BRACKET_STOPS else 1.0 for gain in gains]


def spread_evenly(shots: Sequence[ShotDetails], focus_steps: int | None) -> int:
    """Gives the shots evenly spaced focus in this order, and returns the number of steps."""
    steps = focus_steps or len(shots)
    for number, shot in enumerate(shots):
        shot.focus = number * (steps - 1) / max(len(shots) - 1, 1)
    return steps
