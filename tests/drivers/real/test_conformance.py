"""The shipped suites, against each simulated device and each real driver over its fake."""

from contextlib import contextmanager

import pytest

from station_drivers import testing
from tests.fakes.pyspin import MODELS


def cable(pull, push=lambda: None):
    @contextmanager
    def unplugged():
        pull()
        yield
        push()

    return unplugged


class Simulated(testing.UnpluggingSuite):
    @pytest.fixture
    def device(self, simulated):
        simulated.modulator.open()
        simulated.modulator.play(0)
        return getattr(simulated, self.role)

    @pytest.fixture
    def unplugged(self, device):
        return cable(device.unplug)


class TestSimulatedStillCamera(Simulated, testing.StillCameraSuite):
    role = "still_camera"


class TestSimulatedVideoCamera(Simulated, testing.VideoCameraSuite):
    role = "video_camera"


class TestSimulatedModulator(Simulated, testing.ModulatorSuite):
    role = "modulator"


class TestSimulatedDisplay(Simulated, testing.DisplaySuite):
    role = "modulator"


class TestSimulatedSequencer(Simulated, testing.SequencerSuite):
    role = "sequencer"


@pytest.mark.parametrize("eos", ["Canon EOS R5", "Canon EOS 40D"], indirect=True)
class TestCanon(testing.UnpluggingSuite, testing.StillCameraSuite):
    @pytest.fixture
    def device(self, make_canon):
        return make_canon()

    @pytest.fixture
    def unplugged(self, eos):
        return cable(eos.unplug)


@pytest.mark.parametrize("model", MODELS)
class TestPointGrey(testing.UnpluggingSuite, testing.VideoCameraSuite):
    @pytest.fixture
    def device(self, make_pointgrey):
        return make_pointgrey()

    @pytest.fixture
    def unplugged(self, body):
        return cable(lambda: body.unplug(-1010), body.plug_in)


class TestForthDD(testing.UnpluggingSuite, testing.ModulatorSuite):
    @pytest.fixture
    def device(self, make_forthdd):
        return make_forthdd()

    @pytest.fixture
    def unplugged(self, board):
        return cable(board.unplug, board.plug_in)


class TestArduino(testing.UnpluggingSuite, testing.SequencerSuite):
    @pytest.fixture
    def device(self, sequencer):
        return sequencer

    @pytest.fixture
    def unplugged(self, arduino):
        return cable(arduino.unplug, arduino.plug_in)
