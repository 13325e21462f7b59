"""Independent jobs, run here or on an existing Dask cluster that shares the file system."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from capture_station import __version__
from capture_station.errors import InputError, StationError

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CONNECT_TIMEOUT_S = 10
MOST_SUBMITTED = 512
"""Jobs handed to the scheduler at once, so that finished outcomes cannot pile up on workers."""

log = logging.getLogger(__name__)


def run_jobs(
    work: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    scheduler: str | None = None,
    shared: Iterable[Path] = (),
) -> Iterator[tuple[Job, Outcome]]:
    """Each job with `work(job)`: in order here, or as they finish on the scheduler's workers.

    `work` and the jobs must pickle, and a job must bear running twice, since a dead worker's jobs
    go to another. `shared` lists the absolute paths that every worker has to see.
    """
    if scheduler is None:
        yield from ((job, work(job)) for job in jobs)
        return
    with _connect(scheduler) as client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for one.", scheduler)
        yield from _gather(client, work, iter(jobs), list(shared))


@contextmanager
def _connect(scheduler: str) -> Iterator["Client"]:
    from distributed import Client
    from distributed.comm import get_address_host

    with ExitStack() as undo:
        # Dask logs a traceback for each failure that is explained here in a sentence.
        for chatter in map(logging.getLogger, ("distributed", "distributed.client")):
            undo.callback(chatter.setLevel, chatter.level)
            chatter.setLevel(logging.CRITICAL)
        try:
            get_address_host(scheduler)
            client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
                "`dask scheduler` printed, or leave out --scheduler to work on this machine."
            ) from error
        yield undo.enter_context(client)


def _gather(
    client: "Client", work: Callable[[Job], Outcome], jobs: Iterator[Job], shared: list[Path]
) -> Iterator[tuple[Job, Outcome]]:
    from distributed import KilledWorker, as_completed

    submitted, finishing = {}, as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in itertools.islice(jobs, count):
            # Bound beforehand, or Dask would search the job for tasks and keys of its own.
            task = partial(_on_worker, work, job, __version__, shared)
            future = client.submit(task, pure=False)
            submitted[future] = job
            finishing.add(future)

    submit(MOST_SUBMITTED)
    for future in finishing:
        try:
            outcome = future.result()
        except KilledWorker as error:
            raise StationError(
                "The same job killed several workers. Give each more memory and run this again."
            ) from error
        except CancelledError as error:
            raise StationError("The scheduler went away. Restart it and run this again.") from error
        yield submitted.pop(future), outcome
        submit(1)


def _on_worker(
    work: Callable[[Job], Outcome], job: Job, version: str, shared: list[Path]
) -> Outcome:
    if version != __version__:
        raise InputError(f"A worker has station {__version__}. Install {version} there too.")
    for path in shared:
        if not path.exists():
            raise InputError(f"A worker cannot see {path}. Mount it at that path on every machine.")
    return work(job)
