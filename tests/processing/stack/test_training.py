import numpy as np
import pytest

from capture_station.errors import InputError
from capture_station.processing.stack import priors, reconstruct
from capture_station.processing.stack.design import best_shots
from capture_station.processing.stack.training import train
from station_reconstruction.common import silent
from station_reconstruction.stack.burst import Setting
from station_targets.scenes.profiles import pixel_profiles
from tests.fakes.stacks import STEPS, TWO_APERTURES, photo, psnr_db, scene, write_take

GRID = [Setting(focus, f_number) for focus in range(STEPS) for f_number in (2.0, 4.0, 8.0)]


@pytest.fixture(scope="module")
def full_take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("full") / "take", GRID)


@pytest.mark.slow
def test_a_trained_prior_beats_the_spline_and_serves_design(full_take, result, tmp_path):
    prior = tmp_path / "prior.npz"
    report = train([full_take], prior, align=False)
    assert report.held_out_psnr_db > report.spline_psnr_db + 1
    assert report.energy_by_dimension == sorted(report.energy_by_dimension)
    assert list(tmp_path.iterdir()) == [prior]
    for method in ("pixel", None):
        assert len(set(best_shots(6, method, prior)) & set(GRID)) == 6

    take = result.source
    trained = reconstruct(take, tmp_path / "r", method="pixel", align=False, prior=prior)
    assert psnr_db(trained.photo(6, 4), photo(6, 4)) > psnr_db(result.photo(6, 4), photo(6, 4)) + 1
    assert np.median(abs(trained.depth() - scene().depth() * (STEPS - 1))) < 1
    assert max(best_shots(6, "pixel", prior, focus_steps=50)).focus > 40
    with pytest.raises(InputError, match="already exists"):
        train([full_take], prior)


def test_training_needs_every_setting(tmp_path):
    with pytest.raises(InputError, match="lacks 18 of 26 settings, such as focus 1 at f/2"):
        train([write_take(tmp_path / "take", TWO_APERTURES)], tmp_path / "prior.npz")


def test_files_that_are_no_usable_prior_are_refused(tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "other.npz", x=1)
    np.save(tmp_path / "array.npy", [1])
    np.savez(tmp_path / "newer.npz", format=2)
    for name in ("text.npz", "other.npz", "array.npy"):
        with pytest.raises(InputError, match=f"{name} is not a prior"):
            priors.read_prior(tmp_path / name)
    with pytest.raises(InputError, match="Upgrade"):
        priors.read_prior(tmp_path / "newer.npz")


@pytest.mark.slow
def test_the_default_prior_is_built_once(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(priors, "SCENES", 1)
    first = priors.learned_for("pixel", 7, [2.0, 8.0], None, silent)
    monkeypatch.delattr(priors, "rendered_profiles")
    second = priors.learned_for("pixel", 7, [2.0, 8.0], None, silent)
    assert (first["means"] == second["means"]).all()
    assert second["f_numbers"].tolist() == [2, 8]


def test_profiles_are_the_photos_pixels():
    columns, rows, channels = np.random.default_rng(0).integers((192, 128, 3), size=(300, 3)).T
    focus = np.tile(np.float32([0.1, 0.8]), (300, 1))
    profiles = pixel_profiles(scene(), rows, columns, channels, focus, np.full_like(focus, 7))
    truth = [scene().photo(at, 7)[rows, columns, channels] for at in focus[0]]
    assert np.std(profiles.T - truth) < 0.004
