import operator
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client

from capture_station.errors import InputError
from capture_station.processing import parallel
from capture_station.processing.lightfield import reconstruct
from capture_station.processing.parallel import on_cluster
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


@pytest.mark.slow
def test_losing_a_worker_changes_nothing(two_workers, tmp_path):
    with pytest.raises(InputError, match="A worker cannot see"):
        list(on_cluster(operator.neg, [1], two_workers.address, [tmp_path / "unmounted"]))

    folder = write_folder(tmp_path / "frames", lambda number: plane(travel=number / 2), 72)
    interrupted = []

    def kill_a_busy_worker(stage, done, total):
        if done and not interrupted:
            tasks = two_workers.client.processing()
            busy = max(tasks, key=lambda address: len(tasks[address]))
            name = two_workers.client.scheduler_info()["workers"][busy]["name"]
            two_workers.workers[name].kill()
            interrupted.append(len(tasks[busy]))

    there = reconstruct(
        folder, tmp_path / "there", scheduler=two_workers.address, progress=kill_a_busy_worker
    )
    here = reconstruct(folder, tmp_path / "here")
    assert interrupted[0] > 0
    assert there.numbers == here.numbers == list(range(72))
    for number in here.numbers:
        assert np.allclose(there.views(number), here.views(number), atol=2e-4)
