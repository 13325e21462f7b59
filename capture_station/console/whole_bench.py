"""All that `station console` serves."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fastapi import APIRouter

from capture_station.client import connect
from capture_station.config.bench import load_bench
from capture_station.console.calibrator import Calibrator
from capture_station.console.controls import Controls
from capture_station.console.library import Library
from capture_station.console.live import LiveView
from capture_station.console.routes import bench, calibration, capture, lightfield, stack, takes
from capture_station.processing.background import Reconstructions


@contextmanager
def routers(bench_file: Path) -> Iterator[list[APIRouter]]:
    """With the bench's running daemon, or else a private one that keeps its queue."""
    described = load_bench(bench_file)
    library = Library(described.data_folder)
    with connect(bench_file, start=False) as client:
        client.start_daemon(keeps_queue=True)
        with closing(Controls(client)) as controls, closing(Reconstructions()) as reconstructions:
            yield [
                bench.routes(described, client, controls, LiveView(described, client, controls)),
                capture.routes(client, controls, library, reconstructions),
                calibration.routes(Calibrator(described, client, controls), library),
                takes.routes(library, reconstructions),
                stack.routes(library),
                lightfield.routes(library),
            ]
