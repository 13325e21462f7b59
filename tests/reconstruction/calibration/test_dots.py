import cv2
import numpy as np
import pytest

from capture_station.processing.calibration.charts import grey, read_light
from station_reconstruction.calibration.breathing import fit_breathing
from station_reconstruction.calibration.dots import find_dots, spacings
from station_reconstruction.calibration.geometry import Warp
from station_reconstruction.errors import ReconstructionError

ORIGIN, TURN = 3.3 + 7.7j, np.exp(0.05j)
SIZE = (600, 400)


def from_nearest_dot(x, y, pitch):
    cells = (x + 1j * y - ORIGIN) * TURN / pitch
    return np.abs(cells - np.round(cells)) * pitch


def photograph(pitch, radius, blur):
    y, x = np.mgrid[-40:340, -40:440]
    ink = np.clip(0.5 + radius - from_nearest_dot(x, y, pitch), 0, 1)
    disc = np.clip(blur + 1 - np.hypot(*np.mgrid[-30:31, -30:31]), 0, 1)
    light = (0.8 - 0.75 * cv2.filter2D(ink, -1, disc / disc.sum())) * (0.5 + x / 800)
    noise = np.random.default_rng(0).normal(0, 0.003, x.shape)
    return (light + noise)[40:-40, 40:-40].astype(np.float32)


@pytest.mark.parametrize(
    ("pitch", "radius", "blur"), [(16, 2.4, 0), (30, 6, 0), (30, 6, 8), (50, 6, 15), (80, 24, 12)]
)
def test_centres_are_found_to_a_tenth_of_a_pixel_under_blur_and_uneven_light(pitch, radius, blur):
    dots = find_dots(photograph(pitch, radius, blur))
    margin = 2 * (radius + blur + 1)
    assert len(dots) >= 0.9 * (400 - margin) * (300 - margin) / pitch**2
    assert np.sqrt(np.mean(from_nearest_dot(*dots.T, pitch) ** 2)) < 0.1


@pytest.mark.parametrize(("shape", "radius"), [((100, 6500), 2.4), ((4100, 200), 4)])
def test_fine_dots_are_found_in_a_large_photo(shape, radius):
    y, x = np.indices(shape)
    ink = np.clip(0.5 + radius - from_nearest_dot(x, y, 16), 0, 1)
    dots = find_dots(np.float32(0.8 - 0.7 * ink))
    assert len(dots) >= 0.95 * (shape[0] - 10) * (shape[1] - 10) / 16**2
    assert np.sqrt(np.mean(from_nearest_dot(*dots.T, 16) ** 2)) < 0.1


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *((f"regular_8x10_{number}", 80) for number in (0, 1, 3, 5)),
        *((f"hexagonal_24x28_{number}", 336) for number in (1, 4)),
    ],
)
def test_every_dot_of_a_real_chart_is_found_once(shared_data, name, count):
    light = grey(read_light(shared_data / "dot_charts" / f"{name}.jpg"))
    dots = find_dots(light)
    x, y = dots.round().astype(int).T
    assert len(dots) == count
    assert spacings(dots).min() > 12
    assert np.all(light[y, x] < 0.4 * cv2.dilate(light, np.ones((41, 41)))[y, x])


@pytest.mark.parametrize("shape", [(16, 16), (300, 400)])
@pytest.mark.parametrize("level", [0, 0.5])
def test_pictures_without_a_chart_have_no_dots(shape, level):
    specks = cv2.GaussianBlur(np.random.default_rng(1).random(shape, np.float32), (0, 0), 2)
    assert len(find_dots(level * specks)) == 0


def seen_through(warp, rng, reach=1.0):
    grid = np.mgrid[-280:281:20, -180:181:20].reshape(2, -1).T * reach + np.divide(SIZE, 2)
    dots = warp.move(grid) + rng.normal(0, 0.02, grid.shape)
    dots[:5] += 1.5
    return rng.permutation(dots[np.all((dots > 0) & (dots < SIZE), axis=1)])


def test_dots_are_followed_further_than_their_pitch_and_strays_are_ignored():
    rng = np.random.default_rng(2)
    warps = [Warp(SIZE, 1 + 0.1 * t, 0.01 * t, 0, 3 * t, -t) for t in np.linspace(1, 0, 9)]
    fits = fit_breathing([seen_through(warp, rng) for warp in warps], SIZE)
    corners = np.array([(0.0, 0.0), SIZE])
    for fit, warp in zip(fits, warps, strict=True):
        np.testing.assert_allclose(fit.warp.move(corners), warp.move(corners), atol=0.1)


def test_a_chart_that_was_knocked_is_refused():
    rng = np.random.default_rng(3)
    dots = [seen_through(Warp(SIZE, shift_x_px=shift), rng) for shift in (9, 0, 0)]
    with pytest.raises(ReconstructionError, match="neither moves"):
        fit_breathing(dots, SIZE)


def test_a_chart_that_leaves_the_corners_bare_is_refused():
    dots = seen_through(Warp(SIZE), np.random.default_rng(4), reach=0.5)
    with pytest.raises(ReconstructionError, match="only the middle"):
        fit_breathing([dots, dots], SIZE)
