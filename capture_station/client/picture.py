"""A live or snapped picture, as it travels from the daemon to a client."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Picture:
    """Sensor pixels or a camera's file, with what is known about it."""

    content: np.ndarray | bytes
    facts: dict[str, Any]

    @property
    def pixels(self) -> np.ndarray:
        """A video frame as the sensor's uint8 or uint16 (y, x) or (y, x, RGB).

        A photo is decoded to float32 (y, x, channel) in 0..1: linear if RAW, or else sRGB.
        """
        if isinstance(self.content, np.ndarray):
            return self.content
        from capture_station.images.read import read_picture

        return read_picture(self.content).as_float()

    @property
    def light(self) -> np.ndarray:
        """From either camera: float32 (y, x, channel), linear, from 0 at black to 1 at white."""
        from capture_station.images.glance import light_of

        return light_of(self.content, self.facts)

    def __repr__(self) -> str:
        if isinstance(self.content, bytes):
            what = f"{self.facts.get('suffix', '.jpg')} file of {len(self.content):,} bytes"
        else:
            what = f"{self.content.shape[1]}x{self.content.shape[0]} {self.content.dtype}"
        keys = "f_number", "exposure_s", "iso", "count", "position", "code"
        facts = "".join(f", {k} {self.facts[k]}" for k in keys if self.facts.get(k) is not None)
        return f"<Picture from the {self.facts.get('camera', 'camera')}: {what}{facts}>"

    def _repr_jpeg_(self) -> bytes:
        """For Jupyter."""
        from capture_station.images.glance import glance

        return glance(self.content, self.facts)

    def to_wire(self) -> tuple[dict[str, Any], bytes | memoryview]:
        if isinstance(self.content, bytes):
            return self.facts, self.content
        pixels = np.ascontiguousarray(self.content)
        return {**self.facts, "dtype": pixels.dtype.name, "shape": pixels.shape}, pixels.data

    @classmethod
    def from_wire(cls, header: dict[str, Any], data: bytes) -> "Picture":
        facts = dict(header)
        if "dtype" not in facts:
            return cls(data, facts)
        return cls(np.frombuffer(data, facts.pop("dtype")).reshape(facts.pop("shape")), facts)
