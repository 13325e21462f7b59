"""The default method, as `film` describes it: shares frames and their tiles among the cores."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.cores import thread_pool
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.memory import Recycler
from station_reconstruction.lightfield.methods import LightFieldTraits
from station_reconstruction.lightfield.motion.between import KeyFrame, between
from station_reconstruction.lightfield.motion.coarse import coarse_views, merge
from station_reconstruction.lightfield.motion.confidence import confidence_from_frames
from station_reconstruction.lightfield.motion.disparity import measure_disparity
from station_reconstruction.lightfield.motion.flow.trajectories import Motion, advanced
from station_reconstruction.lightfield.motion.inversion import restore_grain
from station_reconstruction.lightfield.motion.key_frames import (
    CHAIN,
    is_key,
    keys_for,
    last_key,
    leans_on_key,
)
from station_reconstruction.lightfield.motion.leakage import leaking, measure_leakage
from station_reconstruction.lightfield.motion.noise import Noise, measure_noise
from station_reconstruction.lightfield.motion.refine.network import refine, refinements
from station_reconstruction.lightfield.motion.shake import follow_steadied
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.wiener.models import prepare
from station_reconstruction.lightfield.motion.window import Window, Windows

TRAITS = LightFieldTraits(
    chain=CHAIN,
    keeps_frames=True,
    mosaic=True,
    margin_px=64,
    bytes_per_value=52,
    ns_per_value=30,
)
_MOST_THREADS = 3
"""More would bring 800x600 in colour close to 2 GB."""


def survey(film: Film) -> dict[str, Any]:
    noise = measure_noise(film)
    leakage = measure_leakage(film, noise) if film.leaky else 0
    notes = [f"Closed cells are taken to pass {leakage:.0%}, as roughly judged from the parallax."]
    return {"noise": noise._asdict(), "leakage": leakage, "notes": notes if leakage else []}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    film, waiting = leaking(film, survey.get("leakage", 0)), deque(sorted(set(wanted)))
    with threadpool_limits(1, "blas"), thread_pool(_MOST_THREADS) as pool:
        rooms = Recycler(film.codes[0].size, film.shape[2], *film.shape[:2])
        run, earlier = _Run(pool, Windows(film), Noise(**survey["noise"]), rooms), None
        for key in _finished(_key_jobs(run, keys_for(film, waiting))):
            while waiting and last_key(film, waiting[0]) <= key.window.number:
                yield _light_field(run, waiting.popleft(), earlier or key, key)
            earlier = key


class _Run(NamedTuple):
    pool: Executor
    windows: Windows
    noise: Noise
    rooms: Recycler


def _key_jobs(run: _Run, numbers: Iterable[int]) -> Iterator["_Job"]:
    key = None
    for window in map(run.windows.around, numbers):
        if key is None:  # while one core follows the first frame
            run.pool.submit(prepare, window.codes[window.code_order])
        yield (key := _Job(run, window, key))


def _finished(jobs: Iterator["_Job"]) -> Iterator["_Job"]:
    """While the caller has one, the next is estimated and the one after that followed."""
    earlier, job = None, next(jobs, None)
    while job:
        later = next(jobs, None)
        if earlier:
            earlier.complete()
        job.start_estimate()
        if earlier:
            yield earlier
        earlier, job = job.start_refining(), later
    if earlier:
        yield earlier.complete()


def _light_field(run: _Run, number: int, earlier: "_Job", key: "_Job") -> LightField:
    """`key` is the last that this frame needs."""
    if number == key.window.number:  # later frames build on it, whatever the caller does
        np.copyto(views := run.rooms(), key.frame.views)
        maps = {name: values.copy() for name, values in key.frame.maps.items()}
    elif number < key.window.number and (mix := between(number, earlier.frame, key.frame)):
        views, maps = mix.views(run.rooms()), mix.maps()
    else:
        job = _Job(run, run.windows.around(number), key if key.window.number < number else earlier)
        _, _, views, maps = job.start_estimate().start_refining().complete().frame
    return LightField(number, _as_grid(views, key.window), maps)


def _as_grid(views: np.ndarray, window: Window) -> np.ndarray:
    """From (view, channel, y, x) to (row, column, y, x, channel)."""
    return np.moveaxis(views.reshape(*window.codes.shape[1:], *window.shape), 2, -1)


class _Job:
    """The tasks of a frame that is made from its own window, and perhaps the key before it.

    That has to be complete before this one's estimate is started.
    """

    def __init__(self, run: _Run, window: Window, key: "_Job | None") -> None:
        self._run, self.window, self._key = run, window, key if leans_on_key(window) else None
        self._followed: Future[tuple[Window, Motion]] = run.pool.submit(self._follow)

    def start_estimate(self) -> "_Job":
        pool, _, noise, rooms = self._run
        self.window, motion = self._followed.result()
        self._estimate: LinearEstimate = LinearEstimate(self.window, motion, noise, rooms())
        key, self._key = self._key, None  # or each key would keep all those before it in memory
        steady = key and not (key.window.shaken or self.window.shaken)
        self._estimating = self._estimate.fill(pool.map, key._estimate if key and steady else None)
        return self

    def start_refining(self) -> "_Job":
        list(self._estimating)
        self._refinements = refinements(self._estimate, self._run.pool.map)
        self._coarse = self._run.pool.submit(coarse_views, self._estimate)
        return self

    def complete(self) -> "_Job":
        """Turns the estimate's views into the finished ones."""
        coarse, views = self._coarse.result(), self._estimate.views
        refine(views, self._refinements)
        if coarse:
            merge(views, coarse)
        restore_grain(views, self._estimate)
        return self

    @cached_property
    def frame(self) -> KeyFrame:
        estimate, views = self._estimate, _as_grid(self._estimate.views, self.window)
        disparity, _ = measure_disparity(
            lambda row, column: views[row, column], views.shape[:2], estimate.motion.noise
        )
        confidence = confidence_from_frames(disparity, self.window, estimate.motion)
        maps = {"disparity": disparity, "confidence": confidence, "window": estimate.maps.counted}
        return KeyFrame(self.window, estimate.motion, estimate.views, maps)

    def _follow(self) -> tuple[Window, Motion]:
        guess = None
        if self._key and not is_key(self.window.number):
            frames = self.window.reference - self._key.window.reference
            guess = advanced(self._key._followed.result()[1].trajectories, frames)
        return follow_steadied(self.window, self._run.noise, guess)
