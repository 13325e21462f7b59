from dataclasses import replace

import numpy as np
import pytest

from station_reconstruction.lightfield.film import Film
from station_reconstruction.lightfield.motion import method
from station_reconstruction.lightfield.motion.key_frames import keys_for
from tests.fakes.films import CODES, field_of, film_of, moving_scene, psnr, without


def by_itself(film, number):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(method, "between", lambda *given: None)
        return field_of(method, film, number)


@pytest.mark.parametrize("options", [{"speed": 0.3}, {"speed": 2.0}, {"pan": 1.0}])
def test_a_frame_between_keys_is_about_as_good_as_one_made_by_itself(options):
    scene = moving_scene((160, 128), **options)
    film = film_of(scene, count=29, light=lambda n: 1 + (n - 15) / 100)
    mixed, alone = field_of(method, film, 15), by_itself(film, 15)
    assert not np.array_equal(mixed.views, alone.views)
    assert psnr(mixed.views, scene.views(15)) > psnr(alone.views, scene.views(15)) - 0.5
    wrong, usual = (
        np.mean(abs(each.maps["disparity"] - scene.disparity(15)) > 0.2) for each in (mixed, alone)
    )
    assert wrong < usual + 0.02


def test_what_stands_still_stays_the_same_to_the_bit():
    film = film_of(moving_scene((160, 128), speed=1.0), count=38)
    key, *others = method.reconstruct(film, [20, 21, 23], method.survey(film))
    for other in others:
        assert 0.3 < (other.views == key.views).all((0, 1, 4)).mean() < 0.95


def test_a_frame_that_neither_key_explains_is_made_by_itself():
    scene = moving_scene(speed=3.0)
    film = film_of(scene, count=29)
    jerked = scene.frame(CODES[14], 18).astype(np.float32)
    film = replace(film, read=lambda n, read=film.read: jerked if n == 14 else read(n))
    np.testing.assert_array_equal(field_of(method, film, 14).views, by_itself(film, 14).views)


@pytest.mark.parametrize(
    ("wanted", "lost", "keys"),
    [
        ([12], [], [12]),
        ([13, 14], [], [12, 16]),
        ([3, 23], [], [0, 4, 12, 16, 20, 24]),
        ([13], [16], [12]),
        ([13], [13], [12]),
        ([29], [], [24, 28]),
    ],
)
def test_only_the_keys_that_are_needed_are_made(wanted, lost, keys):
    film = Film(None, np.arange(30) % len(CODES), CODES, (8, 8, 1))
    assert keys_for(without(film, lost), wanted) == keys
