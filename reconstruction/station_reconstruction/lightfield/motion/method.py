"""The default method, as `film` describes it: shares frames and their tiles among the cores."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.cores import cores
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.memory import Recycler
from station_reconstruction.lightfield.methods import LightFieldTraits
from station_reconstruction.lightfield.motion.coarse import coarse_views, merge
from station_reconstruction.lightfield.motion.confidence import confidence_from_frames
from station_reconstruction.lightfield.motion.disparity import measure_disparity
from station_reconstruction.lightfield.motion.flow.trajectories import Motion, advanced, follow
from station_reconstruction.lightfield.motion.inversion import restore_grain
from station_reconstruction.lightfield.motion.key_frames import (
    CHAIN,
    is_key,
    leans_on_key,
    with_keys,
)
from station_reconstruction.lightfield.motion.leakage import leaking, measure_leakage
from station_reconstruction.lightfield.motion.noise import Noise, measure_noise
from station_reconstruction.lightfield.motion.refine.network import Refinement, refine, refinements
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.wiener.models import prepare
from station_reconstruction.lightfield.motion.window import Window, windows

TRAITS = LightFieldTraits(
    chain=CHAIN, keeps_frames=True, mosaic=True, margin_px=64, bytes_per_value=45, ns_per_value=35
)
_MOST_THREADS = 3
"""More would bring 800x600 in colour close to 2 GB."""


def survey(film: Film) -> dict[str, Any]:
    noise = measure_noise(film)
    leakage = measure_leakage(film, noise) if film.leaky else 0
    notes = [f"Closed cells are taken to pass {leakage:.0%}, as roughly judged from the parallax."]
    return {"noise": noise._asdict(), "leakage": leakage, "notes": notes if leakage else []}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    noise, wanted = Noise(**survey["noise"]), dict.fromkeys(wanted)
    film = leaking(film, survey.get("leakage", 0))
    threads = min(cores(), _MOST_THREADS)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        rooms = Recycler(film.codes[0].size, film.shape[2], *film.shape[:2])
        jobs = _jobs(pool, windows(film, with_keys(wanted)), noise)
        earlier, job = None, next(jobs, None)
        while job:  # three frames at three stages, so that no core waits
            later = next(jobs, None)
            if earlier and is_key(earlier.window.number):
                earlier.complete()
            estimating = job.start_estimate(rooms())
            if earlier and earlier.window.number in wanted:
                yield earlier.light_field(rooms)
            list(estimating)
            earlier, job = job.start_refining(), later
        if earlier:
            yield earlier.light_field(rooms)


def _jobs(pool: Executor, windows: Iterable[Window], noise: Noise) -> Iterator["_Job"]:
    key = None
    for window in windows:
        if key is None:  # while one core follows the first frame
            pool.submit(prepare, window.codes[window.code_order])
        job = _Job(pool, window, noise, key if leans_on_key(window) else None)
        key = job if is_key(window.number) else key
        yield job


class _Job:
    """One frame's tasks. Its key has to be complete before its own estimate is started."""

    def __init__(self, pool: Executor, window: Window, noise: Noise, key: "_Job | None") -> None:
        self._pool, self.window, self._noise, self._key = pool, window, noise, key
        self._motion: Future[Motion] = pool.submit(self._follow)

    def start_estimate(self, room: np.ndarray) -> Iterator[None]:
        self._estimate: LinearEstimate = LinearEstimate(
            self.window, self._motion.result(), self._noise, room
        )
        key, self._key = self._key, None  # or each key would keep all those before it in memory
        return self._estimate.fill(self._pool.map, key._estimate if key else None)

    def start_refining(self) -> "_Job":
        self._refinements: Iterable[Refinement] | None = refinements(self._estimate, self._pool.map)
        self._coarse = self._pool.submit(coarse_views, self._estimate)
        return self

    def complete(self) -> None:
        """Turns the estimate's views into the finished ones, the first time that it is called."""
        if self._refinements is not None:
            coarse, views = self._coarse.result(), self._estimate.views
            refine(views, self._refinements)
            if coarse:
                merge(views, coarse)
            restore_grain(views, self._estimate)
            self._refinements = None

    def light_field(self, rooms: Recycler) -> LightField:
        self.complete()
        estimate, window, views = self._estimate, self.window, self._estimate.views
        if is_key(window.number):  # later frames build on it, whatever the caller does
            np.copyto(views := rooms(), estimate.views)
        views = views.reshape(*window.codes.shape[1:], *window.shape)
        views = np.moveaxis(views, 2, -1)
        disparity, _ = measure_disparity(
            lambda row, column: views[row, column], views.shape[:2], estimate.motion.noise
        )
        confidence = confidence_from_frames(disparity, window, estimate.motion)
        maps = {"disparity": disparity, "confidence": confidence, "window": estimate.maps.counted}
        return LightField(window.number, views, maps)

    def _follow(self) -> Motion:
        if not self._key or is_key(self.window.number):
            return follow(self.window, self._noise)
        frames = self.window.reference - self._key.window.reference
        return follow(
            self.window, self._noise, advanced(self._key._motion.result().trajectories, frames)
        )
