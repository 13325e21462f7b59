import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Queues, logs and cached priors stay apart from the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def needs():
    """Skip a test that lacks something optional; in CI, where nothing may be skipped, fail it."""

    def require(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return require


@pytest.fixture(scope="session")
def shared_data(needs):
    needs(SHARED.is_dir(), "the test pictures in ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def station():
    """Run the command as a user would. It must succeed, or fail cleanly if `fails`."""

    def run(*words, fails=False, **options):
        command = [sys.executable, "-m", "capture_station", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done

    return run


def pytest_ignore_collect(collection_path, config):
    """With --bench only tests/hardware runs, and without it everything else."""
    if collection_path.parent != Path(__file__).parent:
        return None
    return (collection_path.name == "hardware") != bool(config.getoption("--bench")) or None
