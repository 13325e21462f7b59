"""A take or a plain folder as one kind of thing: checked shots, ready to be decoded."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capture_station.errors import InputError
from capture_station.images.exif import read_exif
from capture_station.images.header import Header, read_common_header
from capture_station.images.read import read_colour, read_picture
from capture_station.processing.stack.details import Details, ShotDetails
from capture_station.storage.folders import FolderShot, read_stack_folder
from capture_station.storage.result import is_result
from capture_station.storage.take import Take, is_take
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS

if TYPE_CHECKING:
    from capture_station.processing.stack.calibrated import Corrections

LEAST_BRACKET_STOPS = 0.6
"""Smaller differences in exposure come from rounded shutter times, and are levelled out."""


@dataclass(frozen=True)
class Source:
    """Shots are in order of focus, then aperture."""

    path: Path
    header: Header
    details: Details
    take: Take | None = None
    corrections: "Corrections | None" = None

    @property
    def simulated(self) -> bool:
        return self.take is not None and self.take.manifest.simulated

    def decode(self, shot: ShotDetails) -> np.ndarray:
        """(y, x, channel) uint8, uint16 or float32, with the calibration applied."""
        if self.take is None:
            return read_picture(self.path / shot.file, colour=self.details.colour).native
        record = next(record for record in self.take.shots if record.files[0].name == shot.file)
        picture = read_picture(self.take.read_file(record.files[0]), colour=self.details.colour)
        return self.corrections.apply(picture, record) if self.corrections else picture.native

    def only(self, indices: Sequence[int]) -> "Source":
        shots = [self.details.shots[index] for index in indices]
        return replace(self, details=self.details.model_copy(update={"shots": shots}))


def open_source(path: Path, focus_steps: int | None = None) -> Source:
    """Refuses, without decoding any picture, whatever can be known to be wrong."""
    if is_result(path):
        raise InputError(f"{path} is a result. Name the take or folder of photos instead.")
    return _from_take(Take(path), focus_steps) if is_take(path) else _from_folder(path, focus_steps)


def _from_take(take: Take, focus_steps: int | None) -> Source:
    manifest = take.manifest
    if manifest.kind != "stack":
        raise InputError(f"{take.path} is a {manifest.kind} take. This needs a stack take.")
    steps = len(manifest.focus_counts)
    if focus_steps not in (None, steps):
        raise InputError(f"{take.path} has {steps} focus steps. Leave out --focus-steps.")
    shots = [
        ShotDetails(file=s.files[0].name, focus=s.focus, f_number=s.asked.f_number, gain=s.gain)
        for s in take.shots
    ]
    notes = [] if take.complete else [f"The take is partial: {len(shots)} of {manifest.planned}."]
    source = _checked(take.path, shots, steps, manifest.bench["lens"]["f_numbers"], notes)
    if take.calibration_file is None:
        return replace(source, take=take)

    from capture_station.processing.stack.calibrated import corrections_for

    corrections = corrections_for(take, source.header)
    source.details.metric = corrections.metric if corrections else None
    return replace(source, take=take, corrections=corrections)


def _from_folder(path: Path, focus_steps: int | None) -> Source:
    folder = read_stack_folder(path, focus_steps, read_exif)
    shots = [
        ShotDetails(
            file=str(shot.path.relative_to(path) if shot.path.is_relative_to(path) else shot.path),
            focus=shot.focus,
            f_number=shot.f_number or REFERENCE_F_NUMBERS[0],
            gain=gain,
        )
        for shot, gain in zip(folder.shots, _gains(folder.shots), strict=True)
    ]
    widest = min(shot.f_number for shot in shots)
    narrower = [f_number for f_number in REFERENCE_F_NUMBERS if f_number > widest]
    source = _checked(path, shots, folder.focus_steps, narrower, list(folder.assumptions))
    if not any(shot.f_number for shot in folder.shots):
        source.details.f_numbers = []
    return source


def _gains(shots: Sequence[FolderShot]) -> list[float]:
    """Each shot's brightness relative to the usual one. Without times, all are taken as equal."""
    if not all(shot.exposure_s for shot in shots):
        light = [float(shot.iso or 1) for shot in shots]
    else:
        light = [(s.exposure_s or 1) * (s.iso or 1) / (s.f_number or 1) ** 2 for s in shots]
    usual = statistics.median_low(light)
    gains = [value / usual for value in light]
    return [gain if abs(math.log2(gain)) > LEAST_BRACKET_STOPS else 1.0 for gain in gains]


def _checked(
    path: Path,
    shots: list[ShotDetails],
    focus_steps: int,
    f_numbers: Sequence[float],
    notes: list[str],
) -> Source:
    if len({shot.setting for shot in shots}) < 2:
        names = ", ".join(shot.file for shot in shots[:4]) or "none"
        raise InputError(
            f"{path} has too few shots ({names}). "
            "A stack needs at least 2 that differ in focus, aperture or exposure."
        )
    shots.sort(key=lambda shot: (*shot.setting, shot.gain))
    files = [path / shot.file for shot in shots]
    header, middle = read_common_header(files), files[len(files) // 2]
    used = {shot.f_number for shot in shots}
    details = Details(
        shots=shots,
        focus_steps=focus_steps,
        f_numbers=sorted(used.union(f_numbers) if len(used) > 1 else used),
        transfer=header.transfer,
        bits=header.bits,
        orientation=read_exif(middle).orientation,
        colour=read_colour(middle),
        notes=notes,
    )
    return Source(path, header, details)
