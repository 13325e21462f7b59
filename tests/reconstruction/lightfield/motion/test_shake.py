from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from station_reconstruction.lightfield.motion import method
from station_reconstruction.lightfield.motion.noise import measure_noise
from station_reconstruction.lightfield.motion.shake import follow_steadied
from station_reconstruction.lightfield.motion.window import Windows
from tests.fakes.films import CODES, field_of, film_of, moving_scene, psnr


@pytest.mark.parametrize(("px", "number"), [(0.1, 12), (0.7, 14)])
def test_a_camera_that_vibrates_loses_little(px, number):
    scene = moving_scene((160, 128), speed=1.0)
    film = film_of(scene, count=29)
    shifts = np.random.default_rng(0).normal(0, px, (29, 3)) * [1, 1, 0]
    shifts -= shifts[number]
    frames = [ndimage.shift(film.read(n), shifts[n], order=5, mode="nearest") for n in range(29)]
    steady, shaken = (
        psnr(field_of(method, each, number).views, scene.views(number))
        for each in (film, replace(film, read=frames.__getitem__))
    )
    assert shaken > steady - 1


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"speed": 3.0}, CODES),
        ({"pan": 1.0}, CODES),
        ({"disparity": (-4.0, 3.0)}, CODES),
        ({"disparity": (1.0, 1.0)}, CODES[:, ::-1]),
    ],
    ids=["motion", "pan", "wide parallax", "mirrored rig"],
)
def test_nothing_else_is_taken_for_shake(options, codes):
    film = replace(film_of(moving_scene((160, 128), **options)), codes=codes)
    window, _ = follow_steadied(Windows(film).around(12), measure_noise(film))
    assert not window.shaken
