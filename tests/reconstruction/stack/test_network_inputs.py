"""The networks in the package were trained on the inputs that the code makes today."""

import numpy as np
import pytest

from station_reconstruction.networks import inputs_version
from station_reconstruction.stack.defocus import bands, depth_map, network
from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.overview import Overview

FINGERPRINTS = {2: [4.4716, 400.87, 2.7348, 174.92]}
"""By version. Never change one: raise `network.INPUTS_VERSION`, train again, and add its own."""


def fingerprint():
    settings = np.array([[0, 2.0], [4, 2.0], [7, 8.0], [12, 2.0]])
    estimator = LinearEstimator(ThinLens(1.2), settings, 13, np.ones(4))
    y, x = np.indices((32, 32), np.float32)[..., None]
    wave = np.sin(x * y / 13 + np.arange(3, dtype=np.float32))
    pictures = [
        bands.to_working(0.5 + kept * wave + np.sin(x * kept * 9) / 50)
        for kept in (0.1, 0.3, 0.2, 0.05)
    ]
    votes = depth_map.cast_votes(np.mean(pictures, -1), pictures[1], estimator)
    [blended] = Overview(pictures, estimator).network_inputs(x[..., 0] / 31, np.array([[6, 2.8]]))
    sizes = [abs(each).reshape(len(each), -1).mean(1) for each in (*votes, *blended)]
    return [float(each @ np.arange(1, len(each) + 1)) for each in sizes]


@pytest.mark.parametrize("file", network.FILES)
def test_each_network_learned_from_this_version_of_its_inputs(file):
    assert inputs_version(network.session(file)) == network.INPUTS_VERSION


def test_the_inputs_have_not_changed_under_the_same_version():
    assert fingerprint() == pytest.approx(FINGERPRINTS[network.INPUTS_VERSION], rel=2e-3)
