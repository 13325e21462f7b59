import numpy as np

from station_reconstruction.lightfield.angular import waves


def test_waves_are_orthogonal_and_start_with_the_constant():
    basis, spread = waves((4, 6))
    np.testing.assert_allclose(basis.T @ basis / 24, np.eye(24), atol=1e-12)
    np.testing.assert_allclose(basis[:, 0], 1)
    assert (np.diff(spread) <= 0).all()
