from functools import cache

import cv2
import numpy as np
import pytest

from capture_station.images.pixels import as_float, as_integers
from capture_station.processing.stack.source import source_from_arrays
from capture_station.processing.stack.staging import prepare
from station_reconstruction.blocks import block_means
from station_reconstruction.common import to_linear, to_srgb
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.prepare.align import shrunk_warp, warp_mask, warp_picture
from station_reconstruction.stack.prepare.align_pair import match, most_alike
from station_reconstruction.stack.prepare.level import (
    apply_gain,
    blocks_of,
    level_gains,
    measure_levels,
)
from station_reconstruction.stack.prepare.links import link_shots
from station_targets.scenes import make_scene

SIZE = WIDTH, HEIGHT = 360, 240
CORNERS = np.array([[0, WIDTH, 0, WIDTH], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]])
FOCUS_ONLY = tuple(Setting(focus, 2.2) for focus in (0, 9, 18, 26, 35, 44))
WITH_APERTURE = tuple(
    Setting(*pair) for pair in [(0, 2.2), (8, 16), (15, 4), (22, 2.2), (30, 8), (37, 4), (44, 16)]
)


def prepared(lights, settings, planned=None, align=True):
    """From linear light as a camera would store it: noisy, clipped, 8-bit sRGB."""
    noise = np.random.default_rng(0).normal(0, 0.004, np.shape(lights))
    pictures = [as_integers(picture, 8) for picture in to_srgb(np.array(lights)) + noise]
    return prepare(source_from_arrays(pictures, settings, gains=planned), align, check=False)


@cache
def still(settings, seed=0):
    """Blur reaches a radius of 3.5% of the width, as on the reference bench."""
    scene = make_scene(seed, SIZE, lamps=seed == 0)
    return np.array([scene.photo(focus / 44, 28 / f_number) for focus, f_number in settings])


def moved(lights, settings, breathing=0.04, shake_px=2.0):
    """The shots as a breathing lens on a loose tripod takes them, and each one's 3x3 map."""
    random = np.random.default_rng(1)
    maps = []
    for focus, _ in settings:
        turn, scale = random.normal(0, 0.05 * shake_px), 1 + breathing * (1 - focus / 44)
        warp = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), turn, scale)
        warp[:, 2] += random.normal(0, shake_px, 2)
        maps.append(np.vstack([warp, [0, 0, 1]]))
    shots = [warp_picture(x, np.linalg.inv(m)[:2]) for x, m in zip(lights, maps, strict=True)]
    return np.array(shots), maps


def worst_error_px(lights, settings, maps, scale=1):
    warps = prepared(lights, settings).warps
    from_middle = np.linalg.inv(maps[link_shots(settings)[0][0]])
    misses = [
        ((np.eye(3)[:2] if warp is None else warp) - (truth @ from_middle)[:2]) @ (CORNERS * scale)
        for warp, truth in zip(warps, maps, strict=True)
    ]
    return np.hypot(*np.hstack(misses)).max()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [FOCUS_ONLY, WITH_APERTURE], ids=["focus", "aperture"])
def test_an_aligned_stack_is_left_alone(settings, seed):
    warps = prepared(still(settings, seed), settings).warps
    assert all(warp is None for warp in warps)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [FOCUS_ONLY, WITH_APERTURE], ids=["focus", "aperture"])
def test_breathing_and_shake_are_found_to_the_corners(settings, seed):
    lights, maps = moved(still(settings, seed), settings)
    assert worst_error_px(lights, settings, maps) < 0.35


def test_a_knocked_tripod_is_followed():
    lights, maps = moved(still(FOCUS_ONLY), FOCUS_ONLY, shake_px=8)
    assert worst_error_px(lights, FOCUS_ONLY, maps) < 0.25


