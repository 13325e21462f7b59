"""Write trained weights into the package, as ONNX that records the version of its inputs."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch

from station_reconstruction.networks import INPUTS_VERSION_KEY
from station_reconstruction.stack.defocus import network
from station_reconstruction.stack.defocus.estimates import ESTIMATES
from training.stack import blend_network, depth_network
from training.stack.train import TASKS

INPUTS: dict[str, dict[str, tuple[int, ...]]] = {
    "depth": {"features": (depth_network.FEATURES,)},
    "blend": {"estimates": (ESTIMATES, 4, 3), "features": (blend_network.FEATURES,)},
}
"""The axes between the batch and the rows and columns."""


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=TASKS)
    parser.add_argument("weights")
    parser.add_argument("--folder", type=Path, default=Path(network.__file__).parent)
    options = parser.parse_args(words)
    trained, inputs = TASKS[options.network].network().eval(), INPUTS[options.network]
    trained.load_state_dict(torch.load(options.weights, "cpu"))
    file = str(options.folder / f"{options.network}.onnx")
    torch.onnx.export(
        trained,
        tuple(torch.rand(1, *axes, 32, 32) for axes in inputs.values()),
        file,
        input_names=list(inputs),
        dynamic_axes={n: {len(axes) + 1: "y", len(axes) + 2: "x"} for n, axes in inputs.items()},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(file)
    onnx.helper.set_model_props(model, {INPUTS_VERSION_KEY: str(network.INPUTS_VERSION)})
    onnx.save(model, file)


if __name__ == "__main__":
    main()
