"""`pytest --bench station.toml` runs these tests and no others, and writes a report to send us."""

import json
import platform
import time
from importlib.metadata import version
from pathlib import Path

import pytest

from capture_station.config.bench import load_bench

_OUTCOMES = []


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        _OUTCOMES.append(
            {
                "test": report.nodeid.partition("::")[2],
                "outcome": report.outcome,
                "seconds": round(report.duration, 2),
                "measured": dict(report.user_properties),
                "failure": report.longreprtext,
                "log": report.caplog,
            }
        )


def pytest_terminal_summary(terminalreporter, config):
    if not (_OUTCOMES and config.getoption("--bench")):
        return
    bench = load_bench(Path(config.getoption("--bench")))
    packages = ("capture-station", "gphoto2", "pyserial", "numpy")
    report = {
        "system": {"platform": platform.platform(), "python": platform.python_version()},
        "packages": {name: version(name) for name in packages},
        "simulated": bench.simulated,
        "bench": bench.model_dump(mode="json", exclude={"network"}),
        "tests": _OUTCOMES,
    }
    path = bench.data_folder / time.strftime("bench-report-%Y%m%d-%H%M%S.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=2), encoding="utf-8")
    terminalreporter.write_line(f"Bench report: {path}")


@pytest.fixture(scope="session")
def bench(bench_file):
    return load_bench(bench_file)


@pytest.fixture(autouse=True)
def _every_byte_in_the_report(caplog):
    caplog.set_level("DEBUG", "station_drivers")


@pytest.fixture
def requires(bench):
    def require(*roles):
        if missing := set(roles) - bench.devices.keys():
            pytest.skip(f"the bench has no {min(missing)}")

    return require
