"""The small network that blends a photo's linear estimates. `training/stack` makes it."""

from functools import cache
from importlib import resources

import numpy as np
import onnxruntime

MULTIPLE = 8
"""The network takes pictures whose sides are multiples of this."""


@cache
def _session() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin, and take the cores from the tiles.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = resources.files(__package__).joinpath("blend.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def blend(inputs: dict[str, np.ndarray]) -> np.ndarray:
    """One photo (3, y, x) on the working curve, from `Overview.ingredients`."""
    batch = {name: np.ascontiguousarray(each[None], np.float32) for name, each in inputs.items()}
    return _session().run(None, batch)[0][0]
