"""A video camera's snaps, which are saved as the sensor's own counts."""

import numpy as np

from capture_station.images import bayer
from capture_station.images.pixels import counts_to_light
from capture_station.images.read import read_picture
from capture_station.storage.records import Snap
from capture_station.storage.take import Take


def is_sensor_snap(snap: Snap) -> bool:
    return snap.settings.get("white") is not None


def snap_light(take: Take, snap: Snap, sharp: bool = False) -> np.ndarray:
    """float32 (y, x, channel): linear light from 0 at black to 1 at white, verified.

    A mosaic is demosaiced linearly, as a live snap is, or else along edges for a `sharp` picture.
    """
    counts = read_picture(take.read_file(snap.files[0])).native
    light = counts_to_light(counts, snap.settings.get("black", 0), snap.settings["white"])
    if not (pattern := snap.settings.get("bayer")):
        return light
    return (bayer.demosaic_along_edges if sharp else bayer.demosaic)(light[..., 0], pattern)
