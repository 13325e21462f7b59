"""A patterns take. Frame n shows pattern n modulo their count, and none is ever left out."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial

import numpy as np

from capture_station.acquisition.devices import panel_shows
from capture_station.acquisition.drawing import PanelDrawing
from capture_station.acquisition.film.filming import first_to_film
from capture_station.acquisition.film.labelling import MOST_CLIPPED, Labeller, sensor_facts
from capture_station.acquisition.film.metering import settings_for
from capture_station.acquisition.film.recorder import Recorder
from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.orders import pattern_order
from capture_station.acquisition.pattern_files import PatternFiles
from capture_station.acquisition.run import Run
from capture_station.acquisition.sync.display import TimedDisplay
from capture_station.acquisition.sync.proof import ProofKind
from capture_station.acquisition.sync.stream import Arrival, Stream, sample
from capture_station.config.bench import Bench
from capture_station.config.codes import RELOAD, RunningOrder, repertoire
from capture_station.config.plan.patterns import PatternsPlan
from capture_station.errors import BenchError, InputError
from capture_station.storage.records import Phase, Segment

_MOST_HELD_BYTES = 4_000_000_000
"""A board's frames wait in memory until the markers after them have come."""
_HOPELESS_CYCLES = 10


def order_on_board(bench: Bench, plan: PatternsPlan) -> tuple[int, str]:
    """The number and the name of the running order that holds the plan's patterns."""
    for place, (name, folder) in enumerate(bench.panel.patterns.items()):
        if bench.locate(folder) == plan.patterns.resolve():
            return len(repertoire(bench)) + place, name
    raise InputError(
        f"The board shows only what was loaded into it. Name {plan.patterns} under "
        f"[panel.patterns] in {bench.path}, and {RELOAD}."
    )


def show_patterns(run: Run, plan: PatternsPlan) -> None:
    """Film whatever the take still lacks, from the take's own copy of the patterns."""
    take, rig = run.writer.take, FilmRig(run.bench, run.devices)
    for file in take.manifest.attachments:
        take.read_file(file)
    files = [take.path / file.name for file in take.manifest.attachments]
    patterns = PatternFiles(files, run.bench.panel.size_px)
    proof: ProofKind = "delay"
    frames: Callable[[Stream, range], Iterator[Arrival]]
    if panel_shows(run.bench):
        levels, held = _drawn(run.bench, patterns), None
        if plan.exposure_s == "auto":
            held = levels(_most_open(run.bench, patterns))
        settings = settings_for(rig, plan, partial(rig.showing, held=held), False, take=take)
        filming = partial(rig.showing, settings)
        frames = partial(_from_display, run, rig.delay_s(settings), levels, plan.average)
    else:
        number, name = order_on_board(run.bench, plan)
        order, proof = pattern_order(name, patterns, means_only=True), "markers"
        playing = partial(rig.playing, number=number, order=order)
        settings = settings_for(rig, plan, playing, True, order, take)
        filming = partial(playing, settings)
        frames = partial(_from_board, run, order, plan.average)
    if rig.unverified:
        run.remark(rig.unverified)
    first, warned = first_to_film(run), False
    while first < take.manifest.planned:
        run.control.checkpoint()
        with closing(Recorder(run, settings.rate_hz)) as recorder, filming() as stream:
            recorder.add(Segment(first, **asdict(stream.video)))
            for frame in frames(stream, range(first, take.manifest.planned)):
                while not recorder.offer(first, frame, patience_s=1):
                    pass  # Unlike video, a pattern can wait for the disk.
                code = first % len(patterns)
                recorder.add(Phase(first, first + 1, code, proof))
                facts = {"number": first, "order": None, "code": code}
                run.show(frame.pixels, facts | sensor_facts(stream.video))
                if not warned and (warned := _is_clipped(frame, stream)):
                    recorder.remark(f"Much of frame {first} is clipped. Lower exposure_s.")
                first += 1


