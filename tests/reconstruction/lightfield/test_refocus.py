import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.refocus import aperture_weights, refocus, shifted
from tests.fakes.light_fields import plane, psnr

inside = st.floats(-1.5, 1.5)


@given(st.floats(-30, 30), st.none() | st.floats(0, 9), st.tuples(inside, inside))
def test_a_flat_scene_stays_flat_to_the_border(disparity, diameter, viewpoint):
    flat = np.full((12, 16, 3), [0.6, 0.45, 0.3], np.float32)
    photo = refocus(lambda row, column: flat, (4, 5), disparity, diameter, viewpoint)
    assert np.allclose(photo, flat, atol=1e-5)


@pytest.mark.parametrize("grid", [(5, 5), (2, 4)])
def test_a_plane_is_sharp_at_its_disparity(grid):
    views = plane(-0.7, grid=grid)
    photo = refocus(lambda row, column: views[row, column], grid, -0.7)
    assert psnr(photo[4:-4, 4:-4], plane(0)[0, 0, 4:-4, 4:-4]) > 55


def test_a_wider_aperture_blurs_more():
    views = plane(1)
    photos = [refocus(lambda *cell: views[cell], (5, 5), 0, width) for width in (1, 2, 3, 5)]
    assert (np.diff([photo.std() for photo in photos]) < 0).all()


def test_the_aperture_is_centred_on_the_viewpoint():
    weights = aperture_weights((5, 5), 2, (-1, 0.5))
    assert (weights * np.indices((5, 5))).sum((1, 2)) == pytest.approx([1, 2.5], abs=0.01)


def test_shifting_back_is_the_adjoint_of_shifting():
    a, b = np.pad(np.random.default_rng(0).random((2, 10, 10), np.float32), [(0,), (8,), (8,)])
    assert np.vdot(shifted(a, 1.3, -2.6), b) == pytest.approx(
        np.vdot(a, shifted(b, -1.3, 2.6)), 1e-5
    )


@pytest.mark.parametrize(("diameter", "viewpoint"), [(1, (0, 2.1)), (-1, (0, 0)), (np.nan, (0, 0))])
def test_impossible_apertures_are_refused(diameter, viewpoint):
    with pytest.raises(ReconstructionError):
        aperture_weights((5, 5), diameter, viewpoint)
