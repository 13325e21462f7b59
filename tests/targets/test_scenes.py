import cv2
import numpy as np
import pytest
from scipy.special import j1

from station_targets.scenes import KINDS, MovingScene, flat_scene, make_scene
from station_targets.scenes.defocus import disc


@pytest.fixture(scope="module")
def scene():
    return make_scene(1, (96, 64))


def spot(size=129):
    y, x = np.mgrid[:size, :size] - size // 2
    return np.exp(-(x**2 + y**2) / 8).astype(np.float32)


def centroid(picture):
    y, x = np.indices(picture.shape[:2])
    weights = picture[..., 0] / picture[..., 0].sum()
    return complex((x * weights).sum(), (y * weights).sum())


@pytest.mark.parametrize("kind", KINDS)
def test_scenes_are_seeded_varied_and_deep(kind):
    scene, again, other = (make_scene(seed, (90, 60), kind) for seed in (3, 3, 4))
    sharp = scene.sharp()
    assert (sharp.shape, sharp.dtype) == ((60, 90, 3), np.float32)
    assert 0 <= sharp.min() < sharp.max() <= 1.001
    assert np.array_equal(sharp, again.sharp())
    assert np.abs(sharp - other.sharp()).mean() > 0.03
    assert 0 <= scene.depth().min() < 0.2 < 0.6 < scene.depth().max() <= 1


def test_every_size_shows_the_same_things(scene):
    shrunk = cv2.resize(make_scene(1, (384, 256)).sharp(), (96, 64), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(shrunk.ravel(), scene.sharp().ravel())[0, 1] > 0.9


def test_lamps_outshine_white():
    assert make_scene(1, (150, 100), lamps=True).sharp().max() > 2


@pytest.mark.parametrize("radius", [0.4, 1.5, 7.0])
def test_the_kernel_has_a_discs_transfer_function(radius):
    frequencies = np.fft.rfftfreq(256)[1:80]
    transfer = np.abs(np.fft.rfft(disc(radius).sum(axis=0), 256))[1:80]
    phase = 2 * np.pi * radius * frequencies
    assert transfer == pytest.approx(np.abs(2 * j1(phase) / phase), abs=0.01)


@pytest.mark.parametrize("radius", [3, 11, 25, 45])
def test_blur_keeps_light_and_place_and_has_its_radius(radius):
    photo = flat_scene(spot(), 0.75).photo(0.25, 2 * radius)
    assert photo[..., 0].sum() == pytest.approx(spot().sum(), rel=0.01)
    assert centroid(photo) == pytest.approx(64 + 64j, abs=radius / 50)
    variance = np.average((np.arange(129) - 64) ** 2, weights=photo[..., 0].sum(axis=0))
    assert 2 * np.sqrt(variance - 4) == pytest.approx(radius, rel=0.03)


def test_a_leaning_plane_is_sharp_in_the_row_in_focus():
    stripes = np.tile([0.0, 0.0, 1.0, 1.0], (100, 10))
    contrast = flat_scene(stripes, 0, 1).photo(0.3, 10)[:, 10:30, 0].std(axis=1)
    assert abs(contrast.argmax() - 30) <= 2


def test_a_sharp_thing_hides_the_blur_behind_it(scene):
    nearest = scene.layers[-1]
    photo = scene.photo(nearest.depth_above, 8)[nearest.box.slices]
    solid = nearest.pixels[..., 3] > 0.9999
    assert solid.sum() > 30
    assert photo[solid] == pytest.approx(nearest.pixels[solid][:, :3], abs=1e-3)
    assert scene.depth()[nearest.box.slices][solid] == pytest.approx(nearest.depth_above)


def test_near_things_move_left_and_up_as_column_and_row_grow():
    moving = MovingScene(flat_scene(spot(41), 0), grid=(2, 4), disparity=(-1.3, 1))
    views = moving.views()
    assert views.shape == (2, 4, 41, 41, 3)
    assert centroid(views[1, 3]) == pytest.approx(20 + 20j - 1.3 * (1.5 + 0.5j), abs=0.03)
    assert moving.disparity() == pytest.approx(-1.3)


def test_stated_motion_is_the_motion_seen():
    moving = MovingScene(flat_scene(spot(61), 0.5), pan=1.5)
    travel = centroid(moving.view(2, 2, 6)) - centroid(moving.view(2, 2, 4))
    assert complex(*moving.motion(5)[30, 30]) == pytest.approx(travel / 2, abs=0.03)
    assert abs(travel) == pytest.approx(3, abs=0.05)


def test_only_the_nearest_things_move(scene):
    moving = MovingScene(scene, speed=2)
    speeds = np.linalg.norm(moving.motion(3), axis=-1)
    assert set(np.round(speeds, 3).flat) == {0, 2}
    assert moving.disparity(3)[speeds > 0].max() < -0.3


@pytest.mark.parametrize(("pan", "time"), [(0, 3), (1, 46)])
def test_a_frame_is_the_sum_of_the_views_during_its_exposure(pan, time):
    scene = make_scene(0, (48, 32), "collage")
    moving = MovingScene(scene, (2, 3), (-3, 2), speed=0 if pan else 4, pan=pan, period=400)
    weights = np.random.default_rng(0).random((2, 3)) / 3
    views = np.mean([moving.views(time + moment) for moment in (-0.2, -0.1, 0, 0.1, 0.2)], axis=0)
    assert moving.frame(weights, time) == pytest.approx(np.tensordot(weights, views, 2), abs=0.02)