@pytest.mark.parametrize("seed", range(2))
def test_hand_held_shots_are_reached(seed):
    """Up to 5% of the width and 3 degrees, and neighbours lie off in opposite ways."""
    maps = []
    for shot in range(len(FOCUS_ONLY)):
        way = (-1) ** (shot + seed)
        warp = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 3 * way, 1)
        warp[:, 2] += 0.05 * WIDTH * np.array([way, (-1) ** (shot // 2)])
        maps.append(np.vstack([warp, [0, 0, 1]]))
    lights = still(FOCUS_ONLY, seed)
    shots = [warp_picture(x, np.linalg.inv(m)[:2]) for x, m in zip(lights, maps, strict=True)]
    assert worst_error_px(shots, FOCUS_ONLY, maps) < 0.7


@pytest.mark.parametrize("mark", ["stripe", "frame", "stamp"])
def test_what_stays_put_does_not_drag_the_alignment(mark):
    lights, maps = moved(0.3 + 0.15 * np.minimum(still(FOCUS_ONLY, 2), 1), FOCUS_ONLY)
    for light in lights:
        if mark == "stamp":
            text = np.zeros((HEIGHT, WIDTH), np.uint8)
            light[cv2.putText(text, "2024-05-01 10:00", (60, 220), 0, 0.9, 255, 2) > 99] = 1, 0.6, 0
        else:
            light[:, -6:] = 0
            if mark == "frame":
                light[:, :6] = light[:6] = light[-6:] = 0
    assert worst_error_px(lights, FOCUS_ONLY, maps) < 0.6


@pytest.mark.parametrize("shake_px", [0, 3])
@pytest.mark.parametrize("differ", ["aperture", "exposure"])
def test_at_one_focus_only_true_motion_is_undone(differ, shake_px):
    f_numbers, gains = ((2.2, 4, 16), [1] * 3) if differ == "aperture" else ((4,) * 3, [0.2, 1, 5])
    settings = tuple(Setting(20, f_number) for f_number in f_numbers)
    lights, maps = moved(still(settings), settings, breathing=0, shake_px=shake_px)
    warps = prepared(lights * np.reshape(gains, (3, 1, 1, 1)), settings, gains).warps
    [middle, *_] = [shot for shot, warp in enumerate(warps) if warp is None]
    for warp, truth in zip(warps, maps, strict=True):
        wanted = (truth @ np.linalg.inv(maps[middle]))[:2]
        assert abs(((np.eye(3)[:2] if warp is None else warp) - wanted) @ CORNERS).max() < 0.4


def test_large_photos_get_warps_in_their_own_pixels():
    lights, maps = moved(still(FOCUS_ONLY)[1:4], FOCUS_ONLY[1:4])
    large = [cv2.resize(light, (3 * WIDTH, 3 * HEIGHT))[:-1, :-1] for light in lights]
    enlarge = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]])
    maps = [enlarge @ m @ np.linalg.inv(enlarge) for m in maps]
    assert worst_error_px(large, FOCUS_ONLY[1:4], maps, scale=[[3], [3], [1]]) < 0.5


@pytest.mark.slow
def test_breathing_too_slow_to_see_between_neighbours_still_adds_up():
    settings = tuple(Setting(focus, 8) for focus in np.linspace(0, 44, 40))
    lights, maps = moved(still(settings, 2), settings, breathing=0.005, shake_px=0)
    assert worst_error_px(lights, settings, maps) < 0.25


@pytest.mark.slow
def test_errors_do_not_add_up_along_a_dense_stack():
    settings = tuple(Setting(focus, 2.2) for focus in np.linspace(0, 44, 45))
    assert worst_error_px(still(settings, 1), settings, [np.eye(3)] * 45) < 0.25


def test_a_shot_a_stop_darker_does_not_spoil_the_alignment():
    lights, maps = moved(still(FOCUS_ONLY), FOCUS_ONLY)
    lights[3] /= 2
    assert worst_error_px(lights, FOCUS_ONLY, maps) < 0.25


@pytest.mark.parametrize("radius_px", [1, 3])
def test_sensor_dust_does_not_pin_the_alignment(radius_px):
    hazy = 0.4 + 0.1 * np.minimum(still(FOCUS_ONLY, 2), 1)
    lights, maps = moved(hazy, FOCUS_ONLY, breathing=0.02, shake_px=0.5)
    dust = np.ones((HEIGHT, WIDTH), np.float32)
    for centre in np.random.default_rng(0).integers(SIZE, size=(80, 2)).tolist():
        cv2.circle(dust, centre, radius_px, 0.5, -1)
    lights *= cv2.GaussianBlur(dust, (0, 0), 0.8)[..., None]
    assert worst_error_px(lights, FOCUS_ONLY, maps) < 0.6  # Unmasked dust leaves 3 to 5 px.


