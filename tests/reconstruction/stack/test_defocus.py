"""The default stack method, from a burst to pictures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from station_reconstruction.common import Region, to_linear, to_srgb
from station_reconstruction.stack import defocus, spline
from station_reconstruction.stack.burst import Burst, Setting
from station_reconstruction.stack.defocus import overview
from station_reconstruction.stack.defocus import shots as equalised
from station_targets.scenes import flat_scene
from tests.fakes.stacks import (
    BLUR_PX,
    FOCUS_ONLY,
    SIZE,
    STEPS,
    TWO_APERTURES,
    ArrayPhotos,
    burst_of,
    light,
    photo,
    psnr_db,
    scene,
)

WHOLE = Region(0, 0, *SIZE)
BLUR_PER_STEP = 2 * BLUR_PX / (STEPS - 1)
BETWEEN = [Setting(focus, 2.0) for focus in (1.5, 4.5, 7.5, 10.5)]


@cache
def fitted():
    return defocus.fit(burst_of(FOCUS_ONLY))


def with_photos(photos, settings=FOCUS_ONLY, **changes):
    burst = Burst(ArrayPhotos(photos), tuple(settings), STEPS, "srgb", (1.0,) * len(settings))
    return replace(burst, **{"still": True, **changes})


def unshot_db(stack, settings=BETWEEN):
    return psnr_db(stack.photos(settings, WHOLE), [photo(*setting) for setting in settings])


def interpolated_db():
    shots = burst_of(FOCUS_ONLY).photos.photos
    return psnr_db((shots[:-1] + shots[1:]) / 2, [photo(*setting) for setting in BETWEEN])


def sharp_db(stack):
    return psnr_db(stack.sharp(WHOLE), to_srgb(scene().sharp()))


def depth_hits(stack, steps=STEPS):
    return np.mean(abs(stack.depth(WHOLE)[0] / (steps - 1) - scene().depth()) < 0.06)


@pytest.fixture
def large(monkeypatch):
    """Makes the small test pictures count as large ones, with two octaves below the overview."""
    monkeypatch.setattr(equalised, "MOST_PIXELS", SIZE[0] * SIZE[1] // 16)


def test_unshot_focus_beats_interpolation():
    assert unshot_db(fitted()) > interpolated_db() + 2


def test_the_sharp_picture_beats_every_shot_and_depth_is_right():
    best_shot = max(psnr_db(photo(*setting), to_srgb(scene().sharp())) for setting in FOCUS_ONLY)
    assert sharp_db(fitted()) > best_shot + 6
    assert depth_hits(fitted()) > 0.8


def test_unshot_apertures_beat_the_closest_shot():
    wanted = Setting(6, 4.0)
    closest = max(psnr_db(photo(*shot), photo(*wanted)) for shot in TWO_APERTURES)
    assert unshot_db(defocus.fit(burst_of(TWO_APERTURES)), [wanted]) > closest + 4


def test_the_lens_is_found_from_the_photos_and_a_calibration_is_obeyed():
    assert fitted().arrays()["lens"][0] == pytest.approx(BLUR_PER_STEP, rel=0.15)
    calibrated = defocus.fit(replace(burst_of(FOCUS_ONLY), blur_per_step=1.3))
    assert calibrated.arrays()["lens"][0] == pytest.approx(1.3)


def test_a_learned_lens_carries_over_to_another_picture_size():
    learned = defocus.learn([burst_of(TWO_APERTURES)])
    halved = burst_of(FOCUS_ONLY).photos.read(WHOLE, 2)
    lens = defocus.fit(with_photos(halved), learned).arrays()["lens"]
    assert lens[0] == pytest.approx(BLUR_PER_STEP / 2, rel=0.15)


def test_a_shot_that_missed_its_mark_is_found_out():
    slope = flat_scene(scene().sharp(), 0, 1)
    photos = [to_srgb(slope.photo(focus / 12, BLUR_PX)) for focus in (0, 3, 6.8, 9, 12)]
    misses = defocus.fit(with_photos(photos)).arrays()["misses"]
    assert misses[2] - np.delete(misses, 2).mean() == pytest.approx(0.8, abs=0.2)


def test_a_burst_may_run_from_far_to_near():
    stack = defocus.fit(with_photos(burst_of(FOCUS_ONLY).photos.photos[::-1]))
    mirrored = stack.photos(BETWEEN[::-1], WHOLE)
    assert psnr_db(mirrored, [photo(*setting) for setting in BETWEEN]) > interpolated_db() + 2


def test_confidence_is_low_where_there_is_no_texture():
    picture = scene().sharp().copy()
    picture[:, 96:] = 0.3
    shots = to_srgb(
        np.array([flat_scene(picture, 0.4).photo(f / 12, BLUR_PX) for f, _ in FOCUS_ONLY])
    )
    noise = np.random.default_rng(0).normal(0, 0.004, shots.shape)
    _, confidence = defocus.fit(with_photos(shots + noise)).depth(WHOLE)
    assert confidence[:, :80].mean() > 0.7
    assert confidence[:, 120:].mean() < 0.15


def test_the_blur_of_a_clipped_lamp_stays_out_of_the_sharp_picture():
    picture = scene().sharp().copy()
    picture[:, 96:] = 0.1
    distance = np.hypot(*(np.indices(SIZE[::-1]) - np.reshape([64, 144], (2, 1, 1))))
    picture[distance < 3] = 12
    shots = [flat_scene(picture, 0.25).photo(focus / 12, 14) for focus, _ in FOCUS_ONLY]
    noise = np.random.default_rng(0).normal(0, 0.002, np.shape(shots))
    sharp = defocus.fit(with_photos((to_srgb(np.array(shots)) + noise).clip(0, 1))).sharp(WHOLE)
    around, wall = (distance > 5) & (distance < 14), to_srgb(np.array(0.1))
    spilt = to_srgb(shots[-1][around].clip(0, 1)) - wall
    assert np.mean(abs(sharp[around] - wall)) < spilt.mean() / 10


def test_brackets_merge_and_clipped_pixels_count_as_unknown():
    brightness = 3.5
    settings = [setting for setting in FOCUS_ONLY for _ in range(2)]
    gains = (1.0, 0.25) * len(FOCUS_ONLY)
    shots = [(brightness * g * light(*s)).clip(0, 1) for s, g in zip(settings, gains, strict=True)]
    stack = defocus.fit(with_photos(to_srgb(np.array(shots)), settings, gains=gains))
    found, truth = to_linear(stack.photos([BETWEEN[1]], WHOLE)[0]), brightness * light(4.5)
    assert np.mean(truth > 1.5) > 0.05
    assert np.mean(abs(found / truth - 1)[truth > 1.5]) < 0.03
    assert psnr_db(to_srgb(found / brightness), photo(4.5)) > interpolated_db()


def test_linear_grey_photos_stay_linear_and_grey():
    shots = [light(*setting)[..., 1:2] for setting in FOCUS_ONLY]
    [found] = defocus.fit(with_photos(shots, transfer="linear")).photos([BETWEEN[1]], WHOLE)
    assert found.shape == (*SIZE[::-1], 1)
    assert psnr_db(to_srgb(found), photo(4.5)[..., 1:2]) > interpolated_db()


def swaying():
    y, x = np.indices(SIZE[::-1], np.float32)
    sway = np.exp(-(np.hypot(x - 96, y - 64) ** 2) / 45**2)
    shifts = (2, -1), (-2, 1), (1, 2), (-2, -2), (1, 0)
    return [
        cv2.remap(photo(*setting), x + across * sway, y + down * sway, cv2.INTER_LANCZOS4)
        for setting, (across, down) in zip(FOCUS_ONLY, shifts, strict=True)
    ]


def test_local_motion_is_followed():
    ignored, followed = (
        defocus.fit(with_photos(swaying(), still=still)) for still in (True, False)
    )
    assert sharp_db(followed) > sharp_db(ignored) + 2
    assert unshot_db(followed) > unshot_db(ignored) + 2


def test_a_change_of_blur_is_not_taken_for_motion():
    assert "flows" not in defocus.fit(replace(burst_of(FOCUS_ONLY), still=False)).arrays()


def test_quality_falls_with_fewer_shots_and_the_next_shot_fills_the_gap():
    gapped = defocus.fit(burst_of([Setting(focus, 2.0) for focus in (0, 1, 10, 12)])).quality()
    assert 3 <= gapped.next_shot.focus <= 8
    three = defocus.fit(burst_of(FOCUS_ONLY[::2])).quality()
    assert three.psnr_db < fitted().quality().psnr_db < unshot_db(fitted())
    assert defocus.fit(burst_of(FOCUS_ONLY[::4])).quality() is None


def test_quality_says_what_was_measured():
    quality = fitted().quality()
    assert quality.interpolated_db < quality.psnr_db
    assert quality.trusted_depth > 0.7
    first, second = quality.sentences()
    assert f"{SIZE[0]} px wide" in first and "plain interpolation" in first
    assert f"{quality.trusted_depth:.0%}" in second


@pytest.mark.parametrize("method", [defocus, spline])
@pytest.mark.parametrize("shown", [0, 1], ids=["black", "a stuck lens"])
def test_shots_that_do_not_differ_get_no_quality_figure(method, shown):
    noise = np.random.default_rng(0).normal(0, 0.002, (len(FOCUS_ONLY), *SIZE[::-1], 3))
    quality = method.fit(with_photos((shown * photo(6) + noise).clip(0, 1))).quality()
    assert quality.psnr_db is None
    assert "not measured" in quality.sentences()[0]


def test_a_burnt_out_window_has_no_confidence_and_a_plain_wall_its_surroundings_depth():
    picture = scene().sharp().copy()
    picture[40:88, 24:72], picture[40:88, 120:168] = 3, 0.3
    shots = to_srgb(np.array([flat_scene(picture, 0.6).photo(f / 12, 7) for f, _ in FOCUS_ONLY]))
    noise = np.random.default_rng(0).normal(0, 0.003, shots.shape)
    depth, confidence = defocus.fit(with_photos((shots + noise).clip(0, 1))).depth(WHOLE)
    assert confidence[42:86, 26:70].max() == 0
    assert np.mean(abs(depth[40:88, 120:168] - 0.6 * 12) < 1) > 0.9


def test_what_a_shot_did_not_see_is_neither_sharpest_nor_trusted():
    shots = burst_of(FOCUS_ONLY).photos.photos.copy()
    valid = np.ones((*shots.shape[:3], 1))
    valid[2, :, :40] = 0
    shots[2, :, :40] = np.random.default_rng(0).random((SIZE[1], 40, 3))
    stack = defocus.fit(with_photos(shots, valid=ArrayPhotos(valid)))
    assert psnr_db(stack.sharp(WHOLE)[:, :40], to_srgb(scene().sharp())[:, :40]) > 22
    _, confidence = stack.depth(WHOLE)
    assert confidence[:, :36].max() < 0.5 < np.median(confidence[:, 60:])


def test_the_sharp_picture_has_no_value_that_no_shot_has_close_by():
    shots, around = burst_of(FOCUS_ONLY).photos.photos, np.ones((5, 5), np.uint8)
    sharp = fitted().sharp(WHOLE)
    assert (sharp <= cv2.dilate(shots.max(0), around) + 1e-4).all()
    assert (sharp >= cv2.erode(shots.min(0), around) - 1e-4).all()


def test_more_shots_make_the_sharp_picture_no_worse():
    few, every = (burst_of([Setting(f, 2.0) for f in range(0, STEPS, gap)]) for gap in (6, 1))
    assert sharp_db(defocus.fit(few)) < sharp_db(fitted()) < sharp_db(defocus.fit(every))


def test_a_wider_photo_than_any_shot_has_no_dark_ring():
    picture = np.full((*SIZE[::-1], 3), 0.1, np.float32)
    distance = np.hypot(*(np.indices(SIZE[::-1]) - np.reshape([64, 96], (2, 1, 1))))
    picture[distance < 6] = 0.9
    lamp = flat_scene(picture, 0.2)
    shots = [to_srgb(lamp.photo(focus / 12, BLUR_PX)) for focus, _ in FOCUS_ONLY]
    [wider] = defocus.fit(with_photos(shots)).photos([Setting(12, 1.0)], WHOLE)
    truth = to_srgb(lamp.photo(1, 2 * BLUR_PX))
    assert wider.min() > truth.min() - 0.01
    assert psnr_db(wider, truth) > psnr_db(shots[-1], truth) + 4


def test_finer_octaves_bring_back_what_the_overview_lacks(large):
    stack = defocus.fit(burst_of(FOCUS_ONLY))
    enlarged = cv2.resize(stack.sharp(WHOLE, 4), SIZE, interpolation=cv2.INTER_CUBIC)
    assert sharp_db(stack) > psnr_db(enlarged, to_srgb(scene().sharp())) + 5
    assert unshot_db(stack) > interpolated_db()


@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
def test_tiles_from_threads_of_a_restored_stack_join_exactly(large, shrink):
    burst = with_photos(np.array(swaying())[:, :123, :189], still=False)
    flows = np.random.default_rng(0).normal(0, 1, (len(FOCUS_ONLY), 4, 6, 2)).astype(np.float32)
    arrays = {**defocus.fit(burst).arrays(), "flows": flows}

    def pictures(stack, region):
        maps = stack.depth(region, shrink)
        return np.dstack(
            [*maps, stack.sharp(region, shrink), *stack.photos(BETWEEN[:1], region, shrink)]
        )

    whole = pictures(defocus.restore(burst, arrays), Region(0, 0, 189, 123))
    tiles = [Region(x, y, w, h) for y, h in ((0, 56), (56, 67)) for x, w in ((0, 72), (72, 117))]
    restored = defocus.restore(burst, arrays)
    with ThreadPoolExecutor(4) as pool:
        for tile, part in zip(tiles, pool.map(lambda t: pictures(restored, t), tiles), strict=True):
            np.testing.assert_allclose(part, whole[tile.shrunk(shrink).slices], atol=1e-4)


def test_a_stack_deeper_than_an_overview_takes_uses_all_its_shots(monkeypatch):
    monkeypatch.setattr(overview, "MOST_SHOTS", 3)
    steps = 25
    settings = [Setting(focus, 2.0) for focus in range(steps)]
    photos = [photo(focus * (STEPS - 1) / (steps - 1)) for focus, _ in settings]
    stack = defocus.fit(with_photos(photos, settings, focus_steps=steps))
    three = defocus.fit(with_photos(photos[::12], settings[::12], focus_steps=steps))
    assert sharp_db(stack) > sharp_db(three) + 1
    assert depth_hits(stack, steps) > 0.7
    assert psnr_db(stack.photos([settings[17]], WHOLE)[0], photos[17]) > 45


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (17, 9)])
@pytest.mark.parametrize("level", [0.0, 0.5])
def test_tiny_blank_photos_give_the_same_blank(shape, level):
    stack = defocus.fit(with_photos(np.full((3, *shape, 3), level), FOCUS_ONLY[:3], still=False))
    whole = Region(0, 0, *shape[::-1])
    np.testing.assert_allclose(stack.sharp(whole), level, atol=0.02)
    depth, confidence = stack.depth(whole)
    assert np.isfinite(depth).all()
    assert confidence.max() < 0.1
