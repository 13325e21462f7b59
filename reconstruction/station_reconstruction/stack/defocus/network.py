"""The method's two small networks, and the form of their pictures. `training/stack` makes them."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from station_reconstruction.cores import cores
from station_reconstruction.networks import load_network

INPUTS_VERSION = 2
"""Goes up with any change to what the networks are given. Each records the one that it learned."""

FILES = "depth.onnx", "blend.onnx"

MULTIPLE = 8
"""The networks take pictures whose sides are multiples of this."""

OPPONENT = np.array(
    [[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 4, 1 / 2, -1 / 4]], np.float32
)
"""From RGB to brightness and two colour differences."""


@cache
def session(file: str) -> Any:
    return load_network(__package__, file, cores())


def opponent(picture: np.ndarray) -> np.ndarray:
    """RGB (y, x, 3) in `OPPONENT` colours."""
    return cv2.transform(picture, OPPONENT)


def rgb(picture: np.ndarray) -> np.ndarray:
    """The inverse of `opponent`."""
    return cv2.transform(picture, np.linalg.inv(OPPONENT))


def shuffled(blocks: np.ndarray) -> np.ndarray:
    """(pixel of the block, channel, row, column) as (y, x, channel)."""
    _, channels, rows, columns = blocks.shape
    pixels = blocks.reshape(2, 2, channels, rows, columns).transpose(3, 0, 4, 1, 2)
    return pixels.reshape(2 * rows, 2 * columns, channels)


def unshuffled(picture: np.ndarray) -> np.ndarray:
    """(y, x, channel) as (channel x 2 x 2, y / 2, x / 2)."""
    height, width, channels = picture.shape
    blocks = picture.reshape(height // 2, 2, width // 2, 2, channels)
    return blocks.transpose(4, 1, 3, 0, 2).reshape(-1, height // 2, width // 2)


def route_votes(features: np.ndarray) -> list[np.ndarray]:
    """For each block: 4 weights, 4 shares that pass, the votes' gain, and its 4 pixels' choices."""
    return [each[0] for each in session("depth.onnx").run(None, {"features": features[None]})]


def blend(estimates: np.ndarray, features: np.ndarray) -> np.ndarray:
    """One photo (y, x, 3) in `OPPONENT` colours, from `Overview.network_inputs`."""
    given = {"estimates": estimates[None], "features": features[None]}
    [[photo]] = session("blend.onnx").run(None, given)
    return cv2.merge(list(photo))