def test_parallax_shows_as_dissent_and_correlation_splits_the_difference():
    fixed = still(FOCUS_ONLY, 2)[2].mean(axis=-1)
    clean, moving = np.ones_like(fixed), np.roll(fixed, 1, axis=1)
    assert match(fixed, moving, clean, np.zeros(6)).dissent < 1
    moving[np.arange(HEIGHT) // 32 % 2 == 0] = fixed[np.arange(HEIGHT) // 32 % 2 == 0]
    found = match(fixed, moving, clean, np.zeros(6))
    assert found.dissent > 2
    shift_px = (
        most_alike(to_srgb(fixed), to_srgb(moving), clean, found.motion)[0] * np.hypot(*SIZE) / 2
    )
    assert shift_px == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("shape", [(3, 100, 120, 1), (3, 20, 20, 3), (2, 40, 600, 3)])
@pytest.mark.parametrize("value", [0, 0.3, 2])
def test_blank_and_tiny_shots_are_left_alone(shape, value):
    shots = prepared(np.full(shape, value), FOCUS_ONLY[: shape[0]])
    assert all(warp is None for warp in shots.warps)
    assert (shots.gains == 1).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_warping_keeps_type_and_shape(dtype):
    picture = np.random.default_rng(0).integers(200, size=(20, 30, 1)).astype(dtype)
    warped = warp_picture(picture, np.array([[1.0, 0, 2], [0, 1, 0]]))
    assert warped.dtype == dtype
    assert np.allclose(warped[:, :-2], picture[:, 2:], atol=1e-3)


def test_a_warp_holds_in_a_small_copy():
    ramps = np.dstack([*np.mgrid[:128, :192]]).astype(np.float32)
    warp = np.array([[0.8, 0.02, 12.0], [-0.02, 0.8, 10.0]])
    small = warp_picture(block_means(ramps, 4), shrunk_warp(warp, 4))
    assert abs(np.mean(block_means(warp_picture(ramps, warp), 4) - small)) < 0.03


def test_the_mask_of_a_warp_is_what_the_shot_saw():
    valid = warp_mask(None, np.array([[1.0, 0, 5], [0, 1, -3]]), (20, 30))
    assert valid[3:, :25].all()
    assert valid.sum() == 255 * 17 * 25


def levelled(settings, brightness, planned=None, seed=0):
    """Each shot's brightness after levelling."""
    lights = still(settings, seed) * np.reshape(brightness, (-1, 1, 1, 1))
    return brightness * prepared(lights, settings, planned, align=False).gains.mean(axis=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [FOCUS_ONLY, WITH_APERTURE], ids=["focus", "aperture"])
def test_even_shots_are_not_levelled(settings, seed):
    assert (levelled(settings, np.ones(len(settings)), seed=seed) == 1).all()


@pytest.mark.parametrize("dark", range(6))
@pytest.mark.parametrize("factor", [0.5, 0.94, 1.5])
def test_a_jump_goes_and_drift_stays(dark, factor):
    drift = np.array([0.8 + 0.2 * (focus / 44) for focus, _ in FOCUS_ONLY])
    brightness = drift * np.where(np.arange(6) == dark, factor, 1)
    assert levelled(FOCUS_ONLY, brightness) == pytest.approx(drift, rel=0.01)


@pytest.mark.parametrize("tinted", [[2], [0], [4, 5], [1, 3, 5]])
def test_a_change_of_white_balance_is_evened_out(tinted):
    casts = np.ones((6, 3))
    casts[tinted] = 1.12, 1, 0.89
    gains = prepared(0.6 * still(FOCUS_ONLY) * casts[:, None, None], FOCUS_ONLY, align=False).gains
    assert np.ptp(casts * gains, axis=0).max() < 0.015


def test_rounded_shutter_times_are_evened_out():
    rounding = [1, 1.06, 1, 0.95, 1.06, 0.95, 1]
    assert np.ptp(levelled(WITH_APERTURE, rounding)) < 0.015


def test_with_a_known_drift_even_small_jumps_go():
    drift = np.array([2 ** (-0.005 * focus) for focus, _ in FOCUS_ONLY])
    brightness = drift * [1, 1.01, 1, 1, 0.99, 1]
    lights = np.float32(still(FOCUS_ONLY) * brightness[:, None, None, None]).clip(0, 1)
    levels = measure_levels([blocks_of(light) for light in lights], FOCUS_ONLY)
    gains = level_gains(levels, FOCUS_ONLY, [1] * 6, stops_per_step=-0.005)[:, 0]
    assert brightness * gains == pytest.approx(drift, rel=0.004)


def test_a_bracket_keeps_its_planned_brightness():
    planned = [1, 0.25, 1, 2, 1, 0.25]
    assert levelled(FOCUS_ONLY, [1, 0.25, 1, 1.8, 1, 0.25], planned) == pytest.approx(planned, 0.01)


def test_vignetting_is_no_jump():
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    radius2 = (x**2 * WIDTH**2 + y**2 * HEIGHT**2) / (WIDTH**2 + HEIGHT**2)
    shading = np.array([np.exp(-radius2 / f_number) for _, f_number in WITH_APERTURE])
    lights = still(WITH_APERTURE, 2) * shading[..., None]
    assert (prepared(lights, WITH_APERTURE, align=False).gains == 1).all()


def test_levels_are_compared_at_the_same_scene_points():
    lights, _ = moved(still(FOCUS_ONLY, 1), FOCUS_ONLY, shake_px=6)
    lights[1] /= 2
    gains = prepared(lights, FOCUS_ONLY).gains.mean(axis=1)
    assert gains == pytest.approx([1, 2, 1, 1, 1, 1], rel=0.01)


@pytest.mark.parametrize("bits", [8, 16])
def test_gain_acts_on_light_and_keeps_clipped_pixels_clipped(bits):
    pixels = as_integers(np.float32([[0, 0.5, 0.9, 1]])[..., None], bits)
    darker = apply_gain(pixels, [0.5], "srgb")
    assert darker.dtype == pixels.dtype
    expected = to_linear(as_float(pixels)) * [[0.5], [0.5], [0.5], [1]]
    assert to_linear(as_float(darker)) == pytest.approx(expected, abs=0.003)
    assert as_float(apply_gain(pixels, [4], "linear")).ravel().tolist() == [0, 1, 1, 1]
