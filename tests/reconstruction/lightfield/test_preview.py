import numpy as np
import pytest

from station_reconstruction.lightfield import preview
from station_reconstruction.lightfield.refocus import refocus
from tests.fakes.films import field_of, film_of, moving_scene, psnr


def gain_over_the_frame(film, scene):
    truth = scene.views(12)
    frame = film.read(12) / film.codes[12].sum()
    return psnr(field_of(preview, film, 12).views, truth) - psnr(frame[None, None], truth)


@pytest.mark.parametrize("flicker", [0, 0.1])
def test_a_still_scene_gains_parallax(flicker):
    scene = moving_scene()
    film = film_of(scene, light=lambda n: 1 + flicker * np.sin(0.4 * np.pi * n))
    assert gain_over_the_frame(film, scene) > 4


def test_fast_motion_leaves_no_ghosts():
    scene = moving_scene(pan=3)
    assert gain_over_the_frame(film_of(scene), scene) > -0.5


def test_the_live_picture_is_focused_where_asked():
    scene = moving_scene()
    film, views = film_of(scene), scene.views()
    frames = [film.read(n) for n in range(25)]
    near, far = (refocus(lambda r, c: views[r, c], (5, 5), d)[None, None] for d in (-1, 0.6))
    live = preview.live_picture(frames, film.codes, 0.6)[None, None]
    assert psnr(live, far) > psnr(live, near) + 4
