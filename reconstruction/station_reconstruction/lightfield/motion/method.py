"""The default method, as `film` describes it: shares frames and their tiles among the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.motion.disparity import measure_disparity
from station_reconstruction.lightfield.motion.drafting import Draft
from station_reconstruction.lightfield.motion.noise import Noise, measure_noise
from station_reconstruction.lightfield.motion.paths import follow
from station_reconstruction.lightfield.motion.refining import refine
from station_reconstruction.lightfield.motion.window import windows

_MOST_THREADS = 4

T = TypeVar("T")


def survey(film: Film) -> dict[str, Any]:
    return {"noise": measure_noise(film)._asdict()}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    noise = Noise(**survey["noise"])
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        followed = ((w, pool.submit(follow, w, noise)) for w in windows(film, wanted))
        begun = (_begin(pool, Draft(w, motion.result(), noise)) for w, motion in _ahead(followed))
        for finish in _ahead(begun):
            yield finish()


def _ahead(items: Iterable[T]) -> Iterator[T]:
    """Hands out each item only once the next has been started, so that no core waits."""
    waiting: list[T] = []
    for item in items:
        waiting.append(item)
        if len(waiting) > 1:
            yield waiting.pop(0)
    yield from waiting


def _begin(pool: ThreadPoolExecutor, draft: Draft) -> Callable[[], LightField]:
    """Starts on the draft, and gives a function that completes the frame."""
    drafted = pool.map(draft.fill, draft.tiles)

    def finish() -> LightField:
        list(drafted)
        refine(draft, pool)
        views = draft.views.reshape(*draft.window.codes.shape[1:], *draft.window.shape)
        disparity, confidence = measure_disparity(views, draft.motion.noise)
        maps = {"disparity": disparity, "confidence": confidence, "window": draft.maps.counted}
        return LightField(draft.window.number, np.moveaxis(views, 2, -1), maps)

    return finish
