from dataclasses import replace

import numpy as np
import pytest

from station_reconstruction.lightfield import demultiplex
from station_reconstruction.lightfield.film import Film, normalised
from station_reconstruction.lightfield.motion import method
from station_reconstruction.lightfield.motion.wiener import estimate
from tests.fakes.films import CODES, field_of, film_of, moving_scene, psnr, without


def quality(film, scene, number=12, using=method):
    return psnr(field_of(using, film, number).views, scene.views(number))


@pytest.mark.parametrize(
    ("options", "noise", "least_gain"),
    [
        ({}, 1, 7),
        ({}, 5, 12),
        ({"pan": 1.0}, 1, 20),
        ({"speed": 3.0}, 1, 12),
        ({"disparity": (-4.0, 3.0)}, 1, 3),
        ({"disparity": (-8.0, 8.0)}, 1, 1),
    ],
)
def test_its_gain_over_demultiplexing(options, noise, least_gain):
    scene = moving_scene(**options)
    film = film_of(scene, count=27, noise=noise / 255)
    assert quality(film, scene) > quality(film, scene, using=demultiplex) + least_gain


@pytest.mark.parametrize("hertz", [100, 120])
def test_flickering_lamps_cost_little(hertz):
    scene = moving_scene()
    film = film_of(scene, light=lambda n: 1 + 0.15 * np.sin(2 * np.pi * hertz * n / 24.8))
    views, truth = field_of(method, film, 12).views, scene.views()
    assert psnr(views * truth.mean() / views.mean(), truth) > quality(film_of(scene), scene) - 2.5


def test_clipped_highlights_stay_white_and_spare_the_rest():
    scene = moving_scene()
    truth = 3 * scene.views()
    views = field_of(method, film_of(scene, light=lambda n: 3), 12).views
    burnt = (truth > 1.2).all((0, 1))
    assert burnt.mean() > 0.02
    assert np.median(views[:, :, burnt]) > 0.98
    assert psnr(views, truth) > 22


def test_still_parts_do_not_flicker_with_the_cycle():
    film = film_of(moving_scene(), count=45, noise=0)
    survey = method.survey(film_of(moving_scene()))
    first, *others = (field.views for field in method.reconstruct(film, [12, 19, 31], survey))
    assert min(psnr(views, first) for views in others) > 50


@pytest.mark.parametrize(("number", "lost"), [(0, []), (29, []), (12, [11, 12, 20])])
def test_first_last_and_lost_frames_are_made_too(number, lost):
    scene = moving_scene(pan=0.5)
    assert quality(without(film_of(scene, count=30), lost), scene, number) > 31


def test_a_frame_does_not_depend_on_where_the_run_starts():
    film = film_of(moving_scene(speed=3.0), count=30)
    *_, last = method.reconstruct(film, [11, 14, 16, 17], method.survey(film))
    np.testing.assert_array_equal(field_of(method, film, 17).views, last.views)


@pytest.mark.parametrize("options", [{}, {"speed": 3.0}, {"pan": 1.0}])
def test_frames_lose_nothing_by_leaning_on_a_key_frame(options, monkeypatch):
    scene = moving_scene((160, 128), **options)
    film = film_of(scene, count=36, light=lambda n: 1 + (n - 23) / 100)
    monkeypatch.setattr(method, "between", lambda *given: None)
    leaning = quality(film, scene, 23)
    monkeypatch.setattr(method, "leans_on_key", lambda window: False)
    assert leaning > quality(film, scene, 23) - 0.3


def test_tiles_leave_no_seams(monkeypatch):
    scene = moving_scene(speed=3.0)
    film = film_of(scene)
    whole = field_of(method, film, 12).views
    monkeypatch.setattr(estimate, "_TILE_PX", 48)
    assert psnr(field_of(method, film, 12).views, whole) > psnr(whole, scene.views()) + 15


@pytest.mark.parametrize(("options", "count"), [({"speed": 3.0}, 25), ({}, 3)])
def test_the_network_mends_outlines_and_short_films(options, count, monkeypatch):
    scene = moving_scene(**options)
    film = film_of(scene, count)
    refined = quality(film, scene, count // 2)
    monkeypatch.setattr(method, "refinements", lambda *given: [])
    assert refined > quality(film, scene, count // 2) + 0.5


def test_measured_codes_are_used_as_they_are():
    scene = moving_scene()
    leaky = normalised((CODES / CODES.max() + 0.1) * np.outer(*[[0.5, 0.9, 1, 0.9, 0.5]] * 2))
    film = film_of(scene, codes=leaky)
    assert quality(film, scene) > quality(replace(film, codes=CODES), scene) + 3


@pytest.mark.parametrize("grid", [(2, 4), pytest.param((6, 6), marks=pytest.mark.slow)])
def test_any_grid_works_in_mono(grid):
    scene = moving_scene((61, 45), grid=grid)
    cells = grid[0] * grid[1]
    codes = normalised(np.random.default_rng(1).integers(0, 2, (cells, *grid)))
    colour = film_of(scene, cells, codes)
    film = replace(colour, read=lambda n: colour.read(n)[..., 1:2], shape=(45, 61, 1))
    field = field_of(method, film, cells // 2)
    assert field.views.shape == (*grid, 45, 61, 1)
    assert psnr(field.views, scene.views()[..., 1:2]) > 34


@pytest.mark.parametrize(
    ("count", "side", "level"), [(1, 20, 0.4), (3, 1, 0.4), (8, 5, 0), (8, 20, 1)]
)
def test_tiny_short_black_and_white_films_come_out_plain(count, side, level):
    def read(number):
        return np.full((side, side, 3), min(level * CODES[number].sum(), 1), np.float32)

    field = field_of(method, Film(read, np.arange(count), CODES, (side, side, 3)), 0)
    np.testing.assert_allclose(field.views, level, atol=0.03)
    assert field.maps["confidence"].max() < 0.2


@pytest.mark.parametrize(("span", "tolerance"), [((-1.0, 0.6), 0.1), ((-8.0, 8.0), 0.5)])
def test_disparity_is_right_where_it_is_confident(span, tolerance):
    scene = moving_scene((160, 128), disparity=span)
    maps = field_of(method, film_of(scene), 12).maps
    error, sure = abs(maps["disparity"] - scene.disparity()), maps["confidence"] > 0.5
    assert sure.mean() > 0.1
    assert np.median(error[sure]) < tolerance
    assert error[sure].mean() < error[~sure].mean()


def test_the_window_shortens_only_near_what_moves():
    scene = moving_scene((160, 128), speed=2.0)
    window = field_of(method, film_of(scene), 12).maps["window"]
    assert np.median(window) > 22
    assert window.min() < 12
