"""A camera's file or a sensor's counts as light, and as a small JPEG for a notebook."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from capture_station.images import bayer
from capture_station.images.pixels import counts_to_light, linear_light
from capture_station.images.read import read_picture
from capture_station.images.write import encode_jpeg

_WIDTH = 800


def light_of(content: np.ndarray | bytes, sensor: Mapping[str, Any]) -> np.ndarray:
    """float32 (y, x, channel), linear, with white at 1. Counts need `black`, `white`, `bayer`."""
    if isinstance(content, bytes):
        picture = read_picture(content)
        if "white" not in sensor:
            return linear_light(picture.as_float(), picture.transfer)
        content = picture.native.squeeze()
    light = counts_to_light(content, sensor["black"], sensor["white"])
    return bayer.demosaic(light, sensor["bayer"]) if sensor["bayer"] else np.atleast_3d(light)


def glance(content: np.ndarray | bytes, sensor: Mapping[str, Any]) -> bytes:
    light = light_of(content, sensor).clip(0, 1)
    if (scale := _WIDTH / light.shape[1]) < 1:
        light = cv2.resize(light, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return encode_jpeg(light, "linear", quality=85)
