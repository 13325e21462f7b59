"""The default method, as `film` describes it: shares frames and their bands among the cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import cv2
import numba
import numpy as np
from threadpoolctl import threadpool_limits

from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.motion.disparity import measure_disparity
from station_reconstruction.lightfield.motion.kinds import CHANGES, KINDS, STILL, Kind
from station_reconstruction.lightfield.motion.models import Model, Models, frames_counted
from station_reconstruction.lightfield.motion.noise import Noise, measure_noise
from station_reconstruction.lightfield.motion.paths import Motion, follow
from station_reconstruction.lightfield.motion.sampling import sample
from station_reconstruction.lightfield.motion.spectra import (
    FREQUENCIES,
    HOP,
    PATCH,
    analyse,
    patch_count,
    synthesise,
)
from station_reconstruction.lightfield.motion.unmixing import unmix
from station_reconstruction.lightfield.motion.window import Window, windows

_MOST_THREADS = 4
_PATCHES_IN_A_BAND = 1600
"""Each thread holds one band's spectra, so these two bound the memory."""

T = TypeVar("T")


def survey(film: Film) -> dict[str, Any]:
    return {"noise": measure_noise(film)._asdict()}


def reconstruct(film: Film, wanted: Iterable[int], survey: dict[str, Any]) -> Iterator[LightField]:
    engine = _Engine(film, Noise(**survey["noise"]))
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        followed = ((w, pool.submit(follow, w, engine.noise)) for w in windows(film, wanted))
        begun = (engine.begin(pool, window, motion.result()) for window, motion in _ahead(followed))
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


class _Engine:
    def __init__(self, film: Film, noise: Noise) -> None:
        self.noise, self._shape, self._grid = noise, film.shape, film.codes.shape[1:]
        self._models, self._buffers = Models(), threading.local()
        rows, columns = (patch_count(pixels) for pixels in film.shape[:2])
        count = min(-(-rows * columns // _PATCHES_IN_A_BAND), rows - 1)
        self._bands = list(pairwise((rows - 1) * n // count * HOP for n in range(count + 1)))

    def begin(
        self, pool: ThreadPoolExecutor, window: Window, motion: Motion
    ) -> Callable[[], LightField]:
        """Starts the bands, and gives a function that waits for them."""
        height, width, channels = self._shape
        views = np.empty((*self._grid, channels, height, width), np.float32)
        planes = views.reshape(-1, channels, height, width)
        job = window, motion, self._models.of(window)
        bands = [
            pool.submit(self._fill_band, *job, top, planes[:, :, top:bottom])
            for top, bottom in self._bands
        ]
        return partial(self._finish, window, motion, views, bands)

    def _fill_band(
        self,
        window: Window,
        motion: Motion,
        model: Callable[[Kind], Model],
        top: int,
        out: np.ndarray,
    ) -> np.ndarray:
        """Fills `out` (view, channel, y, x), and gives the kind of each patch as (row, column)."""
        views, channels, height, width = out.shape
        rows, columns, frames = patch_count(height), patch_count(width), len(window.frames)
        shape = (rows + 1) * HOP, channels, frames, (columns + 1) * HOP
        samples = self._buffer("samples", shape, np.float32)
        sample(window, motion, top - HOP, -HOP, samples)
        shape = rows * columns, channels, len(FREQUENCIES), max(frames, views)
        reference = int(window.code_order.argmin())
        spectra = analyse(samples, reference, self._buffer("spectra", shape, np.complex64))
        noise = self.noise.variance(spectra.means.mean(1)).astype(np.float32)
        middles = top + HOP * np.arange(rows), HOP * np.arange(columns)
        kinds, errors = unmix(
            spectra, noise, motion.averaged(*middles, PATCH).reshape(-1, 4), model
        )
        synthesise(spectra, 1 / errors, out)
        return kinds.reshape(rows, columns)

    def _buffer(self, name: str, shape: tuple[int, ...], dtype: type) -> np.ndarray:
        """This thread's, kept between bands: fresh memory costs as much as filling it twice."""
        size = int(np.prod(shape))
        if len(getattr(self._buffers, name, ())) < size:
            setattr(self._buffers, name, np.zeros(size, dtype))
        return getattr(self._buffers, name)[:size].reshape(shape)

    def _finish(
        self, window: Window, motion: Motion, views: np.ndarray, bands: list[Future[np.ndarray]]
    ) -> LightField:
        kinds = np.vstack([band.result()[:-1] for band in bands] + [bands[-1].result()[-1:]])
        counts = {change: frames_counted(change, window.times) for change in [STILL, *CHANGES]}
        used = np.array([counts[kind.change] for kind in KINDS], np.float32)[kinds]
        height, width = self._shape[:2]
        used = cv2.warpAffine(used, np.eye(2, 3) * HOP, (width, height))
        disparity, confidence = measure_disparity(views, motion.noise)
        maps = {"disparity": disparity, "confidence": confidence, "window": used}
        return LightField(window.number, np.moveaxis(views, 2, -1), maps)
