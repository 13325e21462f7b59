"""Independent jobs, in processes of this machine or on a Dask cluster that shares its files.

Outcomes come in the jobs' order. The work and the jobs must pickle, and a job must bear running
twice, since a cluster gives a dead worker's jobs to another.
"""

import logging
import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from capture_station import __version__
from capture_station.errors import InputError, StationError
from station_reconstruction.cores import cores, limited_cores

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CONNECT_TIMEOUT_S = 10
MOST_SUBMITTED = 512
"""Jobs handed to the scheduler at once, so that finished outcomes cannot pile up on workers."""
LEAST_WORK_S = 15
"""A process takes a second or two to start. With less work than this each, threads are quicker."""
PROCESS_BYTES = 500e6
"""What a process takes however small its pictures are."""

log = logging.getLogger(__name__)


def checked_workers(workers: int | None) -> int | None:
    if workers is not None and workers < 1:
        raise InputError(f"--workers is {workers}. Give 1 or more, or leave it out for every core.")
    return workers


def processes_for(jobs: int, work_s: float, bytes_each: float) -> int:
    """One for each core, as far as memory allows and `work_s` of one core's time pays for them."""
    wanted = min(cores(), jobs, int(work_s / LEAST_WORK_S))
    if wanted <= 1:
        return 1
    import psutil
    from distributed.system import MEMORY_LIMIT  # It knows a container's or a batch job's share.

    free = min(psutil.virtual_memory().available, MEMORY_LIMIT) - PROCESS_BYTES
    return max(min(wanted, int(free / (PROCESS_BYTES + bytes_each))), 1)


def even_share(parts: int, processes: int, most: int) -> int:
    """How many parts to put in a job, so that no process waits long for another at the end."""
    rounds = math.ceil(parts / (processes * most))
    return math.ceil(parts / (processes * rounds))


def in_processes(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], processes: int
) -> Iterator[Outcome]:
    """The processes share the cores. They talk through pipes, and never import `__main__`."""
    import loky

    pool = loky.ProcessPoolExecutor(processes, initializer=_serve_only, initargs=[os.getpid()])
    submit = partial(pool.submit, _on_cores, -(-cores() // processes), work)
    try:
        yield from _in_order(submit, jobs, 3 * processes)
    except loky.BrokenProcessPool as error:
        raise StationError(
            "A worker process was killed, most likely for lack of memory. "
            "Run this again with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def on_cluster(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], scheduler: str, shared: Iterable[Path] = ()
) -> Iterator[Outcome]:
    """`shared` lists the absolute paths that every worker has to see."""
    from distributed import KilledWorker

    task = partial(_on_worker, work, __version__, list(shared))
    with _connect(scheduler) as client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for one.", scheduler)
        try:
            # Bound beforehand, or Dask would search the job for tasks and keys of its own.
            yield from _in_order(
                lambda job: client.submit(partial(task, job), pure=False), jobs, MOST_SUBMITTED
            )
        except KilledWorker as error:
            raise StationError(
                "The same job killed several workers. Give each more memory and run this again."
            ) from error
        except CancelledError as error:
            raise StationError("The scheduler went away. Restart it and run this again.") from error


def _in_order(submit: Callable[[Job], Any], jobs: Iterable[Job], ahead: int) -> Iterator[Any]:
    futures: deque[Any] = deque()
    for job in jobs:
        futures.append(submit(job))
        if len(futures) >= ahead:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


def _serve_only(parent: int) -> None:
    """Ctrl-C is for the parent. If that is killed, this process must not go on writing."""
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(parent)
            while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
                with suppress(psutil.TimeoutExpired):
                    watched.wait(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _on_cores(count: int, work: Callable[[Job], Outcome], job: Job) -> Outcome:
    with limited_cores(count):
        return work(job)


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
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"Dask's TLS settings do not fit {scheduler} ({error}). A tls:// address needs "
                "the keys that DASK_CONFIG names, and with those keys the address must be tls://."
            ) from error
        yield undo.enter_context(client)


def _on_worker(
    work: Callable[[Job], Outcome], version: str, shared: list[Path], job: Job
) -> Outcome:
    if version != __version__:
        raise InputError(f"A worker has station {__version__}. Install {version} there too.")
    for path in shared:
        if not path.exists():
            raise InputError(f"A worker cannot see {path}. Mount it at that path on every machine.")
    return _on_cores(1, work, job)  # Dask gives each job one thread.
