"""The default stack method on a bracket of apertures at one focus."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from station_reconstruction.common import Region, to_srgb
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack import defocus
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.defocus import shots
from station_targets.scenes import flat_scene
from tests.fakes.stacks import SIZE, STEPS, ArrayPhotos, burst_of, photo, psnr_db, scene

WHOLE = Region(0, 0, *SIZE)
BRACKET = [Setting(2, f_number) for f_number in (1.4, 5.6, 16.0)]
WANTED = Setting(2, 2.8)
SHARE = (1 / 2.8 - 1 / 5.6) / (1 / 1.4 - 1 / 5.6)


@cache
def fitted():
    return defocus.fit(burst_of(BRACKET))


def gain_db(stack, pictures, truth):
    blend = SHARE * pictures[0] + (1 - SHARE) * pictures[1]
    return psnr_db(stack.photos([WANTED], WHOLE)[0], truth) - psnr_db(blend, truth)


@pytest.mark.parametrize("overview_pixels", [400_000, SIZE[0] * SIZE[1] // 4])
def test_an_unshot_aperture_beats_a_blend_after_restoring(monkeypatch, overview_pixels):
    monkeypatch.setattr(shots, "MOST_PIXELS", overview_pixels)
    burst = burst_of(BRACKET)
    stack = defocus.restore(burst, defocus.fit(burst).arrays())
    assert gain_db(stack, burst.photos.photos, photo(*WANTED)) > 1


def test_a_clipped_light_swells_instead_of_fading():
    picture = np.full((*SIZE[::-1], 3), 0.05, np.float32)
    picture[62:66, 94:98] = 400
    lamp = flat_scene(picture, 1)
    *pictures, truth = (
        to_srgb(lamp.photo(0, 36 / f_number).clip(0, 1)) for _, f_number in [*BRACKET, WANTED]
    )
    stack = defocus.fit(replace(burst_of(BRACKET), photos=ArrayPhotos(pictures)))
    assert gain_db(stack, pictures, truth) > 5


def test_shot_apertures_come_back_and_the_narrowest_is_the_sharp_picture():
    given = burst_of(BRACKET).photos.photos
    np.testing.assert_allclose(fitted().photos(BRACKET, WHOLE), given.clip(0), atol=1e-4)
    np.testing.assert_allclose(fitted().sharp(WHOLE), given[-1].clip(0), atol=1e-4)


def test_depth_is_trusted_only_at_the_focus():
    depth, confidence = fitted().depth(WHOLE)
    away = abs(scene().depth() * (STEPS - 1) - 2)
    assert (depth == 2).all()
    assert confidence[away > 4].mean() < 0.1 < 0.4 < confidence[away < 0.7].mean()


def test_another_focus_is_refused():
    with pytest.raises(ReconstructionError, match="focused at step 2"):
        fitted().photos([Setting(7, 2.8)], WHOLE)


def test_the_middle_aperture_is_left_out_and_the_next_shot_fills_the_widest_gap():
    quality = fitted().quality()
    assert quality.psnr_db > quality.interpolated_db
    assert 1.4 < quality.next_shot.f_number < 5.6
