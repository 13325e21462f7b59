"""The small network that blends a photo's linear estimates. `training/stack` makes it."""

from functools import cache
from typing import Any

import numpy as np

from station_reconstruction.networks import load_network

MULTIPLE = 8
"""The network takes pictures whose sides are multiples of this."""


@cache
def _session() -> Any:
    return load_network(__package__, "blend.onnx", threads=0)


def blend(inputs: dict[str, np.ndarray]) -> np.ndarray:
    """One photo (3, y, x) on the working curve, from `Overview.ingredients`."""
    batch = {name: np.ascontiguousarray(each[None], np.float32) for name, each in inputs.items()}
    return _session().run(None, batch)[0][0]
