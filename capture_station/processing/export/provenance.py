"""What an export records of its frames or settings, beside its source's own `provenance`."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from capture_station.processing.stack import StackResult
from station_reconstruction.stack.burst import Setting

_SAME_STOP = 0.97
"""Cameras round one aperture's f-number in several ways."""


class Filmed(Protocol):
    @property
    def provenance(self) -> dict[str, Any]: ...

    def was_filmed(self, frame: int, /) -> bool: ...


def of_frame(source: Filmed, number: int) -> dict[str, Any]:
    return source.provenance | {"frame": number, "filmed": source.was_filmed(number)}


def of_frames(source: Filmed, numbers: Iterable[int]) -> dict[str, Any]:
    """`filmed` holds only if every frame was."""
    distinct = sorted(set(numbers))
    estimated = [number for number in distinct if not source.was_filmed(number)]
    span = {"first_frame": distinct[0], "last_frame": distinct[-1]}
    return source.provenance | span | {"filmed": not estimated, "not_filmed": estimated}


def of_setting(result: StackResult, setting: Setting) -> dict[str, Any]:
    f_number = float(setting.f_number) if result.f_numbers else None
    return of_settings(result, [setting]) | {"focus": float(setting.focus), "f_number": f_number}


def of_settings(result: StackResult, settings: Sequence[Setting]) -> dict[str, Any]:
    extrapolated = any(is_extrapolated(result, setting.f_number) for setting in settings)
    return result.provenance | {"extrapolated": extrapolated}


def is_extrapolated(result: StackResult, f_number: float) -> bool:
    """Whether this aperture is wider than any that was shot."""
    return bool(f_number < _SAME_STOP * min(shot.f_number for shot in result.settings))


def cautions(provenance: dict[str, Any]) -> list[str]:
    """What the user should hear about an export that records this."""
    notes = []
    if provenance.get("extrapolated"):
        notes.append("The aperture is wider than any that was shot, so its blur is extrapolated.")
    if estimated := provenance.get("not_filmed"):
        notes.append(
            f"Frames that were not filmed, and come from their neighbours: {len(estimated)}."
        )
    elif provenance.get("filmed") is False:
        notes.append("This frame was not filmed. Its views come from its neighbours.")
    return notes
