from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from station_reconstruction.common import Region
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack import spline
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.confocal import confocal_costs
from station_reconstruction.stack.methods import choose_shots
from station_reconstruction.stack.pointwise import all_shots
from tests.fakes.stacks import FOCUS_ONLY, SIZE, TWO_APERTURES, ArrayPhotos, burst_of

WHOLE = Region(0, 0, *SIZE)


def test_along_focus_the_spline_is_the_cubic_one():
    burst = burst_of(FOCUS_ONLY)
    expected = CubicSpline([s.focus for s in FOCUS_ONLY], burst.photos.photos)(4.5)
    [photo] = spline.fit(burst).photos([Setting(4.5, 2.0)], WHOLE)
    np.testing.assert_allclose(photo, expected, atol=1e-5)


def test_on_a_grid_the_spline_passes_through_its_shots_and_averages_brackets():
    weights = spline.spline_weights([*TWO_APERTURES, TWO_APERTURES[0]], TWO_APERTURES)
    np.testing.assert_allclose(weights[1:, 1:-1], np.eye(7), atol=1e-8)
    np.testing.assert_allclose(weights[0, [0, -1]], 0.5)


def test_one_aperture_says_nothing_of_another():
    with pytest.raises(ReconstructionError, match="All shots are at f/2"):
        spline.fit(burst_of(FOCUS_ONLY)).photos([Setting(3, 8.0)], WHOLE)


def test_confocal_stereo_finds_the_depth_of_a_single_pixel():
    f_numbers, depths = np.array([2.0, 4.0, 8.0]), np.arange(1, 19)
    blur = abs(np.arange(20)[:, None] - depths[:, None, None]) / f_numbers
    profiles = (0.4 + 0.2 * np.exp(-blur)).reshape(len(depths), -1)
    assert (confocal_costs(profiles, f_numbers).argmin(1) == depths).all()


def test_a_clipped_value_is_raised_by_a_darker_shot():
    light = np.array([0.2, 3.0]).reshape(1, 2, 1)
    photos = ArrayPhotos([np.minimum(light, 1), light / 4])
    burst = replace(burst_of(FOCUS_ONLY[:2]), photos=photos, transfer="linear", gains=(1, 0.25))
    np.testing.assert_allclose(all_shots(burst, Region(0, 0, 2, 1)), [light, light])


def test_advice_fills_the_gap():
    settings = [Setting(focus, 2.0) for focus in (0, 1, 2, 3, 11, 12)]
    assert 5 <= spline.fit(burst_of(settings)).quality().next_shot.focus <= 9
    assert spline.fit(burst_of(settings[::5])).quality() is None


@pytest.mark.parametrize("count", range(2, 16))
def test_the_spline_chooses_different_shots_that_reach_both_ends(count):
    shots = choose_shots(count, 5, [2.0, 4.0, 8.0], "spline")
    assert len(set(shots)) == count
    assert (shots[0].focus, shots[-1].focus) == (0, 4)


@pytest.mark.parametrize("count", [-1, 1, 11])
def test_a_count_that_the_grid_cannot_give_is_refused(count):
    with pytest.raises(ReconstructionError, match="Ask for 2 to 10"):
        choose_shots(count, 5, [2.0, 4.0])
