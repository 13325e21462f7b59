"""The flaws of a real sensor and rig."""

from dataclasses import replace

import numpy as np
import pytest

from capture_station.images.bayer import PATTERNS, demosaic
from station_reconstruction import networks
from station_reconstruction.lightfield import demultiplex
from station_reconstruction.lightfield.brightness import with_leakage
from station_reconstruction.lightfield.film import Film, normalised
from station_reconstruction.lightfield.motion import method, mosaic
from station_reconstruction.lightfield.motion.flow.trajectories import follow
from station_reconstruction.lightfield.motion.noise import measure_noise
from station_reconstruction.lightfield.motion.refine import inputs, network
from station_reconstruction.lightfield.motion.window import Windows
from tests.fakes.films import CODES, field_of, film_of, moving_scene, psnr


def quality(film, scene, number=12):
    return psnr(field_of(method, film, number).views, scene.views(number))


def mosaic_of(picture, pattern):
    y, x = np.indices(picture.shape[:2])
    return picture[y, x, np.array(["RGB".index(c) for c in pattern])[2 * (y % 2) + x % 2]]


def test_the_shipped_networks_were_trained_for_these_inputs():
    assert networks.inputs_version(network.load_refiner()) == inputs.INPUTS_VERSION
    assert networks.inputs_version(mosaic.load_demosaicer()) == mosaic.INPUTS_VERSION


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_demosaicer_beats_the_linear_filters_at_any_pattern_and_size(pattern, monkeypatch):
    monkeypatch.setattr(mosaic, "_BAND_CELLS", 1)
    truth = moving_scene().views()[2, 2, :79, :95]
    raw = mosaic_of(truth, pattern)
    made = np.moveaxis(mosaic.demosaiced(raw, pattern), 0, 2)
    np.testing.assert_allclose(mosaic_of(made, pattern), raw, atol=0.01)
    learned, linear = (psnr(x[None, None], truth) for x in (made, demosaic(raw, pattern)))
    assert learned > linear + 1.25


def test_views_from_the_mosaic_beat_those_from_demosaiced_frames():
    scene = moving_scene(speed=1.0)
    film = film_of(scene)
    raw = replace(film, read=lambda n: mosaic_of(film.read(n), "GRBG")[..., None], bayer="GRBG")
    linear = replace(film, read=lambda n: demosaic(raw.read(n)[..., 0], "GRBG"))
    assert quality(raw, scene) > quality(linear, scene) + 1


def test_motion_blur_is_undone_for_the_real_exposure():
    scene = moving_scene(pan=2.5)
    moments = np.linspace(-0.4, 0.4, 5)
    frames = np.array([sum(scene.frame(CODES[n], n + t) for t in moments) / 5 for n in range(25)])
    frames += np.random.default_rng(0).normal(0, 0.002, frames.shape)
    film = Film(frames.__getitem__, np.arange(25), CODES, frames.shape[1:], exposure_share=1)
    assert quality(film, scene) > quality(replace(film, exposure_share=0.4), scene) + 1


def test_leakage_shows_in_the_parallax():
    scene = moving_scene()
    film = replace(film_of(scene, codes=normalised(with_leakage(CODES, 0.1))), codes=CODES)
    tight, leaky = (method.survey(replace(f, leaky=True)) for f in (film_of(scene), film))
    assert tight["leakage"] + 0.02 < leaky["leakage"] <= 0.1
    assert quality(replace(film, leaky=True), scene) > quality(film, scene) + 0.5


def test_wide_parallax_on_moving_things_gains_from_the_coarse_pass(monkeypatch):
    scene = moving_scene((192, 160), disparity=(-5.0, 3.0), speed=1.0)
    both = quality(film := film_of(scene), scene)
    monkeypatch.setattr(method, "coarse_views", lambda estimate: None)
    assert both > quality(film, scene) + 0.5


@pytest.mark.parametrize("count", [2, 3, 6])
def test_in_a_few_frames_parallax_is_not_taken_for_motion(count):
    ramp = np.linspace(0, 1, 5) * np.ones((5, 1))
    codes = normalised(np.array([ramp, 1 - ramp, ramp.T, 1 - ramp.T, ramp**3, ramp.T**3][:count]))
    film = film_of(moving_scene(disparity=(-2.0, 2.0)), count, codes)
    window = Windows(film).around(count // 2)
    assert follow(window, measure_noise(film)).trajectories.any(2).mean() < 0.02


def test_two_codes_in_turn_follow_a_pan():
    ramp = np.linspace(0.1, 1, 5) * np.ones((5, 1))
    scene = moving_scene(pan=2.0)
    film = film_of(scene, 20, normalised(np.array([ramp, ramp[:, ::-1]])))
    assert quality(film, scene, 10) > psnr(film.read(10)[None, None], scene.views(10)) + 3


@pytest.mark.parametrize(("shuffled", "count"), [(False, 25), (True, 25), (False, 30)])
def test_a_pinhole_scan_is_no_worse_than_its_frames(shuffled, count):
    random = np.random.default_rng(0)
    views = moving_scene().views() + random.normal(0, 0.005, (5, 5, 80, 96, 1))  # their own grain
    codes = np.eye(25, dtype="f")[random.permutation(25) if shuffled else np.s_[:]].reshape(
        -1, 5, 5
    )
    labels = np.arange(count) % 25
    frames = np.tensordot(codes[labels], views, 2) + random.normal(0, 0.002, (count, 80, 96, 3))
    film = Film(np.float32(frames).__getitem__, labels, codes, frames.shape[1:])
    ours, inverse = (psnr(field_of(each, film, 12).views, views) for each in (method, demultiplex))
    assert ours > inverse - 0.1


def test_noise_alone_earns_no_confidence():
    frames = np.random.default_rng(0).normal(0.4, 0.02, (25, 64, 64, 3)).astype(np.float32)
    frames *= CODES.sum((1, 2))[:, None, None, None]
    field = field_of(method, Film(frames.__getitem__, np.arange(25), CODES, (64, 64, 3)), 12)
    assert field.maps["confidence"].max() < 0.2
