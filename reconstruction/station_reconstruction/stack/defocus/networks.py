"""The two small networks. `training/stack` makes them from random scenes."""

from functools import cache
from importlib import resources

import numpy as np
import onnxruntime

MULTIPLE = 32
"""The networks take pictures whose sides are multiples of this."""


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin, and take the cores from the tiles.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = resources.files(__package__).joinpath(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _run(name: str, **inputs: np.ndarray) -> list[np.ndarray]:
    batch = {key: np.ascontiguousarray(value[None], np.float32) for key, value in inputs.items()}
    return [output[0] for output in _session(name).run(None, batch)]


def find_depth(
    votes: np.ndarray, power: np.ndarray, guide: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depth as a position in 0..1 (y, x), the chance that it is right (y, x), and hints.

    `votes` and `power` come from `evidence.weigh`, in blocks of 2 px. `guide` is a roughly sharp
    picture (3, y, x) on the working curve. The hints, (4, y / 2, x / 2), are for `blend` alone.
    """
    position, chance, hints = _run("depth", votes=votes, power=power, guide=guide)
    return position[0], chance[0], hints


def blend(
    estimates: np.ndarray, depths: np.ndarray, context: np.ndarray, hints: np.ndarray
) -> np.ndarray:
    """One photo (3, y, x) from its linear estimates (estimate, 3, y, x), on the working curve.

    `depths` is ([own, nearest around, farthest around], y, x) in focus steps, and `context` comes
    from `Estimator.tables`.
    """
    return _run("photo", estimates=estimates, depths=depths, context=context, hints=hints)[0]
