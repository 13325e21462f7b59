import numpy as np
import pytest

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.wiener import spectra
from station_reconstruction.lightfield.motion.wiener.spectra import FREQUENCIES, HOP, PATCH, TAPER

INNER = np.s_[HOP:-HOP, :, :, HOP:-HOP]


def analysed(pictures, every=1):
    height, channels, count, width = pictures.shape
    places = np.arange(0, (height // HOP - 1) * (width // HOP - 1), every)
    room = aligned(len(places), channels, HOP, count, 2 * LANES)
    return spectra.analyse(pictures.astype(np.float32), 0, places, room)


@pytest.mark.parametrize(("channels", "every"), [(1, 1), (3, 1), (3, 3)])
def test_synthesis_undoes_analysis_but_for_the_share_of_missing_patches(channels, every):
    pictures = np.random.default_rng(0).random((40, channels, 2, 48))
    out = np.empty(pictures.shape, np.float32)
    trust = np.linspace(1, 9, 20, dtype=np.float32).reshape(4, 5)
    lacking = spectra.synthesise(analysed(pictures, every), trust, out)
    assert lacking.any() == (every > 1)
    out += lacking[:, None, None] * pictures
    np.testing.assert_allclose(out[INNER], pictures[INNER], atol=1e-5)


def test_a_patch_gets_the_fourier_transform_under_its_taper():
    pictures = np.random.default_rng(0).random((PATCH, 1, 2, PATCH))
    found = analysed(pictures)
    real, imaginary = np.split(found.values[0, 0, :, 1], 2, -1)
    tapered = (pictures[:, 0, 1] - found.means[0]) * np.outer(TAPER, TAPER)
    down, across = np.exp(-2j * np.pi * FREQUENCIES.T[..., None] * np.arange(PATCH))
    expected = np.einsum("fy,yx,fx->f", down, tapered, across) / HOP
    np.testing.assert_allclose((real + 1j * imaginary).ravel(), expected, atol=1e-5)


def test_white_noise_keeps_its_variance():
    found = analysed(np.random.default_rng(0).normal(0, 0.1, (64, 3, 4, 64)))
    assert found.energy.mean() / 4 == pytest.approx(0.01, rel=0.05)
