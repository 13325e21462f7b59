from functools import cache

import pytest

from station_drivers.simulated import stage
from tests.fakes.studio import Studio

_scene_made_once = cache(stage.make_scene)


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "make_scene", _scene_made_once)
    return lambda folder=tmp_path, **options: Studio(folder, **options)


@pytest.fixture
def exposure_of():
    """The exposure, as the simulated faults count them, that becomes a frame of the take."""
    return lambda *frames: [Studio.LEAD_IN + frame for frame in frames]
