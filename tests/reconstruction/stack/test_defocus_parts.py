"""The optics and the algebra of the default stack method, against direct calculation."""

import numpy as np
import pytest
from scipy.special import j1

from station_reconstruction.stack import defocus
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS
from station_reconstruction.stack.defocus import bands, depth_map, design, estimates, lens_fit
from station_reconstruction.stack.defocus.lens import FREQUENCIES, ThinLens
from station_reconstruction.stack.interpolation import interpolation
from tests.fakes.stacks import FOCUS_ONLY, STEPS, burst_of

SETTINGS = np.array(FOCUS_ONLY, float)


def test_a_hard_lens_blurs_with_a_disc():
    phase = 2 * np.pi * 6 * FREQUENCIES
    [[found]] = ThinLens(3, softness=0, cusp=0).transfer(np.array([[5, 2.0]]), np.array([1.0]))
    np.testing.assert_allclose(found, 2 * j1(phase) / phase, atol=1e-4)


def test_bands_add_up_and_share_white_noise_as_predicted():
    noise = np.random.default_rng(0).standard_normal((300, 300), np.float32)
    parts = np.array(bands.split(noise))
    np.testing.assert_allclose(parts.sum(0), noise, atol=1e-5)
    measured = np.cov(parts.reshape(bands.BANDS, -1))
    np.testing.assert_allclose(measured, bands.overlaps().sum(-1), rtol=0.05, atol=1e-3)


def test_along_focus_kriging_is_linear_interpolation():
    [weights] = interpolation(SETTINGS, np.array([[4, 2.0]]), STEPS)
    np.testing.assert_allclose(weights, [0, 2 / 3, 1 / 3, 0, 0], atol=1e-4)


def test_every_estimate_keeps_brightness():
    estimator = estimates.LinearEstimator(ThinLens(1.2), SETTINGS, STEPS, np.ones(len(SETTINGS)))
    for tables in estimator.tables(np.array([[4, 2.0], [0, np.inf]])):
        means = tables.own[..., bands.BANDS - 1 :: bands.BANDS].sum(-1)
        np.testing.assert_allclose(means[:, : estimates.ESTIMATES], 1, atol=0.03)
        np.testing.assert_allclose(means[:, estimates.ESTIMATES :], 0, atol=0.005)


def test_a_left_out_residual_is_that_of_an_estimator_without_the_shot():
    kept = np.delete(SETTINGS, 2, 0)
    every, others = (
        estimates.LinearEstimator(ThinLens(1.2), each, STEPS, np.ones(len(each)))
        for each in (SETTINGS, kept)
    )
    modelled, plain = every.left_out(2)
    [tables] = others.tables(SETTINGS[[2]])
    own = np.arange(2 * bands.BANDS, 3 * bands.BANDS)
    np.testing.assert_allclose(modelled[:, own], 1, atol=1e-6)
    np.testing.assert_allclose(-np.delete(modelled, own, 1), tables.own[:, 0], atol=0.03)
    np.testing.assert_allclose(plain[:: bands.BANDS], [0, -0.5, 1, -0.5, 0], atol=1e-4)


def test_votes_flow_by_the_product_of_the_shares_on_their_way():
    random = np.random.default_rng(0)
    values, passes = random.random((2, 6, 3)), random.random((2, 6))
    expected = [
        sum(
            values[:, b] * passes[:, min(a, b) + 1 : max(a, b) + 1].prod(1)[:, None]
            for b in range(6)
        )
        for a in range(6)
    ]
    np.testing.assert_allclose(depth_map.flow(values, passes, 1), np.stack(expected, 1))


def test_the_total_variance_falls_by_a_shots_reduction():
    variance = design.PosteriorVariance(ThinLens(1.2), SETTINGS, STEPS)
    fall = variance.total([0]) - variance.total([0, 3])
    assert fall == pytest.approx(variance.reduction([0], [3])[0], rel=1e-3)


def test_the_lens_fit_climbs_the_true_gradient():
    grey = bands.to_working(burst_of(FOCUS_ONLY).photos.photos).mean(-1)
    moments = lens_fit.textured_moments(grey)

    def evidence(unknowns):
        sample = lens_fit.BlockSample(moments, SETTINGS + unknowns[3:, None] * [1, 0], STEPS)
        return sample.evidence_for(ThinLens(np.exp(unknowns[0]), *unknowns[1:3]))

    at = np.array([0.5, 0.5, 0.5, 0, 0.4, 0, -0.3, 0])
    expected = [(evidence(at + step) - evidence(at - step)) / 0.01 for step in 0.005 * np.eye(8)]
    found = lens_fit.BlockSample(moments, SETTINGS, STEPS).gradient(at)
    np.testing.assert_allclose(found, expected, rtol=0.1, atol=0.02)


def test_the_reduction_of_two_shots_does_not_depend_on_their_order():
    variance = design.PosteriorVariance(ThinLens(1.2), SETTINGS, STEPS)
    first, second = (
        variance.reduction([0], [a]) + variance.reduction([0, a], [b]) for a, b in ((2, 3), (3, 2))
    )
    assert first == pytest.approx(second, rel=1e-3)


def test_chosen_shots_cover_focus_and_mix_apertures():
    focus, f_numbers = np.array(defocus.choose_shots(8, 45, REFERENCE_F_NUMBERS)).T
    assert np.diff([0, *focus, 44]).max() <= 9
    assert f_numbers.min() <= 4
    assert f_numbers.max() >= 11


@pytest.mark.parametrize(("count", "steps"), [(2, 3), (44, 45), (20, 300)])
def test_chosen_shots_are_different_and_on_the_grid(count, steps):
    chosen = defocus.choose_shots(count, steps, [2.2])
    assert len(set(chosen)) == count
    assert all(0 <= focus < steps and f_number == 2.2 for focus, f_number in chosen)
