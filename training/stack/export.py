"""Write trained weights into the package, as ONNX."""

import argparse
from pathlib import Path

import torch

from station_reconstruction.stack import defocus
from training.stack.network import ESTIMATES, HINTS, Blender

SHAPES = {
    "estimates": (1, ESTIMATES, 3, 64, 64),
    "depths": (1, 3, 64, 64),
    "context": (1, 3, 3),
    "hints": (1, HINTS, 32, 32),
}
FREE_AXES = {"estimates": [3, 4], "depths": [2, 3], "hints": [2, 3]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    network = Blender().eval()
    network.load_state_dict(torch.load(parser.parse_args().weights))
    torch.onnx.export(
        network,
        tuple(torch.rand(shape) for shape in SHAPES.values()),
        str(Path(defocus.__file__).with_name("blend.onnx")),
        input_names=list(SHAPES),
        output_names=["photo"],
        dynamic_axes={name: {k: f"{name}{k}" for k in axes} for name, axes in FREE_AXES.items()},
        opset_version=17,
        dynamo=False,
    )
