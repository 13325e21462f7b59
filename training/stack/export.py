"""Write trained weights into the package as two ONNX files, stored at half precision."""

import argparse
import io
from pathlib import Path

import onnx
import torch
from networks import ESTIMATES, HINTS
from onnx import helper, numpy_helper
from train import Pair

from station_reconstruction.stack import defocus
from station_reconstruction.stack.defocus import bands, evidence


class Depth(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, *inputs):
        position, sure, hints, _ = self.network(*inputs)
        return position, sure.sigmoid(), hints


def halve(model):
    """Each large weight becomes float16 and a cast, which the runtime folds away on loading."""
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.size > 1000:
            weight.CopyFrom(numpy_helper.from_array(values.astype("float16"), f"{name}.half"))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)


def export(network, name, shapes, outputs):
    inputs = tuple(torch.rand(1, *shape) for shape in shapes.values())
    free = {key: [len(shape) - 1, len(shape)] for key, shape in shapes.items() if key != "context"}
    axes = {key: {axis: f"{key}{axis}" for axis in each} for key, each in free.items()}
    file = io.BytesIO()
    names = {"input_names": list(shapes), "output_names": outputs}
    torch.onnx.export(
        network, inputs, file, dynamic_axes=axes, opset_version=17, dynamo=False, **names
    )
    model = onnx.load_from_string(file.getvalue())
    halve(model)
    onnx.save(model, Path(defocus.__file__).with_name(f"{name}.onnx"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    pair, count = Pair().eval(), bands.BANDS - 1
    pair.load_state_dict(torch.load(parser.parse_args().weights, "cpu"))
    shapes = {
        "votes": (count, evidence.DEPTHS, 32, 32),
        "power": (count, 32, 32),
        "guide": (3, 64, 64),
    }
    export(Depth(pair.depth), "depth", shapes, ["position", "chance", "hints"])
    shapes = {
        "estimates": (ESTIMATES, 3, 64, 64),
        "depths": (3, 64, 64),
        "context": (3, 3),
        "hints": (HINTS, 32, 32),
    }
    export(pair.photo, "photo", shapes, ["photo"])
