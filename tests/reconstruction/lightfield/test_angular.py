import numpy as np

from station_reconstruction.lightfield.angular import expected_error, waves


def test_waves_are_orthogonal_and_start_with_the_constant():
    basis, spread = waves((4, 6))
    np.testing.assert_allclose(basis.T @ basis / 24, np.eye(24), atol=1e-12)
    np.testing.assert_allclose(basis[:, 0], 1)
    assert (np.diff(spread) <= 0).all()


def test_a_repeated_code_raises_the_expected_error():
    codes = np.random.default_rng(0).integers(0, 2, (25, 5, 5))
    repeating = codes.copy()
    repeating[1::2] = codes[:-1:2]
    assert expected_error(repeating) > expected_error(codes) + 1


def test_the_order_matters_since_short_windows_count():
    codes = np.random.default_rng(0).integers(0, 2, (12, 5, 5))
    assert expected_error(np.tile(codes, (2, 1, 1))) < expected_error(codes.repeat(2, 0)) - 0.3
