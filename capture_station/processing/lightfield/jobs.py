"""Carrying a method out on some frames of one segment, in whichever process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np
from cachetools import LRUCache, cached

from capture_station.errors import InputError
from capture_station.processing.lightfield.findings import Findings
from capture_station.processing.lightfield.footage import FilmSegment, open_footage
from capture_station.processing.lightfield.frame_options import FrameOptions
from capture_station.processing.lightfield.read_ahead import read_ahead
from capture_station.processing.method_options import MethodOptions
from station_reconstruction.common import Region
from station_reconstruction.cores import cores
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.methods import LightFieldMethod

Outcome = TypeVar("Outcome")
Survey = dict[str, Any]
_REGION_STEP_PX = 16
"""A crop starts on a multiple of this, so that the mosaic and the methods' blocks lie as before."""


@dataclass(frozen=True)
class Work(Generic[Outcome]):
    """What is done to every frame. It pickles if `finish` does."""

    chosen: MethodOptions[LightFieldMethod]
    region: Region | None
    finish: Callable[[LightField], Outcome]

    def do(self, segment: FilmSegment, survey: Survey, numbers: Sequence[int]) -> Iterator[Outcome]:
        """For these rising frame numbers. Given two cores, `finish` overlaps the next frame."""
        fields = self._fields(segment, survey, numbers)
        if cores() == 1:
            yield from map(self.finish, fields)
            return
        with ThreadPoolExecutor(1, "finish") as finisher:
            earlier: Future[Outcome] | None = None
            for field in fields:
                if earlier:
                    yield earlier.result()
                earlier = finisher.submit(self.finish, field)
                del field  # or its memory would stay taken while the next is computed
            if earlier:
                yield earlier.result()

    def _fields(
        self, segment: FilmSegment, survey: Survey, numbers: Sequence[int]
    ) -> Iterator[LightField]:
        method, (height, width, _) = self.chosen.method, segment.film.shape
        region = self.region or Region(0, 0, width, height)
        read = _with_margin(region, method.TRAITS.margin_px, width, height)
        inner = region._replace(x=region.x - read.x, y=region.y - read.y).slices
        film = read_ahead(_cropped(film_for(method, segment), read), not method.TRAITS.keeps_frames)

        def finished(field: LightField) -> LightField:
            _check(field, film, self.chosen.name)
            views = field.views[(..., *inner, slice(None))]
            maps = {name: values[inner] for name, values in field.maps.items()}
            return segment.finish(
                LightField(segment.first + int(field.number), views, maps), region
            )

        wanted = [number - segment.first for number in numbers]
        return map(finished, method.reconstruct(film, wanted, survey, **self.chosen.values))


def film_for(method: LightFieldMethod, segment: FilmSegment) -> Film:
    return segment.mosaic if method.TRAITS.mosaic and segment.mosaic else segment.film


def _with_margin(region: Region, margin: int, width: int, height: int) -> Region:
    x, y = (max(at - margin, 0) // _REGION_STEP_PX * _REGION_STEP_PX for at in region[:2])
    right, bottom = region.x + region.width + margin, region.y + region.height + margin
    return Region(x, y, min(right + right % 2, width) - x, min(bottom + bottom % 2, height) - y)


def _cropped(film: Film, region: Region) -> Film:
    shape = region.height, region.width, film.shape[2]
    if shape == film.shape:
        return film
    return replace(film, read=lambda n: film.read(n)[region.slices].copy(), shape=shape)


def _check(field: LightField, film: Film, method: str) -> None:
    """Another package's method may be at fault, and its author wants to know how."""
    shapes = {"views": (np.shape(field.views), (*film.codes.shape[1:], *film.shape))}
    shapes |= {name: (np.shape(values), film.shape[:2]) for name, values in field.maps.items()}
    for name, (found, wanted) in shapes.items():
        if found != wanted:
            raise InputError(f"The method {method} gave {name} of shape {found}, not {wanted}.")


@dataclass(frozen=True)
class FrameJob:
    """Some chains of frames, for a process that opens the source itself."""

    source: Path
    options: FrameOptions
    findings: Findings
    segment: tuple[int, str]
    """Its first frame and its fingerprint."""
    survey: Survey
    numbers: list[int]


def do_job(work: Work[Outcome], job: FrameJob) -> list[Outcome]:
    return list(work.do(_open_segment(job), job.survey, job.numbers))


@cached(LRUCache(1), key=lambda job: (job.source, job.segment, repr(job.findings)), lock=Lock())
def _open_segment(job: FrameJob) -> FilmSegment:
    """Kept from job to job, since a long take's index takes a while to read."""
    for segment in open_footage(job.source, job.options, job.findings).segments:
        if (segment.first, segment.fingerprint) == job.segment:
            return segment
    raise InputError(f"{job.source} has changed since the work began. Wait until it is written.")
