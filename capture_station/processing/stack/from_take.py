"""A burst, or a script's snaps, as a stack's source."""

import math
from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.exif import read_exif
from capture_station.images.header import read_common_header
from capture_station.images.icc import Encoding
from capture_station.images.pixels import as_integers
from capture_station.images.read import DecodedPicture, read_colour, read_picture
from capture_station.processing.picture_files import skipped
from capture_station.processing.snaps import is_sensor_snap, snap_light
from capture_station.processing.stack.details import ShotDetails
from capture_station.processing.stack.shots import (
    UNKNOWN_F_NUMBER,
    Guess,
    Source,
    bracket_gains,
    brightness,
    details_of,
    ordered,
    spread_evenly,
)
from capture_station.storage.folders import MAX_FOCUS_STEPS
from capture_station.storage.records import Snap
from capture_station.storage.result import digest
from capture_station.storage.take import Take


def source_from_take(take: Take, focus_steps: int | None) -> Source:
    if take.manifest.kind == "manual":
        return _from_snaps(take, focus_steps)
    if take.manifest.kind != "stack":
        raise InputError(f"{take.path} is a {take.manifest.kind} take. This needs a stack take.")
    return _from_burst(take, focus_steps)


def _from_burst(take: Take, focus_steps: int | None) -> Source:
    manifest, records = take.manifest, {shot.files[0].name: shot for shot in take.shots}
    steps = len(manifest.focus_counts)
    if focus_steps not in (None, steps):
        raise InputError(f"{take.path} has {steps} focus steps. Leave out --focus-steps.")
    shots = [
        ShotDetails(
            file=name, focus=s.focus, f_number=s.asked.f_number or UNKNOWN_F_NUMBER, gain=s.gain
        )
        for name, s in records.items()
    ]
    shots = ordered(str(take.path), shots)
    files = [take.path / shot.file for shot in shots]
    header, middle = read_common_header(files), files[len(files) // 2]
    known = all(shot.asked.f_number for shot in take.shots)
    f_numbers = manifest.bench.get("lens", {}).get("f_numbers", []) if known else None
    colour = read_colour(middle)
    details = details_of(shots, steps, header, read_exif(middle), colour, f_numbers)
    if not take.complete:
        details.notes.append(f"The take is partial: {len(shots)} of {manifest.planned}.")
    corrections = None
    if take.calibration_file:
        from capture_station.processing.stack.calibrated import corrections_for

        corrections = corrections_for(take, header)
        details.metric = corrections.metric if corrections else None

    def read(shot: ShotDetails) -> DecodedPicture:
        record = records[shot.file]
        picture = read_picture(take.read_file(record.files[0]), colour=colour)
        return corrections.apply(picture, record) if corrections else picture

    return Source(
        take.path, header, details, read, lambda: take.identity, manifest.simulated, None, True
    )


def _from_snaps(take: Take, focus_steps: int | None) -> Source:
    every = take.all(Snap)
    cameras = Counter(snap.settings.get("camera") for snap in every)
    snaps = [s for s in every if s.settings.get("camera") == cameras.most_common(1)[0][0]]
    notes = skipped("as from the other camera", [_name(s) for s in every if s not in snaps])
    places, stated = _focus_of(take, snaps)
    f_numbers = [_number(snap.settings.get("f_number")) for snap in snaps]
    known = all(f_numbers)
    gains = bracket_gains([_brightness(snap) for snap in snaps] or [1])
    latest = {}
    for snap, place, f_number, gain in zip(snaps, places, f_numbers, gains, strict=False):
        f_number = f_number if known and f_number else UNKNOWN_F_NUMBER
        shot = ShotDetails(file=_name(snap), focus=place, f_number=f_number, gain=gain)
        latest[shot.setting, gain] = shot
    shots = ordered(str(take.path), list(latest.values()))
    records = {_name(snap): snap for snap in snaps}
    used = {shot.file for shot in shots}
    repeats = [name for name in records if name not in used]
    keys = {key for snap in snaps for key in snap.metadata if key != "position"}
    varied = sorted(key for key in keys if len({repr(s.metadata.get(key)) for s in snaps}) > 1)
    whatever = f", whatever their {' and '.join(varied)}" if varied else ""
    notes += skipped(f"for the last snap at the same focus and exposure{whatever}", repeats)
    steps, positions = _as_steps(shots, focus_steps)
    if stated is None:
        steps = spread_evenly(shots, focus_steps)

    files = [take.path / shot.file for shot in shots]
    header, middle = read_common_header(files), files[len(files) // 2]
    if from_sensor := is_sensor_snap(snaps[0]):
        channels = 3 if snaps[0].settings.get("bayer") else header.channels
        header = replace(header, channels=channels, bits=16, declared=Encoding("linear"))
    colour = read_colour(middle)
    details = details_of(shots, steps, header, read_exif(middle), colour)
    details.notes, details.positions = notes, positions if stated == "position" else None
    if not known:
        details.f_numbers = []

    def read(shot: ShotDetails) -> DecodedPicture:
        snap = records[shot.file]
        if from_sensor:
            return DecodedPicture(as_integers(snap_light(take, snap, sharp=True), 16), "linear")
        return read_picture(take.read_file(snap.files[0]), colour=colour)

    contents = [(records[s.file].files[0].crc32, *s.setting, s.gain) for s in shots]
    guess = None if stated else Guess("the order of shooting", focus_steps)
    simulated = take.manifest.simulated
    return Source(
        take.path, header, details, read, lambda: digest(contents), simulated, guess, True
    )


def _name(snap: Snap) -> str:
    return snap.files[0].name


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, Real) and math.isfinite(value) else None


def _brightness(snap: Snap) -> float:
    f_number, exposure_s, iso, gain_db = (
        _number(snap.settings.get(key)) for key in ("f_number", "exposure_s", "iso", "gain_db")
    )
    return brightness(f_number, exposure_s, iso) * 10 ** ((gain_db or 0) / 20)


def _focus_of(take: Take, snaps: list[Snap]) -> tuple[list[float], str | None]:
    """Each snap's place along focus, and the setting that it comes from, if any."""
    columns = {
        "position": [_number({**s.metadata, **s.settings}.get("position")) for s in snaps],
        "count": [_number(snap.settings.get("count")) for snap in snaps],
    }
    moved = [key for key, values in columns.items() if len(set(values) - {None}) > 1]
    if len(moved) > 1:
        raise InputError(
            f"The snaps in {take.path} differ both in the lens's focus and in their position. "
            "Move only one of them within a take."
        )
    if not moved:
        others = {(snap.settings.get("f_number"), _brightness(snap)) for snap in snaps}
        if len(others) > 1:
            return [0] * len(snaps), "count"
        return list(range(len(snaps))), None
    values = columns[moved[0]]
    if None in values:
        raise InputError(
            f"{take.path / _name(snaps[values.index(None)])} has no {moved[0]}, though other snaps "
            "have. Give every snap of a stack its focus."
        )
    return [value for value in values if value is not None], moved[0]


def _as_steps(shots: list[ShotDetails], focus_steps: int | None) -> tuple[int, list[float]]:
    """Turns places into steps of about the usual gap. Gives their number, and each one's place."""
    places = np.unique([shot.focus for shot in shots])
    if len(places) == 1:
        for shot in shots:
            shot.focus = 0
        return 1, places.tolist()
    span, gaps = np.ptp(places), np.diff(places)
    usual = max(gaps.min(), np.median(gaps) / 4)
    steps = focus_steps or min(round(span / usual) + 1, MAX_FOCUS_STEPS)
    for shot in shots:
        shot.focus = round(float((shot.focus - places[0]) / span * (steps - 1)), 6)
    return steps, np.linspace(places[0], places[-1], steps).tolist()
