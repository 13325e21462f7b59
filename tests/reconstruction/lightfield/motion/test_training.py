from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from station_reconstruction import networks
from station_reconstruction.lightfield.motion import mosaic
from station_reconstruction.lightfield.motion.refine import inputs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def photos(tmp_path, needs):
    needs(find_spec("torch") and find_spec("onnx"), "the training extra")
    for n in range(2):
        pixels = np.random.default_rng(n).integers(256, size=(40, 40, 3), dtype=np.uint8)
        cv2.imwrite(str(tmp_path / f"{n}.png"), cv2.resize(pixels, (160, 160)))
    return tmp_path


def version_of(file):
    return networks.inputs_version(networks.runtime().InferenceSession(file))


def test_the_demosaicer_trains_the_same_way_twice(photos):
    from training.lightfield import demosaic

    for name in "ab":
        demosaic.train(photos, photos / f"{name}.onnx", steps=2, count=25, seed=1)
    assert (photos / "a.onnx").read_bytes() == (photos / "b.onnx").read_bytes()
    assert version_of(photos / "a.onnx") == mosaic.INPUTS_VERSION


def test_the_refiner_carries_on_from_the_shipped_one(photos, capsys):
    from training.lightfield import examples, train

    examples.save(photos, photos, range(2))
    shipped = Path(inputs.__file__).with_name("refine.onnx")
    train.train(photos, photos / "new.onnx", steps=1, batch=1, rate=0.1, seed=0, start=shipped)
    assert float(capsys.readouterr().out.split()[-2]) > 0
    assert version_of(photos / "new.onnx") == inputs.INPUTS_VERSION
