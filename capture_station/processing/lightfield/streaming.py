"""A source's light fields as they are computed, for whoever stores them or draws from them."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, groupby
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from capture_station.config.validation import plain
from capture_station.errors import InputError
from capture_station.processing.lightfield.details import LightFieldDetails, SegmentRecord
from capture_station.processing.lightfield.footage import (
    FilmSegment,
    Footage,
    footage_from_arrays,
    open_footage,
)
from capture_station.processing.lightfield.frame_files import WHITE
from capture_station.processing.lightfield.frame_options import FrameOptions
from capture_station.processing.lightfield.jobs import FrameJob, Survey, Work, do_job, film_for
from capture_station.processing.method_options import MethodOptions
from capture_station.processing.parallel import (
    checked_workers,
    even_share,
    in_processes,
    on_cluster,
    processes_for,
)
from capture_station.processing.result import checked_region
from capture_station.storage.result import ResultManifest, digest, source_entry
from capture_station.storage.take import Take, is_take
from station_reconstruction.common import Progress, Region, silent
from station_reconstruction.cores import limited_cores
from station_reconstruction.lightfield.film import LightField
from station_reconstruction.lightfield.methods import METHODS, LightFieldMethod

Outcome = TypeVar("Outcome")
_MOST_CHAINS, _CHAINS_ON_CLUSTER = 4, 2
"""In one job. Each job repeats some work at its ends, but a long one holds up the progress bar."""


class LightFieldStream:
    """Nothing is computed until it is asked for, and nothing is stored.

    The arguments are those of `reconstruct`. `numbers` lists the frames that it will give.
    """

    def __init__(
        self,
        source: Take | Path | str | np.ndarray | Sequence[np.ndarray],
        *,
        codes: np.ndarray | None = None,
        labels: Sequence[int] | np.ndarray | None = None,
        method: str | LightFieldMethod | None = None,
        frames: slice | None = None,
        region: Sequence[int] | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        said = {name: plain(options.pop(name, None)) for name in asdict(FrameOptions())}
        if said["transfer"] is not None:  # A gamma, or gains, may come as numbers.
            said["transfer"] = str(said["transfer"])
        if isinstance(said["white_balance"], list | tuple):
            said["white_balance"] = ",".join(map(str, said["white_balance"]))
        self._frame_options = FrameOptions(**said)
        self._chosen = MethodOptions(METHODS, method, options)
        self.traits = self._chosen.method.TRAITS
        self._workers, self._scheduler = checked_workers(workers), scheduler
        self._progress = progress
        frames = frames or slice(None)
        if frames.step is not None and frames.step < 1:
            raise InputError(f"--frames has a stride of {frames.step}. Give 1 or more, as in ::5.")
        self.source: Path | None = None
        take = None
        if isinstance(source, Take | str | PathLike):
            if codes is not None or labels is not None:
                raise InputError(
                    "`codes` and `labels` go with arrays. Files list theirs in tables."
                )
            path = source.path if isinstance(source, Take) else Path(source)
            take = source if isinstance(source, Take) else Take(path) if is_take(path) else None
            footage = open_footage(take or path, self._frame_options, wanted=frames)
            self.source = path.resolve()
        elif codes is None or scheduler:
            raise InputError("Frames given as arrays need their `codes`, and cannot use a cluster.")
        else:
            footage = footage_from_arrays(np.asarray(source), codes, labels, self._frame_options)
        self.footage = footage
        self._region = _checked_region(region, footage.shape)
        size = (self._region.height, self._region.width) if self._region else footage.shape[:2]
        self.details = LightFieldDetails(
            grid=footage.grid,
            shape=(*size, footage.shape[2]),
            white=WHITE,
            rate_hz=footage.rate_hz,
            calibrated=footage.calibrated,
            stretches=[_record(segment) for segment in footage.segments],
            notes=list(footage.remarks),
            left_out=footage.left_out,
            metric=footage.metric,
        )
        self.grid, self.shape, self.rate_hz = footage.grid, self.details.shape, footage.rate_hz
        self.numbers = _chosen_numbers(self.details, frames)
        self.was_filmed, self.notes = self.details.was_filmed, self.details.notes
        self.manifest = ResultManifest(
            kind="lightfield",
            source=source_entry(self.source, None),
            source_digest=take.identity if take else plain_digest(footage),
            method=self._chosen.name,
            simulated=footage.simulated,
            settings={
                **self._chosen.settings,
                **asdict(self._frame_options),
                "region": self._region and list(self._region),
            },
        )
        self.simulated, self.provenance = self.manifest.simulated, self.manifest.provenance

    def field(self, number: int) -> LightField:
        """One frame by itself."""
        (field,) = self.map(lambda field: field, [number], here=True)
        return field

    def map(
        self,
        finish: Callable[[LightField], Outcome],
        numbers: Sequence[int] | None = None,
        here: bool = False,
        shared: Sequence[Path] = (),
    ) -> Generator[Outcome, None, None]:
        """`finish(field)` for each frame in order, on every core.

        It may run in another process unless `here`, so it should pickle and give something small.
        `shared` lists the paths that it needs to see on a cluster.
        """
        numbers = self.numbers if numbers is None else numbers
        if numbers:
            self._progress("Frames", 0, len(numbers))
            with limited_cores(self._workers):
                work = Work(self._chosen, self._region, finish)
                outcomes = self._outcomes(work, numbers, here, shared)
                for done, outcome in enumerate(outcomes, 1):
                    yield outcome
                    self._progress("Frames", done, len(numbers))

    def survey(self, numbers: Sequence[int]) -> list[tuple[FilmSegment, Survey, list[int]]]:
        """Each segment that has some of these frames, with what the method learns of it once."""
        parts, method = [], self._chosen.method
        for segment, record in zip(self.footage.segments, self.details.segments, strict=True):
            if within := [number for number in numbers if segment.first <= number < segment.stop]:
                if record.survey is None:
                    with limited_cores(self._workers):
                        record.survey = method.survey(film_for(method, segment))
                parts.append((segment, record.survey, within))
            notes = (record.survey or {}).get("notes", ())
            self.notes += [note for note in notes if note not in self.notes]
        return parts

    def _outcomes(
        self, work: Work[Outcome], numbers: Sequence[int], here: bool, shared: Sequence[Path]
    ) -> Iterator[Outcome]:
        parts, traits = self.survey(numbers), self.traits
        in_this_process = chain.from_iterable(work.do(*part) for part in parts)
        if here or self.source is None:
            return in_this_process
        chains = [_chains(segment, within, traits.chain) for segment, _, within in parts]
        count, opening = sum(map(len, chains)), (self._frame_options, self.footage.findings)
        source, job = self.source, partial(do_job, work)

        def jobs(chains_each: int) -> Iterator[FrameJob]:
            for (segment, survey, _), runs in zip(parts, chains, strict=True):
                for at in range(0, len(runs), chains_each):
                    frames = list(chain.from_iterable(runs[at : at + chains_each]))
                    yield FrameJob(
                        source, *opening, (segment.first, segment.fingerprint), survey, frames
                    )

        if self._scheduler:
            shared = [source, *self._chosen.files, *shared]
            return chain.from_iterable(
                on_cluster(job, jobs(_CHAINS_ON_CLUSTER), self._scheduler, shared)
            )
        values = math.prod((*self.grid, *self.shape))
        work_s = len(numbers) * values * traits.ns_per_value / 1e9
        processes = processes_for(count, work_s, values * traits.bytes_per_value)
        if processes > 1:
            each = even_share(count, processes, _MOST_CHAINS)
            return chain.from_iterable(in_processes(job, jobs(each), processes))
        return in_this_process


def _chains(segment: FilmSegment, numbers: list[int], length: int) -> list[list[int]]:
    return [list(run) for _, run in groupby(numbers, lambda n: (n - segment.first) // length)]


def plain_digest(footage: Footage) -> str:
    return digest([segment.fingerprint for segment in footage.segments])


def _record(segment: FilmSegment) -> SegmentRecord:
    edges = np.flatnonzero(np.diff(segment.film.labels < 0, prepend=False, append=False))
    unseen = (segment.first + edges).reshape(-1, 2).tolist()
    return SegmentRecord(
        first=segment.first, stop=segment.stop, fingerprint=segment.fingerprint, unseen=unseen
    )


def _checked_region(region: Sequence[int] | None, shape: tuple[int, ...]) -> Region | None:
    """None for the whole picture."""
    part = checked_region(region, shape[1], shape[0])
    return None if (part.height, part.width) == shape[:2] else part


def _chosen_numbers(details: LightFieldDetails, frames: slice) -> list[int]:
    count = details.segments[-1].stop
    span = range(frames.start or 0, count if frames.stop is None else frames.stop, frames.step or 1)
    if not 0 <= span.start < span.stop <= count:
        raise InputError(
            f"--frames {span.start}:{span.stop} is out of range: there are {count} frames, and "
            f"A:B means A up to but not including B. Stay within 0:{count}."
        )
    numbers = [number for reached in details.within_reach() for number in reached if number in span]
    if not numbers:
        raise InputError(
            f"Frames {span.start}:{span.stop} are all lost or unproven. `station inspect` lists "
            "the gaps; choose other frames."
        )
    if beyond := count - sum(map(len, details.within_reach())):
        details.notes.append(f"Frames left out, being too far from any usable one: {beyond}.")
    return numbers
