"""The conformance suites, against the bench's own devices."""

import pytest

from capture_station.acquisition.devices import panel_plays, panel_shows
from capture_station.client.address import Home
from capture_station.daemon.devices import build_devices
from station_drivers import testing


@pytest.fixture(scope="module")
def devices(bench):
    home = Home(bench.path)
    if home.occupied():
        pytest.exit("A daemon has this bench. Stop it, and run the tests again.", returncode=6)
    with home.lock(timeout_s=5):
        yield build_devices(bench)


class OnBench:
    @pytest.fixture
    def device(self, devices, requires):
        requires(self.role)
        return getattr(devices, self.role)


class TestStillCamera(OnBench, testing.StillCameraSuite):
    role = "still_camera"

    @pytest.fixture(autouse=True)
    def _travel(self, bench):
        self.travel_counts = bench.lens.travel_counts


class TestVideoCamera(OnBench, testing.VideoCameraSuite):
    role = "video_camera"


class TestModulator(OnBench, testing.ModulatorSuite):
    role = "modulator"

    @pytest.fixture(autouse=True)
    def _plays(self, bench):
        if not panel_plays(bench):
            pytest.skip("the bench has no modulator that plays running orders")


class TestDisplay(OnBench, testing.DisplaySuite):
    role = "modulator"

    @pytest.fixture(autouse=True)
    def _shows(self, bench):
        if not panel_shows(bench):
            pytest.skip("the bench has no display")
        self.size_px = bench.panel.size_px


class TestSequencer(OnBench, testing.SequencerSuite):
    role = "sequencer"
