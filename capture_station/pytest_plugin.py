"""Gives any project's tests a bench: simulated by default, or real with `pytest --bench=FILE`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from capture_station.client import Client

# Small pictures and no waiting for shutters keep tests quick.
_QUICK_SIMULATION = "paced = false\nstill.size = [300, 200]\nvideo.size = [160, 120]\n"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--bench", metavar="FILE", help="a station.toml to test against")


@pytest.fixture(scope="session")
def bench_file(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The file given as --bench, or else a simulated bench in a temporary folder."""
    from capture_station.config.bench import example_bench

    if given := request.config.getoption("--bench"):
        return Path(given).resolve()
    path = tmp_path_factory.mktemp("bench") / "station.toml"
    path.write_text(example_bench() + _QUICK_SIMULATION, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def bench_client(bench_file: Path) -> Iterator["Client"]:
    """A client of that bench's daemon, which is started if none runs."""
    from capture_station.client import connect

    with connect(bench_file) as client:
        yield client
