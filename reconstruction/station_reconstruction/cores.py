"""The one rule for how many cores to use, and work shared among that many threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_limits: list[int] = []


def cores() -> int:
    """Those that this process may run on, or fewer within `limited_cores`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *_limits])


@contextmanager
def limited_cores(most: int | None) -> Iterator[None]:
    """Hold the whole process to that many cores, OpenCV and BLAS included. None is no limit."""
    if most is None:
        yield
        return
    import cv2

    before = cv2.getNumThreads()
    _limits.append(most)
    try:
        cv2.setNumThreads(cores())
        with threadpool_limits(cores()):
            yield
    finally:
        _limits.remove(most)
        cv2.setNumThreads(before)


def thread_pool(most: int) -> Executor:
    """Up to that many threads. On one core there is none, since it would run beside the caller."""
    return ThreadPoolExecutor(min(cores(), most)) if cores() > 1 else _AtOnce()


class _AtOnce(Executor):
    def submit(self, work: Callable[..., Outcome], /, *args: Any, **named: Any) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        try:
            future.set_result(work(*args, **named))
        except Exception as error:  # It is raised for whoever asks, as a thread's would be.
            future.set_exception(error)
        return future


def in_threads(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], most: int | None = None
) -> Iterator[Outcome]:
    """`map(work, jobs)` on a thread for each core, or on `most` if memory allows no more.

    It runs only a little ahead of its reader, so that outcomes cannot pile up.
    """
    threads = cores() if most is None else min(cores(), most)
    if threads <= 1:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Outcome]] = deque()
    try:
        with threadpool_limits(1, "blas"):
            for job in jobs:
                running.append(pool.submit(work, job))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
