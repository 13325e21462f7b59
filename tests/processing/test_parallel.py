import operator
import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import Client

from capture_station.errors import InputError, StationError
from capture_station.processing import parallel
from capture_station.processing.lightfield import reconstruct, streaming
from capture_station.processing.parallel import on_cluster
from station_reconstruction.cores import cores
from tests.fakes.light_fields import plane, write_folder

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def two_workers(tmp_path):
    """A real scheduler and two workers, each a process of its own."""
    address_file = tmp_path / "scheduler.json"
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    with ExitStack() as running:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, "--scheduler-file", address_file]
            process = running.enter_context(subprocess.Popen(command + LOOPBACK, env=environment))
            running.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = {
            name: start("worker", "--nthreads", "1", "--no-nanny", "--name", name) for name in "ab"
        }
        client = running.enter_context(Client(scheduler_file=str(address_file), timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=client.scheduler.address, client=client, workers=workers)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            list(on_cluster(operator.neg, [1], address))
        with pytest.raises(InputError, match="needs the keys"):
            list(on_cluster(operator.neg, [1], address.replace("tcp", "tls")))


@pytest.mark.slow
def test_losing_a_worker_changes_nothing(two_workers, tmp_path):
    with pytest.raises(InputError, match="A worker cannot see"):
        list(on_cluster(operator.neg, [1], two_workers.address, [tmp_path / "unmounted"]))

    folder = write_folder(
        tmp_path / "frames", lambda number: plane(size=(16, 24), travel=number / 2), 60
    )
    interrupted = []

    def kill_a_busy_worker(stage, done, total):
        if done and not interrupted:
            tasks = two_workers.client.processing()
            busy = max(tasks, key=lambda address: len(tasks[address]))
            name = two_workers.client.scheduler_info()["workers"][busy]["name"]
            two_workers.workers[name].kill()
            interrupted.append(len(tasks[busy]))

    there = reconstruct(
        folder,
        tmp_path / "there",
        scheduler=two_workers.address,
        progress=kill_a_busy_worker,
        exact=True,
    )
    here = reconstruct(folder, tmp_path / "here", exact=True)
    assert interrupted[0] > 0
    assert there.numbers == here.numbers == list(range(60))
    for number in here.numbers:
        assert np.allclose(there.views(number), here.views(number), atol=2e-4)


@pytest.mark.parametrize(
    ("jobs", "work_s", "free_gb", "expected"),
    [(99, 9999, 99, 32), (3, 9999, 99, 3), (99, 20, 99, 1), (99, 9999, 9, 4), (99, 9999, 0, 1)],
)
def test_cores_memory_and_work_bound_the_processes(monkeypatch, jobs, work_s, free_gb, expected):
    monkeypatch.setattr(parallel, "cores", lambda: 32)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 1e12)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free_gb * 1e9))
    assert parallel.processes_for(jobs, work_s, 1.5e9) == expected


def test_workers_limit_the_cores_for_a_while(tmp_path):
    before, seen = cores(), []
    folder = write_folder(tmp_path / "frames", plane())
    options = {"method": "demultiplex", "frames": slice(1)}
    reconstruct(folder, workers=1, progress=lambda *_: seen.append(cores()), **options)
    assert (seen[-1], cores()) == (1, before)


def test_one_worker_starts_no_thread_to_compute_beside_it(tmp_path):
    folder = write_folder(tmp_path / "frames", plane(size=(16, 24)))
    before, seen = set(threading.enumerate()), set()

    def look(stage, done, total):
        if stage == "Frames":
            seen.update(threading.enumerate())

    reconstruct(folder, workers=1, frames=slice(6), progress=look)
    assert seen and seen <= before


@pytest.mark.parametrize(
    ("parts", "processes", "expected"), [(6, 2, 3), (8, 2, 4), (10, 2, 3), (2, 2, 1), (125, 32, 4)]
)
def test_jobs_are_cut_so_that_processes_end_together(parts, processes, expected):
    assert parallel.even_share(parts, processes, 4) == expected


@pytest.mark.slow
def test_processes_store_what_one_would(tmp_path, monkeypatch):
    folder = write_folder(tmp_path / "frames", lambda number: plane(travel=number / 2), 30)
    here = reconstruct(folder, method="demultiplex")
    monkeypatch.setattr(streaming, "processes_for", lambda *needs: 2)
    shared = reconstruct(folder, method="demultiplex")
    assert shared.whole and not [
        child for child in psutil.Process().children() if "LokyProcess" in str(child.cmdline())
    ]
    for number in here.numbers:
        np.testing.assert_allclose(shared.views(number), here.views(number), atol=2e-4)
    with pytest.raises(StationError, match="A worker process was killed"):
        list(parallel.in_processes(os._exit, [1], 1))
