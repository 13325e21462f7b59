"""What both light-field networks share: the training loop, and the way into the package."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from station_reconstruction import networks
from training.muon import Optimiser

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_REPORTS, _WARM_UP_STEPS, _COOLING_SHARE = 10, 100, 0.7


def low_precision() -> torch.autocast:
    """Within it convolutions train in bfloat16, which is twice as fast or more on recent chips."""
    return torch.autocast(DEVICE, torch.bfloat16, enabled=torch.is_grad_enabled())


def padded(channels: int) -> int:
    """ONNX Runtime's fast 8-bit convolutions need 16 outputs at a time, and 4 inputs."""
    return channels + -channels % 16


def start_from(network: nn.Module, file: Path) -> None:
    """Take the weights of an exported network. Channels that it did not have start at 0."""
    stored = {
        each.name: onnx.numpy_helper.to_array(each) for each in onnx.load(file).graph.initializer
    }
    for name, values in network.state_dict().items():
        whole = stored[f"{name}_quantized"]
        scale = stored.get(f"{name}_scale", stored.get(f"{name}_quantized_scale"))
        weights = torch.tensor((whole.T * scale).T)
        values.zero_()[tuple(map(slice, weights.shape))] = weights


def fit(
    network: nn.Module,
    inner: list[nn.Parameter],
    loss: Callable[[], Tensor],
    validate: Callable[[], float],
    steps: int,
    rate: float = 1,
) -> None:
    """`loss` draws a new batch each time. `validate` gives the gain in dB on held-out examples."""
    optimiser = Optimiser(network, inner, rate)
    for step in range(steps + 1):
        if step:
            cooling = (1 - (step - 1) / steps) / _COOLING_SHARE
            optimiser.step(loss(), min(step / _WARM_UP_STEPS, 1, cooling))
        if step % max(steps // _REPORTS, 1) == 0 or step == steps:
            with torch.no_grad():
                print(f"step {step}: validation gain {validate():.3f} dB", flush=True)


def export(
    network: nn.Module,
    names: Sequence[str],
    examples: Iterable[Sequence[Tensor]],
    inputs_version: int,
    out: Path,
) -> None:
    """As ONNX, with the network's `body` in 8-bit integers. `examples` show its values' range."""
    networks.runtime()
    from onnxruntime import quantization

    given = [[each.cpu().contiguous() for each in example] for example in examples]
    feeds = ({name: x.numpy() for name, x in zip(names, each, strict=True)} for each in given)

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict | None:
            return next(feeds, None)

    pictures = [name for name, each in zip(names, given[0], strict=True) if each.ndim == 4]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        plain = Path(scratch, "plain.onnx")
        torch.onnx.export(
            network.cpu().eval(),
            tuple(given[0]),
            plain,
            input_names=names,
            output_names=["answer"],
            dynamic_axes={name: {2: "y", 3: "x"} for name in [*pictures, "answer"]},
            opset_version=17,
            dynamo=False,
        )
        quantization.quantize_static(
            plain,
            out,
            Calibration(),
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
    model = onnx.load(out)
    onnx.helper.set_model_props(model, {networks.INPUTS_VERSION_KEY: str(inputs_version)})
    onnx.save(model, out)
