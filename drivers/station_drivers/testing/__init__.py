"""What every driver must do, as pytest classes.

Subclass the suite for your kind of device, and give it a `device` fixture that returns a driver
which has not been opened:

    class TestMyCamera(VideoCameraSuite):
        @pytest.fixture
        def device(self):
            return MyCamera(MyCamera.Options())
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.device", f"{__name__}.still", f"{__name__}.video")

from station_drivers.testing.device import (  # noqa: E402
    DisplaySuite,
    ModulatorSuite,
    SequencerSuite,
    UnpluggingSuite,
)
from station_drivers.testing.still import StillCameraSuite  # noqa: E402
from station_drivers.testing.video import VideoCameraSuite  # noqa: E402

__all__ = [
    "DisplaySuite",
    "ModulatorSuite",
    "SequencerSuite",
    "StillCameraSuite",
    "UnpluggingSuite",
    "VideoCameraSuite",
]
