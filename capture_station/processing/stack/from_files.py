"""A plain folder, a multi-page TIFF or a video as a stack's source."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from capture_station.errors import InputError
from capture_station.images.exif import Exif, read_exif
from capture_station.images.header import Header
from capture_station.images.read import read_colour
from capture_station.images.source import VIDEO_SUFFIXES
from capture_station.processing.picture_files import PictureFiles, list_pictures, printable, skipped
from capture_station.processing.result import LeftOut
from capture_station.processing.stack.details import ShotDetails
from capture_station.processing.stack.shots import (
    LEAST_BRACKET_STOPS,
    UNKNOWN_F_NUMBER,
    Guess,
    Source,
    bracket_gains,
    brightness,
    details_of,
    ordered,
    spread_evenly,
)
from capture_station.storage.folders import (
    EXPOSURE_COLUMNS,
    FolderShot,
    check_count,
    find_table,
    read_shot_table,
)
from capture_station.storage.result import checksums, digest

MOST_VIDEO_FRAMES = 100
"""Of a longer sweep, this many evenly spaced frames are used."""

ExifOf = Callable[[Path], Exif]


def source_from_files(path: Path, focus_steps: int | None, transfer: str | None) -> Source:
    files, folder = PictureFiles(transfer), path.parent if path.is_file() else path

    @cache
    def exif_of(file: Path) -> Exif:
        pages = files.pages(file)
        return (
            Exif(orientation=pages.orientation) if pages and pages.orientation else read_exif(file)
        )

    table = None if path.is_file() else find_table(folder, "shots")
    notes: list[str] = []
    exports: list[Path] = []
    if table:
        listed = read_shot_table(table, focus_steps)
        notes += _unlisted(folder, listed)
    else:
        paths, notes = ([path], []) if path.is_file() else _pictures(folder)
        paths, exports = _without_exports(paths, files)
        listed = _in_files(path, paths, files, notes)
    header = files.common_header((shot.path, shot.page) for shot in listed)
    guess = None
    if not table:
        listed, guess = _in_guessed_order(listed, focus_steps, exif_of)
        if count := _bracket_length([guess.light.get(printable(s.path.name)) for s in listed]):
            notes.append(f"By their EXIF, the photos are brackets of {count} at each focus step.")
            spacing = (focus_steps - 1) / (len(listed) / count - 1) if focus_steps else 1
            listed = [replace(s, focus=n // count * spacing) for n, s in enumerate(listed)]
            guess = None
    listed = _completed(listed, exif_of, notes)
    _refuse_repeats(listed, table or path)

    gains = bracket_gains([brightness(s.f_number, s.exposure_s, s.iso) for s in listed])
    shots = [_shot(shot, gain, folder) for shot, gain in zip(listed, gains, strict=True)]
    places = {shot.name: (s.path, s.page) for shot, s in zip(shots, listed, strict=True)}
    steps = focus_steps or round(max(shot.focus for shot in shots)) + 1
    if guess:
        steps = spread_evenly(shots, focus_steps)
    shots = ordered(printable(str(path)), shots)
    middle, _ = places[shots[len(shots) // 2].name]
    colour = read_colour(middle) if header.format == "raw" else None
    details = details_of(shots, steps, header, exif_of(middle), colour)
    if not listed[0].f_number:
        details.f_numbers = []
    used = list(dict.fromkeys(shot.path for shot in listed))
    damaged = [file.name for file in used if exif_of(file).damaged]
    details.notes = notes + skipped("the EXIF, which is damaged, of", damaged)
    details.left_out = [
        LeftOut(file=printable(file.name), reason="it is a computed export, not a photo")
        for file in exports
    ]
    stated = [(shot.name, *shot.setting, shot.gain) for shot in shots]
    return Source(
        path,
        header,
        details,
        read=lambda shot: files.read(places[shot.name], colour),
        identity=lambda: digest(checksums(used), stated, transfer),
        simulated=any(files.header(file).simulated or exif_of(file).simulated for file in used),
        guess=guess,
    )


def _shot(shot: FolderShot, gain: float, folder: Path) -> ShotDetails:
    file = shot.path.relative_to(folder) if shot.path.is_relative_to(folder) else shot.path.name
    return ShotDetails(
        file=printable(str(file)),
        page=shot.page,
        focus=shot.focus,
        f_number=shot.f_number or UNKNOWN_F_NUMBER,
        gain=gain,
    )


def _pictures(folder: Path) -> tuple[list[Path], list[str]]:
    if find_table(folder, "frames") or find_table(folder, "codes"):
        raise InputError(f"{folder} holds light-field frames. Use `reconstruct lightfield`.")
    return list_pictures(folder)


def _unlisted(folder: Path, listed: list[FolderShot]) -> list[str]:
    stems = {shot.path.stem for shot in listed}
    others = [path.name for path in list_pictures(folder)[0] if path.stem not in stems]
    return skipped("as not in shots.csv", others)


def _without_exports(paths: list[Path], files: PictureFiles) -> tuple[list[Path], list[Path]]:
    """Our own exports among photos. A folder of nothing else, such as an exported stack, stays."""

    def is_computed(header: Header) -> bool:
        return "method" in header.provenance and header.provenance.get("content") != "aligned shot"

    stills = [path for path in paths if not _is_video(path)]
    exports = [path for path in stills if is_computed(files.header(path))]
    photos = [path for path in paths if path not in exports]
    enough = len(photos) > 1 or any(map(files.pages, photos))
    return (photos, exports) if enough else (paths, [])


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _in_files(
    source: Path, paths: list[Path], files: PictureFiles, notes: list[str]
) -> list[FolderShot]:
    """The single pictures; or, where there are too few of them, the pages of the one other file."""
    many = [path for path in paths if _is_video(path) or files.pages(path)]
    single = [path for path in paths if path not in many]
    if len(single) > 1 or not many:
        subject = f"{source} holds" if source.is_file() else f"{source} has no shots.csv, and holds"
        try:
            check_count(len(single), subject)
        except InputError as error:
            raise InputError(" ".join([str(error), *notes])) from None
        notes += skipped("as a series of its own", [path.name for path in many])
        return [FolderShot(path, 0) for path in single]
    if len(many) > 1:
        raise InputError(
            f"{many[0].name} and {many[1].name} in {source} each hold many pictures. Name one file."
        )
    notes += skipped(f"as no part of {many[0].name}", [path.name for path in single])
    header = files.header(many[0])
    count = min(header.pages, MOST_VIDEO_FRAMES) if header.format == "video" else header.pages
    check_count(count, f"{many[0]} holds")
    if count < header.pages:
        notes.append(f"Of the video's {header.pages} frames, {count} evenly spaced ones are used.")
    pages = np.linspace(0, header.pages - 1, count).round().astype(int).tolist()
    return [FolderShot(many[0], 0, page=page) for page in pages]


def _in_guessed_order(
    shots: list[FolderShot], focus_steps: int | None, exif_of: ExifOf
) -> tuple[list[FolderShot], Guess]:
    """By time where EXIF gives it, and then by name, allowing for a counter that wraps."""
    basis = "name order" if shots[0].page is None else "the file's order"
    numbers = [re.search(r"(?<!\d)\d{4}$", shot.path.stem) for shot in shots]
    counts = [int(number[0]) for number in numbers if number]
    if len(counts) == len(shots) and (gaps := np.diff(counts)).max() > 5000:
        start = int(gaps.argmax()) + 1
        shots, basis = shots[start:] + shots[:start], "the order of the camera's counter"
    exifs = {shot: exif_of(shot.path) for shot in shots}
    if all(exif.taken for exif in exifs.values()):
        by_time = sorted(shots, key=lambda shot: exifs[shot].taken or "")
        shots, basis = by_time, basis if by_time == shots else "the order of their EXIF times"
    light = {}
    if all(exif.exposure_s for exif in exifs.values()):
        light = {
            printable(shot.path.name): brightness(exif.f_number, exif.exposure_s, exif.iso)
            for shot, exif in exifs.items()
            if shot.page is None
        }
    numbered = [replace(shot, focus=number) for number, shot in enumerate(shots)]
    return numbered, Guess(basis, focus_steps, light)


def _bracket_length(light: list[float | None]) -> int | None:
    """How many clearly different exposures repeat in turn, if any do."""
    stops = np.log2([value or 1 for value in light])
    for count in range(2, min(len(stops) // 2, 9) + 1):
        if len(stops) % count == 0:
            rounds = stops.reshape(-1, count)
            distinct = np.diff(np.sort(rounds[0])).min() > LEAST_BRACKET_STOPS
            if distinct and np.ptp(rounds, axis=0).max() < LEAST_BRACKET_STOPS / 2:
                return count
    return None


def _completed(shots: list[FolderShot], exif_of: ExifOf, notes: list[str]) -> list[FolderShot]:
    """The shots with each of their last columns either filled from EXIF, or empty throughout."""
    # Shutter times in EXIF are rounded, so they count only where the table asks for them, or
    # where nothing else tells two shots apart.
    distinct = len({(shot.focus, shot.f_number or exif_of(shot.path).f_number) for shot in shots})
    for column in EXPOSURE_COLUMNS:
        blanks = sum(getattr(shot, column) is None for shot in shots)
        unasked = blanks == len(shots) and column != "f_number"
        if not blanks or (unasked and distinct == len(shots)):
            continue
        values = [getattr(shot, column) or getattr(exif_of(shot.path), column) for shot in shots]
        known = sorted({value for value in values if value})
        if None not in values:
            shots = [replace(s, **{column: v}) for s, v in zip(shots, values, strict=True)]
            span = f"{known[0]:g}" + (f" to {known[-1]:g}" if known[1:] else "")
            notes.append(f"The {column} of {blanks} of the photos comes from EXIF ({span}).")
        elif unasked:
            continue
        elif blanks == len(shots) and len(known) <= 1:
            notes.append("Not every photo states its f-number, so all are taken to have the same.")
        else:
            raise InputError(
                f"{shots[values.index(None)].path} has no {column} in shots.csv or in its EXIF, "
                "though other photos have. Give it for every photo in shots.csv."
            )
    return shots


def _refuse_repeats(shots: list[FolderShot], source: Path) -> None:
    seen: dict[FolderShot, FolderShot] = {}
    for shot in shots:
        first = seen.setdefault(replace(shot, path=source, page=None), shot)
        if first is not shot:
            aperture = f" at f/{shot.f_number:g}" if shot.f_number else ""
            raise InputError(
                f"{source}: {shot.path.name} repeats the setting of {first.path.name}, focus "
                f"{shot.focus:g}{aperture}. Remove one, or give their differing exposure_s or iso."
            )
