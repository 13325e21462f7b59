"""Work spread over this machine's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

PIXELS_IN_HAND = 50_000_000
"""Whole photos being decoded or warped at once add up to this, whatever the number of cores."""
MOST_THREADS = 8


def in_threads(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], pixels_each: int = 1
) -> Iterator[tuple[Job, Outcome]]:
    """Each job with `work(job)`, in order."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, MOST_THREADS, len(jobs), PIXELS_IN_HAND // pixels_each)
    if threads <= 1:
        yield from ((job, work(job)) for job in jobs)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1, "blas"):
            yield from zip(jobs, pool.map(work, jobs), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
