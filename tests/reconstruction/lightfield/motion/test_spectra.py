import numpy as np
import pytest

from station_reconstruction.lightfield.motion import spectra
from station_reconstruction.lightfield.motion.spectra import FREQUENCIES, HOP


def analysed(pictures):
    height, channels, count, width = pictures.shape
    shape = (height // HOP - 1) * (width // HOP - 1), channels, len(FREQUENCIES), count
    return spectra.analyse(pictures.astype(np.float32), 0, np.empty(shape, np.complex64))


@pytest.mark.parametrize("channels", [1, 3])
def test_synthesis_undoes_analysis(channels):
    pictures = np.random.default_rng(0).random((40, channels, 2, 48))
    out = np.empty((2, channels, 21, 29), np.float32)
    spectra.synthesise(analysed(pictures), np.linspace(1, 9, 20), out)
    np.testing.assert_allclose(out, pictures[8:29, :, :, 8:37].transpose(2, 1, 0, 3), atol=1e-5)


def test_synthesis_is_the_adjoint_of_analysis_but_for_a_half():
    rng = np.random.default_rng(0)
    pictures = np.zeros((40, 3, 2, 48))
    inner = pictures[8:-8, :, 1, 8:-8]  # a black reference leaves the transform linear
    inner[:] = rng.normal(size=inner.shape)
    forward = analysed(pictures)
    parts = rng.normal(size=(*forward.values.shape, 2)).astype(np.float32)
    other = forward._replace(values=parts.view(np.complex64)[..., 0])
    back = np.empty((2, 3, 24, 32), np.float32)
    spectra.synthesise(other, np.ones(20), back)
    expected = np.vdot(other.values, forward.values).real / 2
    assert (back[1].swapaxes(0, 1) * inner).sum() == pytest.approx(expected, rel=1e-3)


def test_white_noise_keeps_its_variance():
    found = analysed(np.random.default_rng(0).normal(0, 0.1, (64, 3, 4, 64)))
    assert found.energy.mean() / 4 == pytest.approx(0.01, rel=0.05)