def _is_clipped(frame: Arrival, stream: Stream) -> bool:
    return bool(np.mean(sample(frame, stream.video, 2000) >= 1) > MOST_CLIPPED)


def _most_open(bench: Bench, patterns: PatternFiles) -> int:
    whites = np.array([patterns.read(number).mean() for number in range(len(patterns))])
    return int(whites.argmax() if bench.panel.white_is_open else whites.argmin())


def _drawn(bench: Bench, patterns: PatternFiles) -> Callable[[int], np.ndarray]:
    drawing = PanelDrawing(bench)
    return lambda number: drawing.levels(patterns.read(number % len(patterns)))


class _Mean:
    """Of one pattern's exposures. It takes its camera id and time from the first."""

    def __init__(self) -> None:
        self.count = 0
        self._sum: np.ndarray

    def add(self, arrival: Arrival) -> None:
        if self.count:
            self._sum = np.add(self._sum, arrival.pixels, dtype=np.uint32)
        else:
            self._first, self._sum = arrival, arrival.pixels
        self.count += 1

    def frame(self) -> Arrival:
        """float32 in the sensor's counts, unless there was only one."""
        if self.count == 1:
            return self._first
        return self._first._replace(pixels=(self._sum / self.count).astype(np.float32))


def _from_display(
    run: Run,
    delay_s: float,
    levels: Callable[[int], np.ndarray],
    average: int,
    stream: Stream,
    numbers: range,
) -> Iterator[Arrival]:
    """Each pattern is sent before the last one's frame is handed on, and read before it is due."""
    assert run.devices.modulator
    display = TimedDisplay(stream, run.devices.modulator, delay_s)
    display.show(levels(numbers[0]))
    for number in numbers:
        following, mean = levels(number + 1), _Mean()
        while mean.count < average:
            if run.control.interrupted:
                return
            if arrival := display.fetch():
                mean.add(arrival)
        if number != numbers[-1]:
            display.show(following)
        yield mean.frame()


def _from_board(
    run: Run, order: RunningOrder, average: int, stream: Stream, numbers: range
) -> Iterator[Arrival]:
    """The board plays on, and a later cycle makes up for whatever was lost or unproven."""
    labeller, count = Labeller(stream, order, strobed=True), len(order.own_codes)
    waiting: dict[int, Arrival] = {}
    means = [_Mean() for _ in range(count)]
    number, last_gain = numbers.start, 0
    while number < numbers.stop and not run.control.interrupted:
        if (arrival := labeller.fetch()) is None:
            continue
        _require_room(arrival, order, average)
        waiting[arrival.number] = arrival
        while next(iter(waiting)) <= arrival.number - len(order.codes) - len(order.marker):
            del waiting[next(iter(waiting))]
        for first, stop, code, _ in labeller.labels():
            for pattern, frame in enumerate(range(first, stop), code or 0):
                if code is not None and frame in waiting and means[pattern].count < average:
                    means[pattern].add(waiting[frame])
                    last_gain = arrival.number
        labeller.require_sound()
        if arrival.number - last_gain > _HOPELESS_CYCLES * len(order.codes):
            raise BenchError(
                f"The frame of pattern {number % count} was lost in {_HOPELESS_CYCLES} cycles "
                "running. Lower rate_hz, or check the camera's link."
            )
        while number < numbers.stop and means[number % count].count == average:
            yield means[number % count].frame()
            means[number % count], number = _Mean(), number + 1


def _require_room(arrival: Arrival, order: RunningOrder, average: int) -> None:
    each = arrival.pixels.nbytes + (average > 1) * (4 * arrival.pixels.size + arrival.pixels.nbytes)
    if (needed := each * len(order.codes)) > _MOST_HELD_BYTES:
        raise InputError(
            f"A cycle of these patterns needs {needed / 1e9:.1f} GB of memory, beyond the limit "
            f"of {_MOST_HELD_BYTES / 1e9:g}. Film a smaller region, or split the patterns."
        )
