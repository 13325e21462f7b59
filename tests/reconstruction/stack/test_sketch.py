import numpy as np
import pytest

from capture_station.images.pixels import as_integers
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.sketch import Sketch, disc_means
from tests.fakes import stacks


def test_a_sketch_finds_the_blur_and_is_nearer_the_photo_than_the_sharp_picture_is():
    sharp = as_integers(stacks.photo(0, 1000), 8)
    sketch = Sketch(sharp, (stacks.scene().depth() * (stacks.STEPS - 1)).astype(np.float32))
    ends = [Setting(0, 2), Setting(stacks.STEPS - 1, 2)]
    blur_per_step = sketch.fit_blur(ends, [as_integers(stacks.photo(*end), 8) for end in ends])
    assert blur_per_step == pytest.approx(2 * stacks.BLUR_PX / (stacks.STEPS - 1), rel=0.3)
    truth, sketched = stacks.photo(4, 2.8), sketch.photo(Setting(4, 2.8), blur_per_step)
    assert stacks.psnr_db(sketched / 255, truth) > stacks.psnr_db(sharp / 255, truth) + 3


def test_disc_means_count_the_pixels_within_each_radius():
    picture = np.zeros((5, 7, 1))
    picture[2, 4] = 45
    assert disc_means(picture, 4, 2, np.array([0, 1, 1.5]))[:, 0].tolist() == [45, 9, 5]
