"""From a take or a plain folder to a light-field result, frame by frame."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.cluster import run_jobs
from capture_station.processing.lightfield import frame_files
from capture_station.processing.lightfield.footage import Footage, Stretch, open_footage
from capture_station.processing.lightfield.ledger import Ledger
from capture_station.processing.lightfield.preview import write_preview
from capture_station.processing.lightfield.recipe import Recipe, Survey
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.storage.files import empty, require_space
from capture_station.storage.result import is_result
from station_reconstruction.common import Progress, silent
from station_reconstruction.lightfield.methods import DEFAULT_METHOD

FARTHEST_GUESS = 12
"""A lost frame is estimated from its neighbours if one of them lies within this many frames."""
FRAMES_PER_JOB = 12
"""One of `motion`'s chains of frames, which share their work."""

log = logging.getLogger(__name__)
Work = list[tuple[Stretch, list[int]]]


def reconstruct(
    source: Path | str,
    out: Path | str,
    *,
    method: str | None = None,
    frames: slice | None = None,
    window: int | None = None,
    dictionary: Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> LightFieldResult:
    """Make every view of these frames. If `out` holds some already, only the rest are made."""
    source, out = Path(source), Path(out)
    atoms_file = Path(dictionary).resolve() if dictionary else None
    recipe = Recipe(method or DEFAULT_METHOD, window, atoms_file)
    footage = open_footage(source)
    ledger = Ledger(out, source, footage, recipe)
    work = _still_to_do(footage, frames or slice(None), out)
    total = sum(len(numbers) for _, numbers in work)
    require_space(out, total * frame_files.frame_bytes(footage.grid, footage.shape))
    for remark in footage.remarks:
        log.warning(remark)
    with _kept_if_begun(out):
        ledger.save()
        (out / frame_files.FOLDER).mkdir(exist_ok=True)
        progress("Frames", 0, total)
        saved = _on_cluster(work, ledger, scheduler) if scheduler else _here(work, ledger)
        for done, _ in enumerate(saved, 1):
            progress("Frames", done, total)
    frame_files.remove_unfinished(out)
    result = LightFieldResult(out)
    write_preview(result)
    return result


def _still_to_do(footage: Footage, frames: slice, out: Path) -> Work:
    span = _checked(frames, footage.stretches[-1].stop)
    possible = [(stretch, _within_reach(stretch, span)) for stretch in footage.stretches]
    count = sum(len(numbers) for _, numbers in possible)
    if not count:
        raise InputError(
            f"Frames {span.start}:{span.stop} are all lost or unproven. `station inspect` lists "
            "the gaps; choose other frames."
        )
    if count < len(span):
        log.warning("Frames left out, being too far from any usable one: %d.", len(span) - count)
    missing = [
        (stretch, [n for n in numbers if not frame_files.is_whole(frame_files.frame_path(out, n))])
        for stretch, numbers in possible
    ]
    return [(stretch, numbers) for stretch, numbers in missing if numbers]


def _checked(frames: slice, count: int) -> range:
    span = range(frames.start or 0, count if frames.stop is None else frames.stop)
    if not 0 <= span.start < span.stop <= count or frames.step not in (None, 1):
        raise InputError(
            f"--frames {span.start}:{span.stop} is out of range: there are {count} frames, and "
            f"A:B means A up to but not including B. Stay within 0:{count}."
        )
    return span


def _within_reach(stretch: Stretch, span: range) -> list[int]:
    near = np.convolve(stretch.film.labels >= 0, np.ones(2 * FARTHEST_GUESS + 1))
    numbers = stretch.first + np.flatnonzero(near[FARTHEST_GUESS:-FARTHEST_GUESS])
    return numbers[(span.start <= numbers) & (numbers < span.stop)].tolist()


@contextmanager
def _kept_if_begun(out: Path) -> Iterator[None]:
    """A failure keeps finished frames for a resume. With none, it leaves nothing in the way."""
    existed, resumed = out.exists(), is_result(out)
    out.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if not resumed and not frame_files.numbers_in(out):
            empty(out)
            if not existed:
                out.rmdir()
        raise


def _here(work: Work, ledger: Ledger) -> Iterator[int]:
    for uncached, numbers in work:
        stretch = ledger.recipe.buffered(uncached)
        yield from ledger.recipe.write_frames(stretch, ledger.survey(stretch), numbers, ledger.out)


@dataclass(frozen=True)
class _Job:
    source: Path
    out: Path
    recipe: Recipe
    stretch: tuple[int, str]
    """Its first frame and its fingerprint."""
    survey: Survey
    numbers: list[int]


def _on_cluster(work: Work, ledger: Ledger, scheduler: str) -> Iterator[int]:
    source, out, recipe = ledger.source.resolve(), ledger.out.resolve(), ledger.recipe

    def jobs() -> Iterator[_Job]:
        for stretch, numbers in work:
            name, survey = (stretch.first, stretch.fingerprint), ledger.survey(stretch)
            shares = (np.array(numbers) - stretch.first) // FRAMES_PER_JOB
            for run in np.split(numbers, np.flatnonzero(np.diff(shares)) + 1):
                yield _Job(source, out, recipe, name, survey, run.tolist())

    shared = [path for path in (source, out, recipe.dictionary) if path]
    for _, numbers in run_jobs(_do_job, jobs(), scheduler, shared):
        yield from numbers


def _do_job(job: _Job) -> list[int]:
    stretch = job.recipe.buffered(_open_stretch(job.source, *job.stretch))
    return list(job.recipe.write_frames(stretch, job.survey, job.numbers, job.out))


@lru_cache(maxsize=1)
def _open_stretch(source: Path, first: int, fingerprint: str) -> Stretch:
    """Kept from job to job, since a long take's index takes a while to read."""
    for stretch in open_footage(source).stretches:
        if (stretch.first, stretch.fingerprint) == (first, fingerprint):
            return stretch
    raise InputError(f"{source} has changed since the work began. Wait until it is written.")
