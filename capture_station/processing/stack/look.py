"""From a result's own values to what users see: colour, transfer curve, bits and which way up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from capture_station.images.colour import CameraColour
from capture_station.images.pixels import as_integers
from station_reconstruction.common import Region, Transfer, to_linear, to_srgb


@dataclass(frozen=True)
class Look:
    """sRGB's primaries on the curve `transfer`, as integers or, with 32 bits, unclipped floats."""

    stored_transfer: Transfer
    colour: CameraColour | None
    transfer: Transfer
    bits: int

    def develop(self, pixels: np.ndarray) -> np.ndarray:
        """float32 (y, x, channel) as stored, in this look."""
        if self.colour:
            pixels = self.colour.to_linear_srgb(pixels)
        if self.transfer == self.stored_transfer:
            return pixels if self.bits == 32 else as_integers(pixels, self.bits)
        curve = to_srgb if self.transfer == "srgb" else to_linear
        return (
            curve(pixels)
            if self.bits == 32
            else _table(curve, self.bits).take(as_integers(pixels, 16))
        )


@cache
def _table(curve: Callable[[np.ndarray], np.ndarray], bits: int) -> np.ndarray:
    """The curve at every 16-bit value: looking it up is several times quicker than computing."""
    return as_integers(curve(np.linspace(0, 1, 2**16))[None], bits)[0]


def on_sensor(region: Region, size: tuple[int, int], orientation: int) -> Region:
    """Where the sensor recorded a region of the upright picture, whose (width, height) is given."""
    x, y, width, height = region
    if orientation in (2, 3, 6, 7):
        x = size[0] - x - width
    if orientation in (3, 4, 7, 8):
        y = size[1] - y - height
    return Region(y, x, height, width) if orientation >= 5 else Region(x, y, width, height)
