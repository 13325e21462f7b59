import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.pixel import Estimator, train_prior
from station_reconstruction.stack.pixel.mixture import Mixture, fit_mixture
from station_reconstruction.stack.pixel.posterior import PosteriorMean
from station_reconstruction.stack.pixel.selection import Selection

WEIGHTS = np.array([0.5, 0.3, 0.2])


def random_components(seed, dimensions=9, rank=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3, dimensions)), rng.normal(size=(3, dimensions, rank))


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_mean_is_the_papers_formula(seed):
    means, factors = random_components(seed)
    covariances, seen = factors @ factors.transpose(0, 2, 1), [1, 4, 7]
    observed = np.random.default_rng(seed).normal(size=(20, 3)).astype(np.float32)
    noisy = covariances[:, seen][:, :, seen] + 0.1 * np.eye(3)

    total, expected = 0, 0
    for p, u, c, s in zip(WEIGHTS, means, covariances, noisy, strict=True):
        share = p * multivariate_normal(u[seen], s).pdf(observed)[:, None]
        expected += share * (u + (observed - u[seen]) @ np.linalg.inv(s) @ c[seen])
        total += share

    estimate = PosteriorMean(WEIGHTS, means[:, seen], noisy, means, covariances[:, seen])
    np.testing.assert_allclose(estimate(observed), expected / total, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_greedy_choice_matches_trying_everything(seed):
    _, factors = random_components(seed)
    noise = 0.3

    def error(seen):
        seen, total = list(seen), 0
        for p, f in zip(WEIGHTS, factors, strict=True):
            c = f @ f.T
            s = c[np.ix_(seen, seen)] + noise * np.eye(len(seen))
            total += p * np.trace(c - c[:, seen] @ np.linalg.solve(s, c[seen]))
        return total

    expected = list(min(itertools.combinations(range(9), 2), key=error))
    while len(expected) < 6:
        expected = min(([*expected, j] for j in range(9) if j not in expected), key=error)
    selection = Selection(WEIGHTS, factors, noise)
    chosen = selection.greedy(6)
    assert sorted(chosen[:2]) + chosen[2:] == expected

    better = selection.exchanged(chosen[:4])
    for dropped, added in itertools.product(better, set(range(9)) - set(better)):
        assert error(better) <= error({*better, added} - {dropped})


def test_the_low_rank_density_is_the_gaussians():
    means, factors = random_components(0)
    factors = np.linalg.qr(factors)[0] * [3, 2, 1, 0.5]
    mixture = Mixture(WEIGHTS, means, factors, np.array([0.1, 0.2, 0.3]))
    samples = np.random.default_rng(1).normal(size=(5, 9))
    expected = [
        np.log(p) + multivariate_normal(u, f @ f.T + r * np.eye(9)).logpdf(samples)
        for p, u, f, r in zip(WEIGHTS, means, factors, mixture.residuals, strict=True)
    ]
    constant = 9 / 2 * np.log(2 * np.pi)
    np.testing.assert_allclose(mixture.log_joint(samples) - constant, np.transpose(expected))


def test_em_raises_the_likelihood_and_finds_the_components():
    rng = np.random.default_rng(2)
    directions = np.eye(6)[rng.choice(2, 3000, p=[0.7, 0.3])]
    samples = directions * rng.normal(size=(3000, 1)) + rng.normal(0, 0.05, (3000, 6))
    fits = [fit_mixture(samples.astype(np.float32), 2, 1, rounds) for rounds in (1, 2, 4, 30)]
    likelihoods = [np.logaddexp.reduce(fit.log_joint(samples), 1).mean() for fit in fits]
    assert likelihoods == sorted(likelihoods)
    order = np.argsort(-fits[-1].weights)
    np.testing.assert_allclose(fits[-1].weights[order], [0.7, 0.3], atol=0.03)
    np.testing.assert_allclose(abs(fits[-1].factors[order, :, 0]), np.eye(6)[:2], atol=0.06)
    np.testing.assert_allclose(fits[-1].residuals, 0.05**2, rtol=0.1)


def peaks(count, seed):
    rng = np.random.default_rng(seed)
    centre, height = rng.uniform(0, 20, (count, 1)), rng.normal(0, 0.1, (count, 1))
    return (0.5 + height * np.exp(-(((np.arange(21) - centre) / 2.5) ** 2))).astype(np.float32)


def test_a_trained_prior_finds_peaks_between_shots_and_the_noise():
    prior = train_prior(peaks(3000, 0)[..., None], np.linspace(0, 1, 21), np.array([2.0]))
    assert 0.99 < prior.energy_kept()[-1] < 1.001
    truth, settings = peaks(500, 1), [Setting(focus, 2.0) for focus in range(21)]
    shots = truth[:, ::4] + np.random.default_rng(0).normal(0, 0.002, (500, 6)).astype(np.float32)
    estimator = Estimator(prior, 21).suited_to(shots, settings[::4])
    linear = [np.interp(range(21), range(0, 21, 4), shot) for shot in shots]
    estimate = estimator.predictor(settings[::4], settings)(shots)
    assert np.std(estimate - truth) < 0.5 * np.std(linear - truth)
    assert estimator.noise == 0.002


def test_flat_stacks_teach_nothing():
    with pytest.raises(ReconstructionError, match="nothing to learn"):
        train_prior(np.full((500, 9, 1), 0.5, np.float32), np.linspace(0, 1, 9), np.array([2.0]))
