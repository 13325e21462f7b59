"""A rig's calibration of format 2, from a simulated bench. Never regenerate it."""

from pathlib import Path

import numpy as np
import pytest

from capture_station.storage import calibration


def test_it_has_its_scale_and_its_white():
    rig = calibration.load(Path(__file__).with_name("calibration_format_2.json")).rig
    dioptres = rig.metric.focus_dioptres - np.array([-1.5, 1]) * rig.metric.dioptres_per_px
    assert 1 / dioptres == pytest.approx([0.45, 1], rel=0.03)
    assert rig.white_card == pytest.approx([1, 1, 1], abs=0.01)
    assert rig.measured(np.eye(5)[None])[0] == pytest.approx(np.eye(5), abs=0.02)
