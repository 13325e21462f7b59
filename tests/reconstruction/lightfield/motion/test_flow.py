from dataclasses import replace

import cv2
import numpy as np
import pytest

from capture_station.config.codes import FORMER_DEFAULT_CODES
from capture_station.config.tables import read_code_table
from station_reconstruction.lightfield.film import normalised
from station_reconstruction.lightfield.motion.flow.trajectories import follow, velocity
from station_reconstruction.lightfield.motion.noise import measure_noise
from station_reconstruction.lightfield.motion.window import Windows
from tests.fakes.films import film_of, moving_scene


def followed(film):
    window = Windows(film).around(12)
    return window, follow(window, measure_noise(film))


@pytest.mark.parametrize("options", [{"pan": 1.0}, {"speed": 2.0}])
def test_motion_is_found_to_a_fraction_of_a_pixel_over_the_window(options):
    scene = moving_scene((160, 128), **options)
    truth = scene.motion(12)[::2, ::2]
    found = np.moveaxis(velocity(followed(film_of(scene))[1].trajectories), 0, -1)
    inside = cv2.erode(truth.any(-1).astype(np.uint8), np.ones((5, 5))) > 0
    assert 12 * np.median(np.linalg.norm(found - truth, axis=-1)[inside]) < 0.5


def test_parallax_is_not_taken_for_motion():
    motion = followed(film_of(moving_scene(disparity=(-2.0, 2.0))))[1]
    assert motion.trajectories.any(-1).mean() < 0.1


def test_gains_undo_flicker_that_locks_to_the_cycle():
    lamp = 1 + 0.15 * np.sin(2 * np.pi * 120 / 25 * np.arange(25))
    window, motion = followed(film_of(moving_scene(pan=1.0), light=lamp.__getitem__))
    np.testing.assert_allclose(motion.gains * window.light * lamp[12 + window.times], 1, atol=0.015)


@pytest.mark.parametrize("sigma", [1 / 255, 5 / 255])
def test_noise_is_measured_despite_parallax(sigma):
    noise = measure_noise(film_of(moving_scene(), noise=sigma))
    assert np.sqrt(noise.variance(np.array(0.2))) == pytest.approx(sigma, rel=0.3)


def test_noise_that_grows_with_light_is_told_from_the_floor():
    codes = normalised(read_code_table(FORMER_DEFAULT_CODES))
    film = film_of(moving_scene((160, 128)), 4, codes, noise=0)
    rng = np.random.default_rng(0)
    frames = [rng.poisson(film.read(n).clip(0) * 200).astype(np.float32) / 200 for n in range(4)]
    noise = measure_noise(replace(film, read=frames.__getitem__))
    assert noise.photon == pytest.approx(1 / 200, rel=0.4)
