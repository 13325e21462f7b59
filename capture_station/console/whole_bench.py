"""All that `station console` serves."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fastapi import APIRouter

from capture_station.client import connect
from capture_station.console.calibrator import Calibrator
from capture_station.console.controls import Controls
from capture_station.console.live import LiveFeed
from capture_station.console.routes import (
    bench,
    calibration,
    capture,
    lightfield,
    stack,
    state,
    takes,
)
from capture_station.console.served_bench import ServedBench
from capture_station.processing.background import Reconstructions


@contextmanager
def routers(bench_file: Path) -> Iterator[list[APIRouter]]:
    """With the bench's running daemon, or else a private one that keeps its queue."""
    with connect(bench_file, start=False) as client:
        served = ServedBench(bench_file, client)
        served.start_daemon()
        with closing(Controls(client)) as controls, closing(Reconstructions()) as reconstructions:
            yield [
                state.routes(served, client, controls, reconstructions),
                bench.routes(served, client, controls, LiveFeed(served, client, controls)),
                capture.routes(served, client, controls),
                calibration.routes(Calibrator(served, client, controls)),
                takes.routes(served.library, reconstructions),
                stack.routes(served.library),
                lightfield.routes(served.library),
            ]
