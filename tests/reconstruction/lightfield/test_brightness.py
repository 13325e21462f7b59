import numpy as np
import pytest

from station_reconstruction.lightfield import brightness
from station_reconstruction.lightfield.white_balance import scene_white
from tests.fakes.light_fields import CODES, plane

CELLS = CODES.reshape(25, -1).astype(float)
UNEVEN = np.random.default_rng(1).uniform(0.8, 1.2, 25)
UNEVEN /= UNEVEN.mean()


def fitted(passed, light=lambda n: 1, count=25, codes=CELLS):
    numbers, views = np.arange(count), plane(0.7, (60, 80)).reshape(25, 60, 80, 1)
    frames = [light(n) * np.tensordot(passed[n % len(passed)], views, 1) / 13 for n in numbers]
    levels = np.array([brightness.region_levels(np.float32(frame)) for frame in frames])
    return brightness.fit_transmission(numbers, levels, codes[numbers % len(codes)])


def test_one_cycle_gives_each_cells_transmission():
    np.testing.assert_allclose(fitted(CELLS * UNEVEN).transmission, UNEVEN, atol=0.02)


def test_two_cycles_give_it_despite_flicker():
    fit = fitted(CELLS * UNEVEN, lambda n: 1 + 0.1 * np.sin(1.1 * n), 50)
    assert (fit.transmission - UNEVEN).std() < 0.4 * UNEVEN.std()


@pytest.mark.parametrize(
    "light",
    [
        lambda n: 1,
        lambda n: 1 + n / 100,
        lambda n: 1 + 0.15 * np.sin(2 * np.pi * n / 5),
        lambda n: 1 + 0.02 * np.sin(2.3 * n),
        lambda n: 1 + 0.1 * np.random.default_rng(n).normal(),
    ],
)
def test_changing_light_is_not_taken_for_uneven_cells(light):
    assert fitted(CELLS, light) is None


def test_a_closed_frame_gives_the_leakage():
    codes = np.vstack([CELLS, np.zeros(25)])
    fit = fitted((codes + 0.04 * (1 - codes)) * UNEVEN, count=26, codes=codes)
    assert fit.leakage == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize("dark", [[10], range(40, 45), range(20, 60), range(3)])
def test_frames_without_light_are_found_and_flicker_is_not(dark):
    numbers, codes = np.arange(80), CELLS[np.arange(80) % 25]
    means = codes.sum(1) * (1 + 0.3 * np.sin(numbers)) * np.where(np.isin(numbers, dark), 0.01, 1)
    assert numbers[brightness.misfits(numbers, means, codes)].tolist() == list(dark)


@pytest.mark.parametrize("shift", [0, 1, -1, 7])
def test_a_shift_of_the_labels_shows_despite_uneven_cells(shift):
    codes = CELLS * (np.random.default_rng(0).random((25, 25)) > np.arange(25)[:, None] % 7 / 12)
    labels = (np.arange(25) - shift) % 25
    assert brightness.better_shift(codes @ UNEVEN, labels, codes.sum(1)) == shift


def test_no_shift_is_claimed_without_evidence():
    random = np.random.default_rng(0)
    for _ in range(200):
        count, lights = random.integers(2, 50), random.integers(12, random.choice([13, 14]), 25)
        means = lights[np.arange(count) % 25] * (1 + 0.05 * random.normal(size=count))
        assert brightness.better_shift(means, np.arange(count) % 25, lights) == 0


def test_the_lights_colour_is_that_of_the_edges_and_a_plain_scene_has_none():
    grey = plane(size=(60, 80))[2, 2]
    scene = (grey + np.float32([0.2, 0, 0])) * np.float32([0.6, 1, 0.5])
    np.testing.assert_allclose(scene_white([scene]), [0.6, 1, 0.5], atol=0.01)
    assert scene_white([np.full((20, 20, 3), [0.7, 0.3, 0.1], np.float32)]) is None
