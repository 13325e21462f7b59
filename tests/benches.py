"""Small simulated benches, and real daemons to serve them."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import tomlkit

from capture_station.acquisition.instruments import Instruments
from capture_station.acquisition.runner import Runner
from capture_station.client import Job, connect
from capture_station.config.bench import example_bench
from capture_station.config.plan import parse_plan
from capture_station.errors import NoDaemon
from capture_station.storage.timelapse import numbered_takes

STATION = [sys.executable, "-m", "capture_station"]
FEW_SHOTS = {
    "kind": "stack",
    "exposure_s": 0.01,
    "shots": [{"focus": focus, "f_number": f} for focus in (2, 20, 40) for f in (2.2, 8)],
}


def write_bench(folder, tables=None, **simulation):
    bench = tomlkit.parse(example_bench()).unwrap() | (tables or {})
    bench["simulation"] = {"paced": False, **simulation}
    for table, size in (("still", [192, 128]), ("video", [64, 48])):
        bench["simulation"][table] = {"size": size, **simulation.get(table, {})}
    folder.mkdir(exist_ok=True)
    (folder / "station.toml").write_text(tomlkit.dumps(bench))
    return folder / "station.toml"


def write_plan(folder, plan):
    (folder / "plan.toml").write_text(tomlkit.dumps(plan))
    return folder / "plan.toml"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(NoDaemon):
            if found := condition():
                return found
        time.sleep(0.02)
    raise AssertionError("waited in vain")


@contextmanager
def running(*words, **options):
    """A `station` command in the background, ended when the block is."""
    with subprocess.Popen([*STATION, *map(str, words)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(bench_file, **options):
    """A client of a `station serve`, whose process is the client's `process`."""
    with (
        running("serve", "--config", bench_file, **options) as process,
        connect(bench_file, start=False) as client,
    ):
        until(lambda: process.poll() is not None or client.status())
        assert process.poll() is None
        client.process = process
        yield client


def capture_here(bench, devices, plan, out, resume=False, **hooks):
    """Run a plan in this process, on devices whose truth a test can read."""
    begun = [out, *numbered_takes(out)] if resume else []
    job = Job(id="job", plan=parse_plan(plan), out=out, takes=begun)
    instruments = Instruments(bench, devices)
    try:
        Runner(job, bench, instruments, **hooks).run()
    finally:
        instruments.shut_down()
    return job
