import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from station_reconstruction.lightfield import demultiplex, dictionary
from station_reconstruction.lightfield.dictionary import ksvd
from station_reconstruction.lightfield.dictionary.file import load_dictionary
from station_reconstruction.lightfield.dictionary.pursuit import Pursuit
from tests.fakes.light_fields import CODES, exposed, film_of, plane, psnr

SIZE = (32, 112)
STILL, MOVING = np.s_[..., 4:-4, 4:32, :], np.s_[..., 4:-4, 72:-8, :]


def unit_atoms(count, values, random):
    atoms = random.standard_normal((count, values), np.float32)
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def scene(time):
    """The left half stands still, and the right half slides."""
    halves = plane(0.8, SIZE)[..., :56, :], plane(-0.6, SIZE, travel=0.3 * time)[..., 56:, :]
    return np.concatenate(halves, -2)


@pytest.fixture(scope="module")
def frames():
    noise = np.random.default_rng(0).normal(0, 1 / 255, (25, *SIZE, 1))
    return [exposed(scene(number - 12), CODES, number) + noise[number] for number in range(25)]


def solve(film, number, window=None):
    [field] = dictionary.reconstruct(
        film, [number], dictionary.survey(film), load_dictionary(), window
    )
    return field


def test_batched_pursuit_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    atoms, signals = unit_atoms(80, 30, random), random.standard_normal((70, 30), np.float32)
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=6).T @ atoms
    scaled = atoms * random.uniform(0.5, 2, (80, 1)).astype(np.float32)
    assert np.allclose(Pursuit(scaled).code(signals, 6, 0).combine(scaled), expected, atol=1e-3)


def test_pursuit_stops_when_the_signal_is_explained():
    atoms = unit_atoms(50, 100, np.random.default_rng(0))
    code = Pursuit(atoms).code(np.stack([3 * atoms[7] - atoms[20], 0 * atoms[0]]), 5, 1e-4)
    assert code.atoms[0, :2].tolist() == [7, 20]
    assert np.allclose(code.weights, [[3, -1, 0, 0, 0], [0] * 5], atol=1e-3)


def test_ksvd_finds_the_atoms_that_made_the_patches():
    random = np.random.default_rng(0)
    true = unit_atoms(30, 64, random)
    patches = (random.standard_normal((1500, 30)) * (random.random((1500, 30)) < 0.06)) @ true
    patches = patches[patches.any(1)].astype(np.float32)
    patches /= np.linalg.norm(patches, axis=1, keepdims=True)
    atoms, left = ksvd.first_atoms(patches, 40, random), []
    for _ in range(12):
        atoms, unexplained = ksvd.improve(atoms, patches, sparsity=3)
        left.append(unexplained)
    assert left[-1] < left[0] / 5
    assert np.median(abs(true @ atoms.T).max(1)) > 0.95


def test_sampled_patches_keep_their_disparity():
    patches = ksvd.sample_patches(plane(1), 50, np.random.default_rng(0)).reshape(50, 5, 5, 8, 8)
    assert np.allclose(patches[:, 0, 0, :-1, :-2], patches[:, 1, 2, 1:, 2:], atol=1e-5)


@pytest.mark.slow
def test_the_window_follows_motion_and_beats_both_fixed_ones(frames):
    film, truth = film_of(frames), scene(0)
    adaptive, short, long = (solve(film, 12, window) for window in (None, 3, 25))
    [baseline] = demultiplex.reconstruct(film, [12], {})

    def score(field, part):
        return psnr(field.views[part], truth[part])

    windows = adaptive.maps["window"][..., None]
    assert np.median(windows[MOVING]) <= 9 < 17 <= np.median(windows[STILL])
    assert score(adaptive, MOVING) > max(score(long, MOVING), score(baseline, MOVING)) + 2
    assert score(adaptive, STILL) > score(short, STILL) + 3


def test_three_frames_beat_no_light_field_at_all(frames):
    views, truth = solve(film_of(frames[:4], lost=[2]), 1).views[STILL], scene(0)[STILL]
    assert psnr(views, truth) > psnr(truth.mean((0, 1)), truth) + 1


def test_noise_is_measured(frames):
    assert dictionary.survey(film_of(frames))["noise"] == pytest.approx(1 / 255, rel=0.2)
