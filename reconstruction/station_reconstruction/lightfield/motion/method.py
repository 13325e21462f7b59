"""The default method, as `film` describes it: shares frames and their tiles among the cores."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import groupby
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.motion.compiled import start_numba
from station_reconstruction.lightfield.motion.disparity import measure_disparity
from station_reconstruction.lightfield.motion.drafting import Draft
from station_reconstruction.lightfield.motion.models import prepare
from station_reconstruction.lightfield.motion.noise import Noise, measure_noise
from station_reconstruction.lightfield.motion.paths import Motion, advanced, follow
from station_reconstruction.lightfield.motion.refining import mend, mendings
from station_reconstruction.lightfield.motion.window import Window, windows

_MOST_THREADS = 4
_KEY_EVERY = 4
"""The frames after a key frame start from its paths, and share what stands still in it."""


def survey(film: Film) -> dict[str, Any]:
    return {"noise": measure_noise(film)._asdict()}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    noise, wanted = Noise(**survey["noise"]), dict.fromkeys(wanted)
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        pool.submit(start_numba)
        jobs = _jobs(pool, windows(film, _with_keys(wanted)), noise)
        earlier, job = None, next(jobs, None)
        while job:  # three frames at three stages, so that no core waits
            job.start_draft()
            later = next(jobs, None)
            if earlier:
                yield earlier.finish()
            earlier, job = job.start_mending() if job.window.number in wanted else None, later
        if earlier:
            yield earlier.finish()


def _with_keys(wanted: Iterable[int]) -> Iterator[int]:
    for key, numbers in groupby(wanted, lambda number: number - number % _KEY_EVERY):
        yield key
        yield from (number for number in numbers if number != key)


def _jobs(pool: Executor, windows: Iterable[Window], noise: Noise) -> Iterator["_Job"]:
    key = None
    for window in windows:
        if key is None:  # while one core follows the first frame
            pool.submit(prepare, window.codes[window.code_order])
        if window.number % _KEY_EVERY == 0:
            yield (key := _Job(pool, window, noise, None))
        else:
            yield _Job(pool, window, noise, key if window.whole else None)


class _Job:
    """One frame's tasks. They wait only for tasks that were handed to the pool before them."""

    def __init__(self, pool: Executor, window: Window, noise: Noise, key: "_Job | None") -> None:
        self._pool, self.window, self._noise, self._key = pool, window, noise, key
        self._motion = pool.submit(self._follow)

    def start_draft(self) -> None:
        key = self._key._draft if self._key else None
        self._draft: Draft = Draft(self.window, self._motion.result(), self._noise, key)
        self._fills = [self._pool.submit(self._fill, n) for n in range(len(self._draft.tiles))]

    def start_mending(self) -> "_Job":
        for fill in self._fills:
            fill.result()
        self._mendings = mendings(self._draft, self._pool)
        return self

    def finish(self) -> LightField:
        draft, window = self._draft, self.window
        views = draft.views if self._key else draft.views.copy()  # later frames need the draft
        mend(views, self._mendings)
        views = views.reshape(*window.codes.shape[1:], *window.shape)
        disparity, confidence = measure_disparity(views, draft.motion.noise)
        maps = {"disparity": disparity, "confidence": confidence, "window": draft.maps.counted}
        return LightField(window.number, np.moveaxis(views, 2, -1), maps)

    def _follow(self) -> Motion:
        if not self._key:
            return follow(self.window, self._noise)
        frames = self.window.reference - self._key.window.reference
        return follow(self.window, self._noise, advanced(self._key._motion.result().paths, frames))

    def _fill(self, tile: int) -> None:
        if self._key:
            self._key._fills[tile].result()
        self._draft.fill(self._draft.tiles[tile])
