"""How a RAW file's own colours relate to sRGB."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class CameraColour:
    """`dataclasses.asdict` gives JSON values, and `from_json` takes them back."""

    white_balance: Triple
    """Gains for red, green and blue, applied on decoding. The least is 1."""
    matrix: tuple[Triple, ...]
    """From balanced camera RGB to linear sRGB. Each row sums to 1, so grey stays grey."""

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "CameraColour":
        return cls(tuple(values["white_balance"]), tuple(map(tuple, values["matrix"])))

    def to_linear_srgb(self, pixels: np.ndarray) -> np.ndarray:
        """Decoded float32 (..., RGB) in sRGB's primaries. It stays linear, and is not clipped."""
        return (pixels.reshape(-1, 3) @ np.array(self.matrix, np.float32).T).reshape(pixels.shape)
