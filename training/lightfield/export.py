"""Write trained weights into the package, as ONNX with the U-Net in 8-bit integers."""

import argparse
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization

from station_reconstruction.lightfield.motion import refine
from station_reconstruction.lightfield.motion.refine.inputs import NetworkInputs
from training.lightfield.network import Refiner
from training.lightfield.train import PICTURES, Examples, varied

NAMES = [*NetworkInputs._fields, "corrections"]
CALIBRATION_FILES, CALIBRATION_CROPS = 60, 200


def inputs(examples):
    pictures, *matrices = varied(*examples.batch(1))
    return [each.cpu().contiguous() for each in (*pictures.split(PICTURES, 1)[:-1], *matrices)]


class Calibration(quantization.CalibrationDataReader):
    """Shows the range of the values within the network."""

    def __init__(self, examples):
        self.crops = (inputs(examples) for _ in range(CALIBRATION_CROPS))

    def get_next(self):
        return {n: x.numpy() for n, x in zip(NAMES, next(self.crops, []), strict=False)} or None


def export(weights, examples, scratch):
    network, plain = Refiner().eval(), scratch / "plain.onnx"
    network.load_state_dict(torch.load(weights, "cpu"))
    torch.onnx.export(
        network,
        tuple(inputs(examples)),
        plain,
        input_names=NAMES,
        output_names=["change"],
        dynamic_axes={name: {2: "y", 3: "x"} for name in [*NAMES[:-2], "change"]},
        opset_version=17,
        dynamo=False,
    )
    quantization.quantize_static(
        plain,
        Path(refine.__file__).with_name("refine.onnx"),
        Calibration(examples),
        nodes_to_quantize=[n.name for n in onnx.load(plain).graph.node if "/body/" in n.name],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # or sums overflow on processors without VNNI
        extra_options={
            "DedicatedQDQPair": True,
            "CalibMovingAverage": True,
            "CalibMovingAverageConstant": 0.02,
        },
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("examples", type=Path)
    options = parser.parse_args()
    files = sorted(options.examples.glob("*.npz"))[:CALIBRATION_FILES]
    with tempfile.TemporaryDirectory() as scratch:
        export(options.weights, Examples(files), Path(scratch))
