"""From a result's stored values to a picture's: scale, colour, transfer curve and bits."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Protocol

import numpy as np

from capture_station.images.colour import CameraColour
from capture_station.images.pixels import as_integers
from station_reconstruction.common import Transfer, to_linear, to_srgb

Colours = Literal["srgb", "source", "screen"]
"""sRGB's primaries at the scale of the source's files; the files' own profile at that scale; or
sRGB with the range filled, so that 12 bits inside 16 do not show as black."""


class StoredColours(Protocol):
    """What a stack result's details say of its values."""

    transfer: Transfer
    colour: CameraColour | None
    profile: str | None
    """ICC, in base64."""
    scale: float


@dataclass(frozen=True)
class OutputTransform:
    """To the curve `transfer`, as integers or, with 32 bits, unclipped floats."""

    stored_transfer: Transfer
    transfer: Transfer
    bits: int
    colour: CameraColour | None = None
    profile: bytes | None = None
    """An ICC profile to convert from."""
    scale: float = 1
    """What the stored values are divided by first."""

    @classmethod
    def of(
        cls, details: StoredColours, linear: bool, bits: int, colours: Colours = "srgb"
    ) -> "OutputTransform":
        plain = cls(details.transfer, "linear" if linear else "srgb", bits, details.colour)
        if colours == "source" and details.profile:  # the profile has its own curve
            plain = replace(plain, transfer=details.transfer)
        return replace(
            plain,
            profile=None if colours == "source" else profile_of(details),
            scale=1 if colours == "screen" else details.scale,
        )

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """`pixels` are float32 (y, x, channel) as stored."""
        stored = self.stored_transfer
        if self.scale != 1:
            pixels = pixels / np.float32(self.scale)
        if self.profile:
            from capture_station.images.icc import to_linear_srgb

            pixels, stored = to_linear_srgb(pixels, self.profile), "linear"
        elif self.colour:
            pixels = self.colour.to_linear_srgb(pixels)
        if self.transfer == stored:
            return pixels if self.bits == 32 else as_integers(pixels, self.bits)
        curve = to_srgb if self.transfer == "srgb" else to_linear
        if self.bits == 32:
            return curve(pixels)
        return _table(curve, self.bits).take(as_integers(pixels, 16))


def profile_of(details: StoredColours) -> bytes | None:
    """The ICC profile that the source's files had."""
    return base64.b64decode(details.profile) if details.profile else None


def for_screen(light: np.ndarray) -> np.ndarray:
    """Linear float32 (y, x, channel) with white at 1, as uint8 sRGB."""
    return OutputTransform("linear", "srgb", 8).apply(light)


@cache
def _table(curve: Callable[[np.ndarray], np.ndarray], bits: int) -> np.ndarray:
    """The curve at every 16-bit value: looking it up is several times quicker than computing."""
    return as_integers(curve(np.linspace(0, 1, 2**16))[None], bits)[0]
