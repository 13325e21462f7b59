"""Gives any project's tests a bench: simulated by default, or real with `pytest --bench=FILE`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from capture_station.client import Client


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--bench", metavar="FILE", help="a station.toml to test against")


@pytest.fixture(scope="session")
def bench_file(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The file given as --bench, or else a simulated bench in a temporary folder."""
    from capture_station.config.bench import example_bench

    if given := request.config.getoption("--bench"):
        return Path(given).resolve()
    path = tmp_path_factory.mktemp("bench") / "station.toml"
    quick = example_bench(paced=False, still={"size": [300, 200]}, video={"size": [160, 120]})
    path.write_text(quick, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def bench_client(bench_file: Path) -> Iterator["Client"]:
    """A client of that bench's daemon, which is started if none runs."""
    from capture_station.client import connect

    with connect(bench_file) as client:
        yield client


@pytest.fixture
def simulate(bench_client: "Client") -> Iterator[Callable[..., dict[str, Any]]]:
    """`Client.simulate`, undone after the test. On a bench of real devices the test is skipped."""
    if not bench_client.status()["simulated"]:
        pytest.skip("needs a simulated bench")
    before = bench_client.simulate()
    yield bench_client.simulate
    bench_client.simulate(**before)
